/* Linear probing, between an eighth and three quarters full. A removal shifts later entries back, so it leaves no mark
 * for searches to pass. */
#include "base/map.h"

#include "base/memory.h"

enum { LEAST_CAPACITY = 8 };

static void resize(sh_map *map, size_t capacity) {
    sh_map old = *map;
    *map = (sh_map){sh_allocate_zeroed(capacity, sizeof(sh_map_entry)), old.count, capacity};
    for (size_t at = 0; at < old.capacity; at++)
        if (old.entries[at].value) *sh_map_probe(map, old.entries[at].key) = old.entries[at];
    free(old.entries);
}

void *sh_map_put(sh_map *map, uint64_t key, void *value) {
    if (4 * map->count >= 3 * map->capacity) resize(map, sh_max(LEAST_CAPACITY, 2 * map->capacity));
    sh_map_entry *entry = sh_map_probe(map, key);
    void *earlier = entry->value;
    *entry = (sh_map_entry){key, value};
    map->count += !earlier;
    return earlier;
}

void *sh_map_remove(sh_map *map, uint64_t key) {
    void *earlier = sh_map_find(map, key);
    if (!earlier) return NULL;
    size_t mask = map->capacity - 1, hole = (size_t)(sh_map_probe(map, key) - map->entries);
    for (size_t at = (hole + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
        if (((at - sh_map_home(map, map->entries[at].key)) & mask) < ((at - hole) & mask)) continue;
        map->entries[hole] = map->entries[at];
        hole = at;
    }
    map->entries[hole].value = NULL;
    if (--map->count < map->capacity / 8 && map->capacity > LEAST_CAPACITY) resize(map, map->capacity / 2);
    return earlier;
}

void *sh_map_next(const sh_map *map, size_t *cursor) {
    while (*cursor < map->capacity)
        if (map->entries[(*cursor)++].value) return map->entries[*cursor - 1].value;
    return NULL;
}

void sh_map_destroy(sh_map *map, void (*destroy)(void *value)) {
    sh_map old = *map;
    *map = (sh_map){0};
    size_t cursor = 0;
    for (void *value; destroy && (value = sh_map_next(&old, &cursor));) destroy(value);
    free(old.entries);
}
