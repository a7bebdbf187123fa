/* A user's coded value on its way through a collective. It is immutable and counted by reference, and is encoded or
 * decoded only when that form is needed, so a member that only passes it on does neither. */
#ifndef SH_API_VALUE_H
#define SH_API_VALUE_H

#include "base/status.h"

#include <shoal.h>

typedef struct sh_coding {
    shoal_codec codec;
    void *context;
    size_t pieces; /* one where values are not split */
} sh_coding;

typedef struct sh_value {
    size_t references;
    void *decoded;
    bool borrowed; /* `decoded` is from the user's input */
    void *bytes;   /* null until it is encoded */
    size_t size;
} sh_value;

/* Makes coding->pieces values of one of the user's. */
shoal_status sh_value_split(const sh_coding *coding, const void *whole, sh_value **pieces);

/* Makes a new value of the user's from coding->pieces values, which it may leave fit only for release. */
shoal_status sh_value_join(const sh_coding *coding, sh_value *const *pieces, void **whole);

/* A value whose `size` bytes are yet to be filled in. */
shoal_status sh_value_expect(size_t size, sh_value **value);

shoal_status sh_value_encode(const sh_coding *coding, sh_value *value);
shoal_status sh_value_combine(const sh_coding *coding, sh_value *left, sh_value *right, sh_value **combined);

/* Both take null. */
sh_value *sh_value_retain(sh_value *value);
void sh_value_release(const sh_coding *coding, sh_value *value);

#endif
