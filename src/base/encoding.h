/* Text files are in UTF-8, with or without a byte order mark. */
#ifndef SH_BASE_ENCODING_H
#define SH_BASE_ENCODING_H

#include "base/status.h"

#include <string.h>

/* Sets `bytes` to the length of the mark with which the null-terminated text begins, or to 0. Fails, naming the file,
 * if the mark is that of another encoding. */
static inline shoal_status sh_read_byte_order_mark(const char *path, const char *text, size_t *bytes) {
    *bytes = strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    if (strncmp(text, "\xff\xfe", 2) != 0 && strncmp(text, "\xfe\xff", 2) != 0) return SHOAL_OK;
    return sh_fail(SHOAL_INVALID, "%s is in UTF-16; save it as UTF-8", path);
}

#endif
