#include "sim/engine/pool.h"

#include "base/memory.h"

#define SLAB_BYTES (64 * SH_KIB)

void *sh_pool_carve(sh_pool *pool, size_t size_class) {
    sh_pool_shelf *shelf = &pool->shelves[size_class];
    size_t bytes = size_class < SH_POOL_SMALL_CLASSES ? size_class * SH_POOL_GRAIN
                                                      : (size_t)1 << (size_class - SH_POOL_SMALL_CLASSES);
    size_t slab_bytes = sh_max(bytes, SLAB_BYTES);
    if (bytes > shelf->unused_bytes) {
        sh_pool_piece **next = shelf->slab ? &shelf->slab->next : &shelf->first_slab;
        if (!*next) {
            *next = sh_allocate(SH_POOL_GRAIN + slab_bytes);
            (*next)->next = NULL;
        }
        shelf->slab = *next;
        shelf->unused_bytes = slab_bytes;
    }
    char *piece = (char *)shelf->slab + SH_POOL_GRAIN + slab_bytes - shelf->unused_bytes;
    shelf->unused_bytes -= bytes;
    return piece;
}

void sh_pool_destroy(sh_pool *pool) {
    for (size_t size_class = 0; size_class < SH_POOL_CLASSES; size_class++) {
        for (sh_pool_piece *slab = pool->shelves[size_class].first_slab, *next; slab; slab = next) {
            next = slab->next;
            free(slab);
        }
    }
}
