/* Messages between two ranks: checking an end's arguments, making its request, and the calls that must be inline. */
#ifndef SH_MPI_MESSAGE_H
#define SH_MPI_MESSAGE_H

#include "mpi/request.h"

SH_INLINE shoal_status sh_mpi_address(sh_mpi_call *call, bool receives, int peer, int tag, sh_mpi_comm *comm,
                                      sh_mpi_end *end) {
    end->comm = comm;
    if (SH_LIKELY((unsigned)peer < (unsigned)comm->peers))
        end->peer = comm->first_peer + peer;
    else if (receives && peer == MPI_ANY_SOURCE)
        end->peer = SH_ANY_SOURCE;
    else if (peer == MPI_PROC_NULL)
        end->peer = SH_MPI_NO_PEER;
    else
        return sh_mpi_fail_rank(call, comm, MPI_ERR_RANK, receives ? "source" : "destination", peer);
    bool any_tag = receives && tag == MPI_ANY_TAG;
    end->tag = any_tag ? SH_ANY_TAG : tag;
    return any_tag ? SHOAL_OK : sh_mpi_check_tag(call, tag);
}

SH_INLINE shoal_status sh_mpi_sender(sh_mpi_call *call, const void *buffer, MPI_Count count,
                                     const sh_mpi_datatype *datatype, int destination, int tag, sh_mpi_comm *comm,
                                     sh_mpi_end *end) {
    return sh_mpi_address(call, false, destination, tag, comm, end)
               ?: sh_mpi_view(call, buffer, count, datatype, &end->view);
}

SH_INLINE shoal_status sh_mpi_receiver(sh_mpi_call *call, void *buffer, MPI_Count count,
                                       const sh_mpi_datatype *datatype, int source, int tag, sh_mpi_comm *comm,
                                       sh_mpi_end *end) {
    return sh_mpi_address(call, true, source, tag, comm, end) ?: sh_mpi_view(call, buffer, count, datatype, &end->view);
}

/* What a receive from MPI_PROC_NULL gets. */
#define SH_MPI_NO_ENVELOPE ((sh_envelope){SH_MPI_NO_PEER, MPI_ANY_TAG, 0})

SH_INLINE void sh_mpi_report_envelope(const sh_mpi_comm *comm, const sh_envelope *envelope, sh_mpi_status *status) {
    if (!status) return;
    int source = envelope->source < 0 ? MPI_PROC_NULL : envelope->source - comm->first_peer;
    sh_mpi_status_fill(status, source, envelope->tag, envelope->bytes, false);
}

extern __attribute__((visibility("hidden"))) const sh_mpi_request_class sh_mpi_sends, sh_mpi_synchronous_sends,
    sh_mpi_buffered_sends, sh_mpi_receives;

/* An inactive request for one end. */
SH_INLINE sh_mpi_request *sh_mpi_transfer_create(const sh_mpi_request_class *class, const sh_mpi_end *end) {
    sh_mpi_request *request = sh_mpi_request_create(class, end->comm);
    request->message.end = *end;
    request->message.copy = NULL;
    request->message.buffered = NULL;
    sh_mpi_view_retain(&end->view);
    return request;
}

/* Completes a transfer that has no peer. */
void sh_mpi_transfer_skip(sh_mpi_request *request);

/* Turns a sender's end into one for a packed copy of its data, which the caller frees. */
shoal_status sh_mpi_end_copy(sh_mpi_end *end, void **copy);

/* Starts a send, of a copy of the data if asked. Its request is active, and the caller's to release. */
shoal_status sh_mpi_send_behind(const sh_mpi_end *end, bool copied, sh_send_mode mode, sh_mpi_request **request);

/* Sends and receives at once, in `group` whatever the ends' communicator is. */
shoal_status sh_mpi_send_and_receive(sh_mpi_call *call, sh_group *group, const sh_mpi_end *sent,
                                     const sh_mpi_end *received, sh_envelope *envelope);

/* Parts of their classes */

SH_INLINE shoal_status sh_mpi_report_send(sh_mpi_call *call, sh_mpi_request *request, sh_mpi_status *status) {
    int source = request->message.end.peer == SH_MPI_NO_PEER ? MPI_PROC_NULL : MPI_ANY_SOURCE;
    sh_mpi_status_fill(status, source, MPI_ANY_TAG, 0, request->message.transfer.cancelled);
    return SHOAL_OK;
}

SH_INLINE shoal_status sh_mpi_report_receive(sh_mpi_call *call, sh_mpi_request *request, sh_mpi_status *status) {
    const sh_transfer *transfer = &request->message.transfer;
    if (SH_UNLIKELY(transfer->cancelled))
        sh_mpi_status_fill(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0, true);
    else
        sh_mpi_report_envelope(request->comm, &transfer->envelope, status);
    return SHOAL_OK;
}

void sh_mpi_transfer_discard(sh_mpi_request *request);

/* Sends a copy out of the buffer that applies. `*send` gets a reference to its request unless it is null. */
shoal_status sh_mpi_buffer_send(sh_mpi_call *call, const sh_mpi_end *end, sh_mpi_request **send);

/* Waits until every message in the scope's buffer, or with a null scope the process's, has left. */
shoal_status sh_mpi_await_buffered(sh_mpi_call *call, sh_mpi_scope *scope);

/* MPI_MESSAGE_NO_PROC. */
sh_mpi_message *sh_mpi_no_proc_message(void);

SH_INLINE void sh_mpi_start_send(sh_mpi_request *request, sh_send_mode mode) {
    const sh_mpi_end *end = &request->message.end;
    if (SH_UNLIKELY(end->peer == SH_MPI_NO_PEER))
        sh_mpi_transfer_skip(request);
    else
        sh_send_start(&request->message.transfer, end->comm->group, end->peer, end->tag, &end->view, mode);
}

SH_INLINE void sh_mpi_start_receive(sh_mpi_request *request) {
    const sh_mpi_end *end = &request->message.end;
    if (SH_UNLIKELY(end->peer == SH_MPI_NO_PEER))
        sh_mpi_transfer_skip(request);
    else
        sh_receive_start(&request->message.transfer, end->comm->group, end->peer, end->tag, &end->view);
}

/* The calls */

enum { SH_MPI_KEEP, SH_MPI_REPLACE }; /* the send buffer */

/* A ready send is a standard one. */
typedef enum sh_mpi_mode { SH_MPI_STANDARD, SH_MPI_SYNCHRONOUS, SH_MPI_BUFFERED } sh_mpi_mode;

SH_INLINE sh_send_mode sh_mpi_core_mode(sh_mpi_mode mode) {
    return mode == SH_MPI_SYNCHRONOUS ? SH_SEND_SYNCHRONOUS : SH_SEND_STANDARD;
}

SH_INLINE shoal_status sh_mpi_send(sh_mpi_call *call, sh_mpi_mode mode, const void *buf, MPI_Count count,
                                   const sh_mpi_datatype *type, int dest, int tag, sh_mpi_comm *comm) {
    sh_mpi_end end;
    SH_TRY(sh_mpi_sender(call, buf, count, type, dest, tag, comm, &end));
    if (SH_UNLIKELY(end.peer == SH_MPI_NO_PEER)) return SHOAL_OK;
    if (mode == SH_MPI_BUFFERED) return sh_mpi_buffer_send(call, &end, NULL);
    sh_mpi_view_retain(&end.view); /* another thread may free the datatype */
    shoal_status status = sh_send(comm->group, &call->caller, end.peer, end.tag, &end.view, sh_mpi_core_mode(mode));
    sh_mpi_view_release(&end.view);
    return status;
}

SH_INLINE shoal_status sh_mpi_isend(sh_mpi_call *call, sh_mpi_mode mode, bool persistent, const void *buf,
                                    MPI_Count count, const sh_mpi_datatype *type, int dest, int tag, sh_mpi_comm *comm,
                                    sh_mpi_request **request) {
    sh_mpi_end end;
    SH_TRY(sh_mpi_sender(call, buf, count, type, dest, tag, comm, &end));
    const sh_mpi_request_class *classes[] = {&sh_mpi_sends, &sh_mpi_synchronous_sends, &sh_mpi_buffered_sends};
    sh_mpi_request *made = sh_mpi_transfer_create(classes[mode], &end);
    shoal_status status = SHOAL_OK;
    if (!persistent && mode == SH_MPI_BUFFERED)
        status = made->class->start(call, made);
    else if (!persistent)
        sh_mpi_start_send(made, sh_mpi_core_mode(mode));
    if (status == SHOAL_OK)
        *request = sh_mpi_request_publish(made, persistent);
    else
        sh_mpi_release(made);
    return status;
}

SH_INLINE shoal_status sh_mpi_recv(sh_mpi_call *call, void *buf, MPI_Count count, const sh_mpi_datatype *type,
                                   int source, int tag, sh_mpi_comm *comm, sh_mpi_status *status) {
    sh_mpi_end end;
    sh_envelope envelope = SH_MPI_NO_ENVELOPE;
    shoal_status outcome = SHOAL_OK;
    SH_TRY(sh_mpi_receiver(call, buf, count, type, source, tag, comm, &end));
    if (SH_LIKELY(end.peer != SH_MPI_NO_PEER)) {
        sh_mpi_view_retain(&end.view); /* another thread may free the datatype */
        outcome = sh_receive(comm->group, &call->caller, end.peer, end.tag, &end.view, &envelope);
        sh_mpi_view_release(&end.view);
    }
    sh_mpi_report_envelope(comm, &envelope, status);
    return outcome;
}

SH_INLINE shoal_status sh_mpi_irecv(sh_mpi_call *call, bool persistent, void *buf, MPI_Count count,
                                    const sh_mpi_datatype *type, int source, int tag, sh_mpi_comm *comm,
                                    sh_mpi_request **request) {
    sh_mpi_end end;
    SH_TRY(sh_mpi_receiver(call, buf, count, type, source, tag, comm, &end));
    sh_mpi_request *made = sh_mpi_transfer_create(&sh_mpi_receives, &end);
    if (!persistent) sh_mpi_start_receive(made);
    *request = sh_mpi_request_publish(made, persistent);
    return SHOAL_OK;
}

SH_INLINE shoal_status sh_mpi_swap(sh_mpi_call *call, const sh_mpi_end *sent, const sh_mpi_end *received,
                                   sh_mpi_status *status) {
    sh_envelope envelope;
    sh_mpi_view_retain(&sent->view); /* another thread may free the datatypes */
    sh_mpi_view_retain(&received->view);
    shoal_status outcome = sh_mpi_send_and_receive(call, sent->comm->group, sent, received, &envelope);
    sh_mpi_view_release(&sent->view);
    sh_mpi_view_release(&received->view);
    sh_mpi_report_envelope(received->comm, &envelope, status);
    return outcome;
}

SH_INLINE shoal_status sh_mpi_sendrecv(sh_mpi_call *call, const void *sendbuf, MPI_Count sendcount,
                                       sh_mpi_datatype *sendtype, int dest, int sendtag, void *recvbuf,
                                       MPI_Count recvcount, sh_mpi_datatype *recvtype, int source, int recvtag,
                                       sh_mpi_comm *comm, sh_mpi_status *status) {
    sh_mpi_end sent, received;
    SH_TRY(sh_mpi_sender(call, sendbuf, sendcount, sendtype, dest, sendtag, comm, &sent));
    SH_TRY(sh_mpi_receiver(call, recvbuf, recvcount, recvtype, source, recvtag, comm, &received));
    return sh_mpi_swap(call, &sent, &received, status);
}

#endif
