/* Reading and writing statuses. */
#include "mpi/status.h"

#include "mpi/datatype.h"

#include <limits.h>

/* MPI_UNDEFINED where the bytes are not a whole number of items, or there are more than `most`. */
static MPI_Count items_in(size_t bytes, const sh_layout *item, size_t most) {
    if (item->bytes == 0) return bytes ? MPI_UNDEFINED : 0;
    return bytes % item->bytes || bytes / item->bytes > most ? MPI_UNDEFINED : (MPI_Count)(bytes / item->bytes);
}

SH_MPI(MPI_Get_count, (const MPI_Status *status, MPI_Datatype datatype, int *count), (status, datatype, count)) {
    sh_mpi_type *type;
    SH_TRY(sh_mpi_status_need(call, status) ?: sh_mpi_type_find(call, datatype, &type));
    return SH_MPI_GIVE(count, (int)items_in(sh_mpi_status_bytes(status), type->layout, INT_MAX));
}

SH_MPI(MPI_Get_count_c, (const MPI_Status *status, MPI_Datatype datatype, MPI_Count *count),
       (status, datatype, count)) {
    sh_mpi_type *type;
    SH_TRY(sh_mpi_status_need(call, status) ?: sh_mpi_type_find(call, datatype, &type));
    return SH_MPI_GIVE(count, items_in(sh_mpi_status_bytes(status), type->layout, INT64_MAX));
}

SH_MPI(MPI_Test_cancelled, (const MPI_Status *status, int *flag), (status, flag)) {
    SH_TRY(sh_mpi_status_need(call, status));
    return SH_MPI_GIVE(flag, sh_mpi_status_cancelled(status));
}

SH_MPI(MPI_Status_set_cancelled, (MPI_Status * status, int flag), (status, flag)) {
    SH_TRY(sh_mpi_status_need(call, status));
    sh_mpi_status_store(status, sh_mpi_status_bytes(status), flag);
    return SHOAL_OK;
}

#define FIELD(name, field)                                                              \
    SH_MPI_BIND(MPI_Status_get_##name, (const MPI_Status *status, int *value),          \
                sh_mpi_status_need(call, status) ?: SH_MPI_GIVE(value, status->field)); \
    SH_MPI_BIND(MPI_Status_set_##name, (MPI_Status * status, int value),                \
                sh_mpi_status_need(call, status) ?: (status->field = value, (shoal_status)SHOAL_OK))

FIELD(source, MPI_SOURCE);
FIELD(tag, MPI_TAG);
FIELD(error, MPI_ERROR);
