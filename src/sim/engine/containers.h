/* The containers that a simulation spends its time in: a heap, a pool and keyed queues. */
#ifndef SH_SIM_ENGINE_CONTAINERS_H
#define SH_SIM_ENGINE_CONTAINERS_H

#include "base/compiler.h"
#include "base/list.h"
#include "base/map.h"

#include <string.h>

/* A binary heap, least key first, whose items know where they are. An item is named by the field that holds its
 * position, which is zero while it is in no heap. Equal keys cost no moves. A zeroed heap is empty. */

typedef struct sh_heap_entry {
    double key;
    uint32_t *position;
} sh_heap_entry;

typedef struct sh_heap {
    sh_heap_entry *entries; /* from index 1 */
    size_t count, capacity;
} sh_heap;

void sh_heap_push(sh_heap *heap, uint32_t *position, double key);

/* Returns the key that the item had. */
double sh_heap_remove(sh_heap *heap, uint32_t *position);

/* Puts an item that is in no heap in the place of another, with the same key. */
void sh_heap_hand_over(sh_heap *heap, uint32_t *from, uint32_t *to);

void sh_heap_destroy(sh_heap *heap);

static inline sh_heap_entry sh_heap_first(const sh_heap *heap) { return heap->entries[1]; }

/* Memory for the objects that a replay makes and drops by the million. What is given back is handed out again only
 * for the same size, and everything is released at once at the end. A zeroed pool is empty. */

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

/* Many first-in, first-out queues, found by their keys, so that a match costs the same however many requests wait. */

typedef struct sh_queue_key {
    int from, to, tag, queue;
} sh_queue_key;

typedef struct sh_queued {
    sh_link link; /* in a ring of those whose keys have the same hash */
    sh_queue_key key;
} sh_queued;

/* Holds the newest of each ring. A zeroed one is empty. */
typedef sh_map sh_queues;

static inline uint64_t sh_queue_key_hash(sh_queue_key key) {
    uint64_t ends = (uint64_t)(uint32_t)key.from << 32 | (uint32_t)key.to;
    return ends +
           ((uint64_t)(uint32_t)key.tag * 0xc2b2ae3d27d4eb4f + (uint64_t)(uint32_t)key.queue * 0x165667b19e3779f9);
}

static inline sh_queued *sh_queued_at(sh_link *link) { return SH_CONTAINER_OF(link, sh_queued, link); }

static inline void sh_queues_append(sh_queues *queues, sh_queued *item) {
    sh_queued *newest = sh_map_put(queues, sh_queue_key_hash(item->key), item);
    if (newest)
        sh_list_append(newest->link.next, &item->link);
    else
        sh_list_init(&item->link);
}

/* Null if that queue is empty. */
static inline sh_queued *sh_queues_oldest(const sh_queues *queues, sh_queue_key key) {
    sh_queued *newest = sh_map_find(queues, sh_queue_key_hash(key));
    for (sh_queued *item = newest; item; item = item == newest ? NULL : item) {
        item = sh_queued_at(item->link.next);
        if (memcmp(&item->key, &key, sizeof key) == 0) return item;
    }
    return NULL;
}

static inline void sh_queues_remove(sh_queues *queues, sh_queued *item) {
    uint64_t hash = sh_queue_key_hash(item->key);
    if (sh_list_is_empty(&item->link))
        sh_map_remove(queues, hash);
    else if (sh_map_find(queues, hash) == item)
        sh_map_put(queues, hash, sh_queued_at(item->link.previous));
    sh_list_remove(&item->link);
}

#endif
