/* Sends in every mode, and receives: blocking, nonblocking and persistent. A ready send is a standard one. */
#include "mpi/message.h"

#include <stdlib.h>

void sh_mpi_transfer_skip(sh_mpi_request *request) {
    sh_mpi_request_set_done(request);
    request->message.transfer.envelope = SH_MPI_NO_ENVELOPE;
    request->message.transfer.cancelled = false;
}

SH_INLINE shoal_status start_in_mode(sh_mpi_request *request, sh_send_mode mode) {
    const sh_mpi_end *end = &request->message.end;
    if (SH_UNLIKELY(end->peer == SH_MPI_NO_PEER))
        sh_mpi_transfer_skip(request);
    else
        sh_send_start(&request->message.transfer, end->comm->group, end->peer, end->tag, &end->view, mode);
    return SHOAL_OK;
}

static inline shoal_status start_standard(SH_MPI_UNUSED sh_mpi_call *call, sh_mpi_request *request) {
    return start_in_mode(request, SH_SEND_STANDARD);
}

static shoal_status start_synchronous(SH_MPI_UNUSED sh_mpi_call *call, sh_mpi_request *request) {
    return start_in_mode(request, SH_SEND_SYNCHRONOUS);
}

static inline shoal_status start_receive(SH_MPI_UNUSED sh_mpi_call *call, sh_mpi_request *request) {
    const sh_mpi_end *end = &request->message.end;
    if (SH_UNLIKELY(end->peer == SH_MPI_NO_PEER))
        sh_mpi_transfer_skip(request);
    else
        sh_receive_start(&request->message.transfer, end->comm->group, end->peer, end->tag, &end->view);
    return SHOAL_OK;
}

shoal_status sh_mpi_report_send(SH_MPI_UNUSED sh_mpi_call *call, sh_mpi_request *request, MPI_Status *status) {
    int source = request->message.end.peer == SH_MPI_NO_PEER ? MPI_PROC_NULL : MPI_ANY_SOURCE;
    sh_mpi_status_fill(status, source, MPI_ANY_TAG, 0, request->message.transfer.cancelled);
    return SHOAL_OK;
}

shoal_status sh_mpi_report_receive(SH_MPI_UNUSED sh_mpi_call *call, sh_mpi_request *request, MPI_Status *status) {
    const sh_transfer *transfer = &request->message.transfer;
    if (SH_UNLIKELY(transfer->cancelled))
        sh_mpi_status_fill(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0, true);
    else
        sh_mpi_report_envelope(request->comm, &transfer->envelope, status);
    return SHOAL_OK;
}

static shoal_status cancel(SH_MPI_UNUSED sh_mpi_call *call, sh_mpi_request *request) {
    if (request->core.kind != SH_REQUEST_FOREIGN) sh_transfer_cancel(&request->message.transfer);
    return SHOAL_OK;
}

void sh_mpi_transfer_discard(sh_mpi_request *request) {
    sh_mpi_view_release(&request->message.end.view);
    sh_mpi_release(request->message.buffered);
    if (request->message.copy) free(request->message.copy);
}

const sh_mpi_request_class sh_mpi_sends = {start_standard, sh_mpi_report_send, cancel, NULL, sh_mpi_transfer_discard};
const sh_mpi_request_class sh_mpi_receives = {start_receive, sh_mpi_report_receive, cancel, NULL,
                                              sh_mpi_transfer_discard};
static const sh_mpi_request_class synchronous_sends = {start_synchronous, sh_mpi_report_send, cancel, NULL,
                                                       sh_mpi_transfer_discard};

shoal_status sh_mpi_end_copy(sh_mpi_end *end, void **copy) {
    size_t bytes = end->view.bytes;
    *copy = NULL;
    if (bytes == 0 || end->peer == SH_MPI_NO_PEER) return SHOAL_OK;
    *copy = malloc(bytes);
    if (!*copy) return sh_fail(SHOAL_NO_MEMORY, "no memory for a copy of the message's %zu bytes", bytes);
    sh_view_read(&end->view, 0, *copy, bytes);
    end->view = sh_view_of_bytes(*copy, bytes);
    return SHOAL_OK;
}

shoal_status sh_mpi_send_behind(const sh_mpi_end *end, bool copied, sh_send_mode mode, sh_mpi_request **request) {
    sh_mpi_end sent = *end;
    void *copy = NULL;
    if (copied) SH_TRY(sh_mpi_end_copy(&sent, &copy));
    *request = sh_mpi_transfer_create(&sh_mpi_sends, &sent);
    (*request)->message.copy = copy;
    (*request)->active = true;
    return start_in_mode(*request, mode);
}

SH_INLINE shoal_status send(sh_mpi_call *call, const sh_mpi_request_class *class, const sh_mpi_end *end) {
    if (SH_UNLIKELY(end->peer == SH_MPI_NO_PEER)) return SHOAL_OK;
    if (class == &sh_mpi_buffered_sends) return sh_mpi_buffer_send(call, end, NULL);
    sh_send_mode mode = class == &synchronous_sends ? SH_SEND_SYNCHRONOUS : SH_SEND_STANDARD;
    sh_mpi_view_retain(&end->view); /* another thread may free the datatype */
    shoal_status status = sh_send(end->comm->group, &call->caller, end->peer, end->tag, &end->view, mode);
    sh_mpi_view_release(&end->view);
    return status;
}

SH_INLINE shoal_status post(sh_mpi_call *call, const sh_mpi_request_class *class, const sh_mpi_end *end,
                            bool persistent, MPI_Request *request) {
    SH_TRY(SH_MPI_NEED(request));
    sh_mpi_request *made = sh_mpi_transfer_create(class, end);
    shoal_status status = persistent ? SHOAL_OK : class->start(call, made);
    if (SH_LIKELY(status == SHOAL_OK))
        *request = sh_mpi_request_publish(made, persistent);
    else
        sh_mpi_release(made);
    return status;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types. */
#define SEND(Count, Displacement) const void *buf, Count count, MPI_Datatype datatype, int peer, int tag, MPI_Comm comm
#define RECEIVE(Count, Displacement) void *buf, Count count, MPI_Datatype datatype, int peer, int tag, MPI_Comm comm
#define SEND_REQUEST(Count, Displacement) SEND(Count, Displacement), MPI_Request *request
#define RECEIVE_REQUEST(Count, Displacement) RECEIVE(Count, Displacement), MPI_Request *request
#define RECEIVE_STATUS(Count, Displacement) RECEIVE(Count, Displacement), MPI_Status *status

#define AS(role, work)                                                              \
    ({                                                                              \
        sh_mpi_end end;                                                             \
        sh_mpi_##role(call, buf, count, datatype, peer, tag, comm, &end) ?: (work); \
    })

#define SEND_MODE(blocking, nonblocking, class)                                                          \
    SH_MPI_BIND_COUNTED(blocking, SEND, AS(sender, send(call, class, &end)));                            \
    SH_MPI_BIND_COUNTED(nonblocking, SEND_REQUEST, AS(sender, post(call, class, &end, false, request))); \
    SH_MPI_BIND_COUNTED(blocking##_init, SEND_REQUEST, AS(sender, post(call, class, &end, true, request)))
/* NOLINTEND(bugprone-macro-parentheses) */

SEND_MODE(MPI_Send, MPI_Isend, &sh_mpi_sends);
SEND_MODE(MPI_Rsend, MPI_Irsend, &sh_mpi_sends);
SEND_MODE(MPI_Ssend, MPI_Issend, &synchronous_sends);
SEND_MODE(MPI_Bsend, MPI_Ibsend, &sh_mpi_buffered_sends);

SH_MPI_BIND_COUNTED(MPI_Recv, RECEIVE_STATUS, AS(receiver, sh_mpi_receive(call, &end, status)));
SH_MPI_BIND_COUNTED(MPI_Irecv, RECEIVE_REQUEST, AS(receiver, post(call, &sh_mpi_receives, &end, false, request)));
SH_MPI_BIND_COUNTED(MPI_Recv_init, RECEIVE_REQUEST, AS(receiver, post(call, &sh_mpi_receives, &end, true, request)));
