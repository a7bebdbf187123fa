/* What the conversions must know of MPICH's binary interface beyond its header: see standard/rules.h. */
#include "abi_names.h"

#include <string.h>

#define ABI_NAME "MPICH's ABI"
enum { ABI_MAJOR = -1, ABI_MINOR = -1, ABI_IS_STANDARD = false };

typedef uint32_t abi_handle;

SH_INLINE size_t cache_index(abi_handle handle) { return handle & 0xff; }

/* Fortran's handles are the same integers, and its statuses the same five. */
static inline int integer_of(uintptr_t handle) { return (int)handle; }
static inline uintptr_t handle_with(int integer) { return (uint32_t)integer; }

static inline shoal_status sh_mpi_status_copy(sh_mpi_call *call, const void *from, void *to) {
    if (!from || !to || from == ABI_STATUS_IGNORE || to == ABI_STATUS_IGNORE)
        return sh_mpi_fail(call, MPI_ERR_ARG, "a status is null or MPI_STATUS_IGNORE");
    memmove(to, from, sizeof(ABI_Status));
    return SHOAL_OK;
}

SH_INLINE void store_private_fields(ABI_Status *status, size_t bytes, bool cancelled) {
    status->ABI_internal[0] = (int)(uint32_t)bytes;
    status->ABI_internal[1] = (int)((uint32_t)(bytes >> 32) << 1 | cancelled);
}

SH_INLINE void load_private_fields(const ABI_Status *status, size_t *bytes, bool *cancelled) {
    *bytes = (size_t)((uint32_t)status->ABI_internal[1] >> 1) << 32 | (uint32_t)status->ABI_internal[0];
    *cancelled = status->ABI_internal[1] & 1;
}
