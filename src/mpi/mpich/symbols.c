/* What MPICH's interface exports that is not in the table: its data, and two functions. */
#include "mpi/environment.h"

#include <dlfcn.h>
#include <string.h>

/* The standard ABI has these names as constants. */
#undef MPI_T_PVAR_ALL_HANDLES
#undef MPI_UNWEIGHTED
#undef MPI_WEIGHTS_EMPTY

static int unweighted, weights_empty, all_handles;
SH_EXPORT void *const MPI_T_PVAR_ALL_HANDLES = &all_handles;
SH_EXPORT int *const MPI_UNWEIGHTED = &unweighted;
SH_EXPORT int *const MPI_WEIGHTS_EMPTY = &weights_empty;

static sh_mpi_status_room ignored_status, ignored_statuses;
SH_EXPORT void *MPI_F_STATUS_IGNORE = &ignored_status, *MPI_F08_STATUS_IGNORE = &ignored_status;
SH_EXPORT void *MPI_F_STATUSES_IGNORE = &ignored_statuses, *MPI_F08_STATUSES_IGNORE = &ignored_statuses;

/* MPICH's and Intel MPI's libraries for Fortran take these from the C library. */
SH_EXPORT int MPIR_fortran_false = 0, MPIR_fortran_true = 1, MPII_F_FALSE = 0, MPII_F_TRUE = 1;
SH_EXPORT void *MPIR_F_MPI_BOTTOM, *MPIR_F_MPI_BUFFER_AUTOMATIC, *MPIR_F_MPI_IN_PLACE, *MPIR_F_MPI_UNWEIGHTED,
    *MPIR_F_MPI_WEIGHTS_EMPTY, *MPI_F_ARGVS_NULL, *MPI_F_ERRCODES_IGNORE;

SH_EXPORT int MPIR_Dup_fn(int object, int keyval, void *extra_state, void *value, void *copy, int *flag) {
    memcpy(copy, &value, sizeof value);
    *flag = true;
    return MPI_SUCCESS;
}

/* Intel's library for Fortran takes this from here, but MPICH's has its own, which a preloaded Shoal must not hide. */
SH_EXPORT void mpirinitf_(void) {
    void (*own)(void) = (void (*)(void))dlsym(RTLD_NEXT, __func__);
    if (!own) sh_mpi_refuse_hook(__func__);
    own();
}
