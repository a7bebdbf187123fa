/* The symbols that MPICH's interface has beyond the standard's. */
#include "mpi/call.h"

#include <string.h>

static int unweighted, weights_empty;
SH_EXPORT int *const MPI_UNWEIGHTED = &unweighted;
SH_EXPORT int *const MPI_WEIGHTS_EMPTY = &weights_empty;

SH_EXPORT int MPIR_Dup_fn(SH_MPI_UNUSED int object, SH_MPI_UNUSED int keyval, SH_MPI_UNUSED void *extra_state,
                          void *value, void *copy, int *flag) {
    memcpy(copy, &value, sizeof value);
    *flag = true;
    return MPI_SUCCESS;
}
