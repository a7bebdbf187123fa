/* The attributes of communicators and datatypes. These functions run the program's callbacks, without the lock. */
#ifndef SH_MPI_ATTRIBUTE_H
#define SH_MPI_ATTRIBUTE_H

#include "mpi/call.h"

typedef struct sh_mpi_attribute sh_mpi_attribute;

/* Oldest first. Zeroed, it is empty. */
typedef struct sh_mpi_attributes {
    sh_mpi_attribute *items;
    size_t count, capacity;
} sh_mpi_attributes;

/* For a duplicate, whose handle already works. On a failure it is left with none. */
shoal_status sh_mpi_attributes_copy(sh_mpi_call *call, sh_mpi_object *original, sh_mpi_object *duplicate);

/* Deletes them, newest first, while the owner's handle still works. It stops at a callback that fails. */
shoal_status sh_mpi_attributes_clear(sh_mpi_call *call, sh_mpi_object *owner);

#endif
