#include "sim/pool.h"

#include "base/memory.h"

#define SLAB_BYTES (256 * SH_KIB)

void *sh_pool_carve(sh_pool *pool, size_t size_class) {
    size_t bytes = size_class < SH_POOL_SMALL_CLASSES ? size_class * SH_POOL_GRAIN
                                                      : (size_t)1 << (size_class - SH_POOL_SMALL_CLASSES);
    if (bytes > pool->unused_bytes) {
        pool->unused_bytes = sh_max(bytes, SLAB_BYTES);
        sh_pool_piece *slab = sh_allocate(SH_POOL_GRAIN + pool->unused_bytes);
        slab->next = pool->slabs;
        pool->slabs = slab;
        pool->unused = (char *)slab + SH_POOL_GRAIN;
    }
    pool->unused += bytes;
    pool->unused_bytes -= bytes;
    return pool->unused - bytes;
}

void sh_pool_destroy(sh_pool *pool) {
    for (sh_pool_piece *slab = pool->slabs, *next; slab; slab = next) {
        next = slab->next;
        free(slab);
    }
}
