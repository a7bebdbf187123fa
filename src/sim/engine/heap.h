/* A binary heap, least key first, whose items know where they are. An item is named by the field that holds its
 * position, which is zero while it is in no heap. Equal keys cost no moves. A zeroed heap is empty. */
#ifndef SH_SIM_ENGINE_HEAP_H
#define SH_SIM_ENGINE_HEAP_H

#include "base/compiler.h"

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

#endif
