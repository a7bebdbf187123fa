/* Memory for the objects that a replay makes and drops by the million. What is given back is handed out again only
 * for the same size, and everything is released at once at the end. A zeroed pool is empty. */
#ifndef SH_SIM_POOL_H
#define SH_SIM_POOL_H

#include "base/compiler.h"

typedef struct sh_pool_piece {
    struct sh_pool_piece *next;
} sh_pool_piece;

enum { SH_POOL_GRAIN = 16, SH_POOL_SMALL_CLASSES = 128, SH_POOL_CLASSES = SH_POOL_SMALL_CLASSES + 64 };

typedef struct sh_pool {
    sh_pool_piece *spare[SH_POOL_CLASSES], *slabs;
    char *unused;
    size_t unused_bytes;
} sh_pool;

/* Sizes go up by grains, and then by powers of two. */
static inline size_t sh_pool_class(size_t bytes) {
    size_t grains = (bytes + SH_POOL_GRAIN - 1) / SH_POOL_GRAIN;
    return grains < SH_POOL_SMALL_CLASSES ? grains : SH_POOL_SMALL_CLASSES + 64 - (size_t)__builtin_clzl(bytes - 1);
}

void *sh_pool_carve(sh_pool *pool, size_t size_class);
void sh_pool_destroy(sh_pool *pool);

/* Not zeroed. */
static inline void *sh_pool_take(sh_pool *pool, size_t bytes) {
    size_t size_class = sh_pool_class(bytes);
    sh_pool_piece *piece = pool->spare[size_class];
    if (!piece) return sh_pool_carve(pool, size_class);
    pool->spare[size_class] = piece->next;
    return piece;
}

static inline void sh_pool_give(sh_pool *pool, void *object, size_t bytes) {
    sh_pool_piece *piece = object, **spare = &pool->spare[sh_pool_class(bytes)];
    piece->next = *spare;
    *spare = piece;
}

#endif
