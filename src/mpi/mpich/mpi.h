/* mpi.h with the types and constants of MPICH's binary interface, as far as Shoal uses them. With this folder first on
 * the include path, the tests compile for that interface. It is not installed. */
#ifndef SH_MPI_MPICH_MPI_H
#define SH_MPI_MPICH_MPI_H

#include <stdint.h>

#define SH_MPICH_INTERFACE 1

typedef intptr_t MPI_Aint;
typedef int64_t MPI_Count;
typedef int64_t MPI_Offset;

typedef struct {
    int MPI_internal[2];
    int MPI_SOURCE;
    int MPI_TAG;
    int MPI_ERROR;
} MPI_Status;

typedef int MPI_Comm, MPI_Datatype, MPI_Errhandler, MPI_Group, MPI_Info, MPI_Message, MPI_Op, MPI_Request, MPI_Session,
    MPI_Win;
typedef struct ADIOI_FileD *MPI_File;

int MPIR_Dup_fn(int object, int keyval, void *extra_state, void *value, void *copy, int *flag);

typedef int MPI_Fint;
typedef struct MPI_F08_status MPI_F08_status;

#include <shoal/mpi/functions.h>

#include "mpich/constants.h"
#include "mpich/extensions.h"

#endif
