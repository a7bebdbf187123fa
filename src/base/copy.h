/* Copies for memory that another core has written or is about to read. The runs do not overlap. */
#ifndef SH_BASE_COPY_H
#define SH_BASE_COPY_H

#include <stddef.h>

/* A vector loop. memcpy turns to `rep movsb`, which on Zen 3 takes three times as long over another core's lines. */
void sh_copy_long(void *to, const void *from, size_t bytes);

/* Writes to memory, around the caches, and is ordered before later stores. `to` starts a cache line, and may be
 * written to the end of the last. Between cores that share no cache this halves the time; otherwise it loses. */
void sh_copy_around_caches(void *to, const void *from, size_t bytes);

#endif
