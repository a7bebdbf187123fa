/* Requests that the program completes itself. Until it does, it holds the handle a second time, so that it can still
 * complete one that it has freed. */
#include "mpi/request.h"
#include "mpi/status.h"

static shoal_status report(sh_mpi_call *call, sh_mpi_request *request, MPI_Status *status) {
    MPI_Status unwanted = {0};
    if (!sh_mpi_status_wanted(status)) status = &unwanted;
    sh_mpi_status_fill(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0, false);
    int error_field = status->MPI_ERROR;
    sh_mpi_unlock(call);
    int code =
        request->generalized.query ? request->generalized.query(request->generalized.state, status) : MPI_SUCCESS;
    sh_mpi_relock(call);
    status->MPI_ERROR = error_field;
    return sh_mpi_callback_outcome(call, code, "callback that queries a request");
}

static shoal_status cancel(sh_mpi_call *call, sh_mpi_request *request) {
    sh_mpi_generalized own = request->generalized;
    sh_mpi_unlock(call);
    int code = own.cancel ? own.cancel(own.state, own.request.done) : MPI_SUCCESS;
    sh_mpi_relock(call);
    return sh_mpi_callback_outcome(call, code, "callback that cancels a request");
}

static shoal_status release_if_over(sh_mpi_call *call, const sh_mpi_generalized *own) {
    if (!own->forgotten || !own->request.done || !own->release) return SHOAL_OK;
    sh_mpi_unlock(call);
    int code = own->release(own->state);
    sh_mpi_relock(call);
    return sh_mpi_callback_outcome(call, code, "callback that frees a request");
}

static shoal_status forget(sh_mpi_call *call, sh_mpi_request *request) {
    request->generalized.forgotten = true;
    return release_if_over(call, &request->generalized);
}

static const sh_mpi_request_class generalized = {.report = report, .cancel = cancel, .forget = forget};

SH_MPI(MPI_Grequest_start,
       (MPI_Grequest_query_function * query_fn, MPI_Grequest_free_function *free_fn,
        MPI_Grequest_cancel_function *cancel_fn, void *extra_state, MPI_Request *request),
       (query_fn, free_fn, cancel_fn, extra_state, request)) {
    SH_TRY(SH_MPI_NEED(request));
    sh_mpi_request *made = sh_mpi_request_create(&generalized, NULL);
    made->generalized =
        (sh_mpi_generalized){{.kind = SH_REQUEST_FOREIGN}, query_fn, free_fn, cancel_fn, extra_state, false};
    *request = sh_mpi_request_publish(made, false);
    sh_mpi_hand_out(&made->object);
    return SHOAL_OK;
}

SH_MPI(MPI_Grequest_complete, (MPI_Request request), (request)) {
    sh_mpi_request *found;
    SH_TRY(sh_mpi_request_find(call, request, &found));
    if (found->class != &generalized || found->core.done)
        return sh_mpi_fail(call, MPI_ERR_REQUEST, "the request is not a generalized one that is under way");
    sh_request_complete(&found->core);
    sh_wake_threads(sh_mpi.rank);
    shoal_status status = release_if_over(call, &found->generalized);
    sh_mpi_take_back(&found->object);
    return status;
}
