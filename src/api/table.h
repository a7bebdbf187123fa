/* Objects found by a 64-bit key, which is their first field. A zeroed table is empty. Keys are hashes of names, wide
 * enough to stand for them. */
#ifndef SH_API_TABLE_H
#define SH_API_TABLE_H

#include <stdint.h>

typedef struct sh_table {
    void *root;
} sh_table;

void *sh_table_find(const sh_table *table, uint64_t key);
void sh_table_add(sh_table *table, void *object);
void sh_table_destroy(sh_table *table, void (*destroy)(void *object));

#endif
