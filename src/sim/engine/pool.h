/* Memory for the objects that a replay makes and drops by the million. What is given back is handed out again only
 * for the same size, and everything is released at once at the end. A zeroed pool is empty. */
#ifndef SH_SIM_ENGINE_POOL_H
#define SH_SIM_ENGINE_POOL_H

#include "base/compiler.h"

typedef struct sh_pool_piece {
    struct sh_pool_piece *next;
} sh_pool_piece;

enum { SH_POOL_GRAIN = 16, SH_POOL_SMALL_CLASSES = 128, SH_POOL_CLASSES = SH_POOL_SMALL_CLASSES + 64 };

typedef struct sh_pool_shelf {
    sh_pool_piece *spare, *first_slab, *slab; /* the last is the one being carved, or null before the first */
    size_t unused_bytes, live;
} sh_pool_shelf;

typedef struct sh_pool {
    sh_pool_shelf shelves[SH_POOL_CLASSES];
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
    sh_pool_shelf *shelf = &pool->shelves[size_class];
    sh_pool_piece *piece = shelf->spare;
    shelf->live++;
    if (!piece) return sh_pool_carve(pool, size_class);
    shelf->spare = piece->next;
    __builtin_prefetch(piece->next);
    return piece;
}

/* A shelf that has everything back starts afresh, so that ranks in step walk through memory in order. */
static inline void sh_pool_give(sh_pool *pool, void *object, size_t bytes) {
    sh_pool_shelf *shelf = &pool->shelves[sh_pool_class(bytes)];
    sh_pool_piece *piece = object;
    piece->next = shelf->spare;
    shelf->spare = piece;
    if (--shelf->live == 0) *shelf = (sh_pool_shelf){.first_slab = shelf->first_slab};
}

#endif
