/* The objects behind MPI's handles. A handle is 32 bits in both interfaces: a mark that no predefined one has, a
 * generation, and an index into one table for all kinds. A stale handle, or one of another kind, finds nothing.
 *
 * An object lives while anything refers to it, but its handle only works while the program holds it. */
#ifndef SH_MPI_OBJECT_H
#define SH_MPI_OBJECT_H

#include "base/handles.h"

#include <mpi.h>

typedef enum sh_mpi_kind {
    SH_MPI_COMM,
    SH_MPI_DATATYPE,
    SH_MPI_ERRHANDLER,
    SH_MPI_GROUP,
    SH_MPI_INFO,
    SH_MPI_KEYVAL,
    SH_MPI_MESSAGE,
    SH_MPI_OP,
    SH_MPI_REQUEST,
    SH_MPI_SESSION
} sh_mpi_kind;

#define SH_MPI_MARK_BITS 0xc0000000U
#define SH_MPI_GENERATION_BITS 0x3f800000U
#define SH_MPI_INDEX_BITS 0x007fffffU

#define SH_MPI_VALUE(handle) ((uint32_t)(uintptr_t)(handle))
#define SH_MPI_HANDLE(Type, value) ((Type)(uintptr_t)(value)) /* NOLINT(bugprone-macro-parentheses): a type */

/* The first member of each kind's struct. */
typedef struct sh_mpi_object {
    uint32_t value;      /* of its handle */
    uint32_t kind;       /* an sh_mpi_kind */
    uint32_t holders;    /* how often the program has been given the handle and not freed it */
    uint32_t references; /* the holders, and Shoal's own. A static object has one that is never released. */
    void (*destroy)(struct sh_mpi_object *object);
} sh_mpi_object;

#define SH_MPI_PREDEFINED(kind, handle) \
    { SH_MPI_VALUE(handle), (kind), 1, 1, NULL }

extern __attribute__((visibility("hidden"))) sh_handles sh_mpi_objects;

/* A zeroed struct that begins with an sh_mpi_object, whose handle the program holds once. After the last release,
 * `destroy` frees what it owns and ends with sh_mpi_object_free. It may run during progress, so it must not wait. */
void *sh_mpi_object_create(size_t bytes, sh_mpi_kind kind, void (*destroy)(sh_mpi_object *object));
void sh_mpi_object_free(sh_mpi_object *object);

/* Takes a new object out of the table, to be known by a predefined handle. Its holder's reference is the caller's. */
void sh_mpi_object_predefine(sh_mpi_object *object, uint32_t value);

/* Finds no predefined object. */
SH_INLINE void *sh_mpi_object_find(uint32_t value, sh_mpi_kind kind) {
    uint32_t index = value & SH_MPI_INDEX_BITS;
    sh_mpi_object *object = index < sh_mpi_objects.count ? sh_mpi_objects.entries[index].object : NULL;
    return SH_LIKELY(object && object->value == value && object->kind == kind && object->holders) ? object : NULL;
}

static inline bool sh_mpi_is_predefined(const sh_mpi_object *object) { return object->value < SH_MPI_MARK_BITS; }

/* These two take any kind's struct, or null. */
SH_INLINE void *sh_mpi_retain(void *object) {
    if (object) ((sh_mpi_object *)object)->references++;
    return object;
}

SH_INLINE void sh_mpi_release(void *object) {
    sh_mpi_object *header = object;
    if (header && --header->references == 0) header->destroy(header);
}

/* Gives the program the handle once more, and returns its value. */
static inline uint32_t sh_mpi_hand_out(sh_mpi_object *object) {
    if (!sh_mpi_is_predefined(object)) object->holders++, object->references++;
    return object->value;
}

/* The program has freed the handle. */
static inline void sh_mpi_take_back(sh_mpi_object *object) {
    if (sh_mpi_is_predefined(object)) return;
    object->holders--;
    sh_mpi_release(object);
}

#endif
