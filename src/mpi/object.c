/* The tables of objects. */
#include "base/memory.h"
#include "mpi/call.h"

#include <string.h>

enum { MOST_SLOTS = 1 << 23 }; /* at which a handle recurs after 64 uses of its slot */

/* A table starts with one slot, so that looking in it needs no test of its size. */
static sh_mpi_table first_table = {.first_free = 1, .slots = {{0}}}, first_guarded = {.first_free = 1, .slots = {{0}}};
sh_mpi_table *_Atomic sh_mpi_objects = &first_table;
static sh_mpi_table *_Atomic guarded_objects = &first_guarded;
static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;

static sh_mpi_table *open_table(sh_mpi_kind kind) {
    if (!sh_mpi_is_guarded(kind)) return sh_mpi_object_table();
    pthread_mutex_lock(&guard);
    return guarded_objects;
}

static void close_table(sh_mpi_kind kind) {
    if (sh_mpi_is_guarded(kind)) pthread_mutex_unlock(&guard);
}

static void vacate(sh_mpi_table *table, uint32_t last_value) {
    table->slots[last_value & table->mask] = (sh_mpi_slot){NULL, last_value, table->first_free};
    table->first_free = (last_value & table->mask) + 1;
}

/* Each slot of a full table becomes two: its object's, and a free one whose numbers go on from the same point. */
static sh_mpi_table *double_table(sh_mpi_table *old, sh_mpi_kind kind) {
    uint32_t size = old->mask + 1;
    if (size == MOST_SLOTS)
        sh_mpi_die(EXIT_FAILURE,
                   sh_format("the program holds %u requests and other handles, which is the limit", size));
    sh_mpi_table *table = sh_allocate(sizeof *table + 2 * (size_t)size * sizeof(sh_mpi_slot));
    *table = (sh_mpi_table){.mask = 2 * size - 1, .outgrown = old};
    for (const sh_mpi_slot *slot = old->slots; slot < old->slots + size; slot++) {
        table->slots[slot->object->value & table->mask] = *slot;
        vacate(table, slot->object->value - size);
    }
    atomic_store_explicit(sh_mpi_is_guarded(kind) ? &guarded_objects : &sh_mpi_objects, table, memory_order_release);
    return table;
}

void *sh_mpi_object_create(size_t bytes, sh_mpi_kind kind, void (*destroy)(sh_mpi_object *object)) {
    sh_mpi_object *object = sh_allocate_zeroed(1, bytes);
    sh_mpi_table *table = open_table(kind);
    if (!table->first_free) table = double_table(table, kind);
    sh_mpi_slot *slot = &table->slots[table->first_free - 1];
    uint32_t serial = (slot->last_value + table->mask + 1) & ~SH_MPI_MARK;
    *object =
        (sh_mpi_object){serial | (sh_mpi_is_guarded(kind) ? SH_MPI_GUARDED_MARK : SH_MPI_MARK), kind, 1, 1, destroy};
    slot->object = object;
    table->first_free = slot->next_free;
    close_table(kind);
    return object;
}

static void take_out(const sh_mpi_object *object) {
    vacate(open_table(object->kind), object->value);
    close_table(object->kind);
}

void sh_mpi_object_free(sh_mpi_object *object) {
    if (!sh_mpi_is_predefined(object)) take_out(object);
    free(object);
}

void sh_mpi_object_predefine(sh_mpi_object *object, uint32_t value) {
    take_out(object);
    object->value = value;
}

void *sh_mpi_object_find_guarded(uintptr_t handle, sh_mpi_kind kind) {
    void *found = sh_mpi_table_find(open_table(kind), handle, kind);
    close_table(kind);
    return found;
}

void sh_mpi_copy_name(char name[MPI_MAX_OBJECT_NAME], const char *given) {
    size_t length = strnlen(given, MPI_MAX_OBJECT_NAME - 1);
    while (length > 0 && given[length - 1] == ' ') length--;
    *(char *)mempcpy(name, given, length) = '\0';
}
