#include "sim/platform/names.h"

#include "base/hash.h"
#include "base/memory.h"

#include <string.h>

typedef struct name_entry {
    int index;
    char name[];
} name_entry;

/* Names with the same hash take the keys that follow it. */
static const name_entry *find(const sh_names *names, const char *name, uint64_t *key) {
    for (*key = sh_hash_text(name, 0);; ++*key) {
        const name_entry *entry = sh_map_find(&names->map, *key);
        if (!entry || strcmp(entry->name, name) == 0) return entry;
    }
}

int sh_names_find(const sh_names *names, const char *name) {
    const name_entry *entry = find(names, name, &(uint64_t){0});
    return entry ? entry->index : SH_NO_INDEX;
}

const char *sh_names_add(sh_names *names, const char *name, int index) {
    uint64_t key;
    if (find(names, name, &key)) return NULL;
    size_t bytes = strlen(name) + 1;
    name_entry *entry = sh_allocate(sizeof *entry + bytes);
    entry->index = index;
    sh_map_put(&names->map, key, entry);
    return memcpy(entry->name, name, bytes);
}
