/* A table from names to indices, kept in a Jansson object. A zeroed table is empty. */
#ifndef SH_SIM_PLATFORM_NAMES_H
#define SH_SIM_PLATFORM_NAMES_H

#include "base/compiler.h"

#include <jansson.h>

enum { SH_NO_INDEX = -1 };

typedef struct sh_names {
    json_t *object;
} sh_names;

static inline int sh_names_find(const sh_names *names, const char *name) {
    const json_t *index = json_object_get(names->object, name);
    return index ? (int)json_integer_value(index) : SH_NO_INDEX;
}

/* Returns the table's own copy of the name, or null if the name is taken. */
const char *sh_names_add(sh_names *names, const char *name, int index);

static inline void sh_names_destroy(sh_names *names) { json_decref(names->object); }

#endif
