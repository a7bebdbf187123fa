#include "sim/engine/containers.h"

#include "base/memory.h"

static void put(sh_heap *heap, size_t at, sh_heap_entry entry) {
    heap->entries[at] = entry;
    *entry.position = (uint32_t)at;
}

static size_t rise(sh_heap *heap, size_t hole, double key) {
    for (; hole > 1 && key < heap->entries[hole / 2].key; hole /= 2) put(heap, hole, heap->entries[hole / 2]);
    return hole;
}

static size_t sink(sh_heap *heap, size_t hole, double key) {
    for (size_t child; (child = 2 * hole) <= heap->count; hole = child) {
        child += child < heap->count && heap->entries[child + 1].key < heap->entries[child].key;
        if (heap->entries[child].key >= key) break;
        put(heap, hole, heap->entries[child]);
    }
    return hole;
}

void sh_heap_push(sh_heap *heap, uint32_t *position, double key) {
    if (++heap->count >= heap->capacity)
        heap->entries = sh_grow(heap->entries, &heap->capacity, heap->count + 1, sizeof(sh_heap_entry));
    put(heap, rise(heap, heap->count, key), (sh_heap_entry){key, position});
}

double sh_heap_remove(sh_heap *heap, uint32_t *position) {
    size_t hole = *position;
    double key = heap->entries[hole].key;
    sh_heap_entry last = heap->entries[heap->count--];
    if (hole <= heap->count) put(heap, sink(heap, rise(heap, hole, last.key), last.key), last);
    *position = 0;
    return key;
}

void sh_heap_hand_over(sh_heap *heap, uint32_t *from, uint32_t *to) {
    heap->entries[*from].position = to;
    *to = *from;
    *from = 0;
}

void sh_heap_destroy(sh_heap *heap) { free(heap->entries); }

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
