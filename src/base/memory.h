/* Memory for Shoal's own bookkeeping, without which a rank cannot keep its protocols going: where there is none, these
 * end the process with a message. Memory that grows with a user's data comes from malloc, and its lack is an error
 * that the caller sees (SHOAL_NO_MEMORY). Release either kind with free. */
#ifndef SH_BASE_MEMORY_H
#define SH_BASE_MEMORY_H

#include "base/compiler.h"

#include <stdlib.h>

#define SH_ALLOCATES __attribute__((returns_nonnull, warn_unused_result))

SH_ALLOCATES void *sh_allocate(size_t bytes);
SH_ALLOCATES void *sh_allocate_zeroed(size_t count, size_t item_bytes);
SH_ALLOCATES void *sh_reallocate(void *items, size_t count, size_t item_bytes);
SH_ALLOCATES void *sh_duplicate(const void *data, size_t bytes);
SH_ALLOCATES char *sh_duplicate_text(const char *text);
SH_ALLOCATES SH_PRINTF(1, 2) char *sh_format(const char *format, ...);

/* Returns `items`, moved if need be so that it has room for `needed` of them. The capacity at least doubles. */
SH_ALLOCATES void *sh_grow(void *items, size_t *capacity, size_t needed, size_t item_bytes);

#endif
