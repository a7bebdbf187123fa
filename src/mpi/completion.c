/* The rare cases of completing a request, and the fields of statuses. */
#include "mpi/completion.h"

void sh_mpi_status_set_empty(sh_mpi_status *status) {
    sh_mpi_status_fill(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0, false);
    if (status) *sh_mpi_error_field(status) = MPI_SUCCESS;
}

shoal_status sh_mpi_finish_partner(sh_mpi_request *request) {
    sh_mpi_request *partner = request->partner;
    shoal_status status = sh_request_finish(&partner->core);
    sh_mpi_request_unlist(partner);
    partner->active = false;
    request->partner = NULL;
    sh_mpi_release(partner);
    return status;
}

shoal_status sh_mpi_fail_wait(sh_mpi_call *call, shoal_status status, sh_request *awaited) {
    sh_mpi_comm *comm = SH_CONTAINER_OF(awaited, sh_mpi_request, core)->comm;
    if (comm) sh_mpi_hold(call, &comm->scope);
    if (status == SHOAL_PEER_FAILED) call->error_code = MPIX_ERR_PROC_FAILED_PENDING;
    return status;
}

shoal_status sh_mpi_check_interruption(sh_mpi_call *call, sh_mpi_request *request) {
    return is_interrupted(request) ? sh_mpi_fail_wait(call, SHOAL_PEER_FAILED, &request->core) : SHOAL_OK;
}

/* The fields of statuses */

void sh_mpi_test_cancelled(const sh_mpi_status *status, int *flag) { *flag = sh_mpi_status_load(status).cancelled; }

void sh_mpi_status_get_source(const sh_mpi_status *status, int *source) { *source = sh_mpi_status_load(status).source; }

void sh_mpi_status_get_tag(const sh_mpi_status *status, int *tag) { *tag = sh_mpi_status_load(status).tag; }

void sh_mpi_status_get_error(const sh_mpi_status *status, int *err) {
    *err = sh_mpi_import(SH_MPI_ERROR_CONSTANTS, *sh_mpi_error_field(status));
}

void sh_mpi_status_set_cancelled(sh_mpi_status *status, int flag) {
    sh_mpi_status_fields old = sh_mpi_status_load(status);
    sh_mpi_status_store(status, old.source, old.tag, old.bytes, flag);
}

void sh_mpi_status_set_source(sh_mpi_status *status, int source) {
    sh_mpi_status_fields old = sh_mpi_status_load(status);
    sh_mpi_status_store(status, source, old.tag, old.bytes, old.cancelled);
}

void sh_mpi_status_set_tag(sh_mpi_status *status, int tag) {
    sh_mpi_status_fields old = sh_mpi_status_load(status);
    sh_mpi_status_store(status, old.source, tag, old.bytes, old.cancelled);
}

void sh_mpi_status_set_error(sh_mpi_status *status, int err) {
    *sh_mpi_error_field(status) = sh_mpi_export(SH_MPI_ERROR_CONSTANTS, err);
}
