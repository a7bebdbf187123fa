/* What a status keeps for the library: a count of packed bytes, and whether the operation was cancelled. They lie as
 * MPICH has them, in both interfaces. */
#ifndef SH_MPI_STATUS_H
#define SH_MPI_STATUS_H

#include "mpi/call.h"

/* Neither null nor MPI_STATUS_IGNORE nor MPI_STATUSES_IGNORE. */
static inline bool sh_mpi_status_wanted(const MPI_Status *status) { return status && status != MPI_STATUS_IGNORE; }

static inline shoal_status sh_mpi_status_need(sh_mpi_call *call, const MPI_Status *status) {
    return sh_mpi_status_wanted(status) ? SHOAL_OK
                                        : sh_mpi_fail(call, MPI_ERR_ARG, "the status is null or MPI_STATUS_IGNORE");
}

static inline size_t sh_mpi_status_bytes(const MPI_Status *status) {
    return (size_t)((uint32_t)status->MPI_internal[1] >> 1) << 32 | (uint32_t)status->MPI_internal[0];
}

static inline bool sh_mpi_status_cancelled(const MPI_Status *status) { return status->MPI_internal[1] & 1; }

static inline void sh_mpi_status_store(MPI_Status *status, size_t bytes, bool cancelled) {
    status->MPI_internal[0] = (int)(uint32_t)bytes;
    status->MPI_internal[1] = (int)((uint32_t)(bytes >> 32) << 1 | cancelled);
}

/* Fills a status that is wanted, all but its error field. */
SH_INLINE void sh_mpi_status_fill(MPI_Status *status, int source, int tag, size_t bytes, bool cancelled) {
    if (!sh_mpi_status_wanted(status)) return;
    status->MPI_SOURCE = source;
    status->MPI_TAG = tag;
    sh_mpi_status_store(status, bytes, cancelled);
}

#endif
