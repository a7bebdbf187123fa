/* The one hash table: from 64-bit keys to pointers that are not null. A text or a tuple is keyed by its hash, as a
 * context is. A zeroed map is empty, and an empty one holds no more than its first few entries. */
#ifndef SH_BASE_MAP_H
#define SH_BASE_MAP_H

#include "base/compiler.h"

typedef struct sh_map_entry {
    uint64_t key;
    void *value; /* null where the entry is free */
} sh_map_entry;

typedef struct sh_map {
    sh_map_entry *entries;
    size_t count, capacity; /* the second is a power of two */
} sh_map;

/* Where a search begins. Keys may be small numbers, so they are spread by Fibonacci hashing. */
static inline size_t sh_map_home(const sh_map *map, uint64_t key) {
    return (size_t)(key * 0x9e3779b97f4a7c15 >> 32) & (map->capacity - 1);
}

/* The key's entry, or the free one where it would go. The map has entries. */
static inline sh_map_entry *sh_map_probe(const sh_map *map, uint64_t key) {
    size_t at = sh_map_home(map, key);
    while (map->entries[at].key != key && map->entries[at].value) at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

/* Null where the key is not in the map. */
static inline void *sh_map_find(const sh_map *map, uint64_t key) {
    return map->entries ? sh_map_probe(map, key)->value : NULL;
}

/* These return the key's earlier value, or null. */
void *sh_map_put(sh_map *map, uint64_t key, void *value);
void *sh_map_remove(sh_map *map, uint64_t key);

/* Each value in turn, in no order, and then null. `*cursor` starts at zero. The map must not change meanwhile. */
void *sh_map_next(const sh_map *map, size_t *cursor);

/* Empties the map, and then hands each of its values to `destroy`, unless that is null. */
void sh_map_destroy(sh_map *map, void (*destroy)(void *value));

#endif
