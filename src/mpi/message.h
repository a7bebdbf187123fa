/* What the calls on messages between two ranks share: checking an end's arguments, and making its request. */
#ifndef SH_MPI_MESSAGE_H
#define SH_MPI_MESSAGE_H

#include "mpi/request.h"
#include "mpi/status.h"

SH_INLINE shoal_status sh_mpi_address(sh_mpi_call *call, bool receives, int peer, int tag, MPI_Comm comm,
                                      sh_mpi_end *end) {
    SH_TRY(sh_mpi_comm_find(call, comm, &end->comm));
    if (receives && peer == MPI_ANY_SOURCE) {
        end->peer = SH_ANY_SOURCE;
    } else if (SH_UNLIKELY(peer == MPI_PROC_NULL)) {
        end->peer = SH_MPI_NO_PEER;
    } else {
        SH_TRY(sh_mpi_check_rank(call, end->comm, receives ? "source" : "destination", peer));
        end->peer = end->comm->first_peer + peer;
    }
    bool any_tag = receives && tag == MPI_ANY_TAG;
    end->tag = any_tag ? SH_ANY_TAG : tag;
    return any_tag ? SHOAL_OK : sh_mpi_check_tag(call, tag);
}

SH_INLINE shoal_status sh_mpi_sender(sh_mpi_call *call, const void *buffer, MPI_Count count, MPI_Datatype datatype,
                                     int destination, int tag, MPI_Comm comm, sh_mpi_end *end) {
    return sh_mpi_address(call, false, destination, tag, comm, end)
               ?: sh_mpi_view(call, buffer, count, datatype, &end->view);
}

SH_INLINE shoal_status sh_mpi_receiver(sh_mpi_call *call, void *buffer, MPI_Count count, MPI_Datatype datatype,
                                       int source, int tag, MPI_Comm comm, sh_mpi_end *end) {
    return sh_mpi_address(call, true, source, tag, comm, end) ?: sh_mpi_view(call, buffer, count, datatype, &end->view);
}

/* What a receive from MPI_PROC_NULL gets. */
#define SH_MPI_NO_ENVELOPE ((sh_envelope){SH_MPI_NO_PEER, MPI_ANY_TAG, 0})

SH_INLINE void sh_mpi_report_envelope(const sh_mpi_comm *comm, const sh_envelope *envelope, MPI_Status *status) {
    if (!sh_mpi_status_wanted(status)) return;
    int source = envelope->source < 0 ? MPI_PROC_NULL : envelope->source - comm->first_peer;
    sh_mpi_status_fill(status, source, envelope->tag, envelope->bytes, false);
}

SH_INLINE shoal_status sh_mpi_receive(sh_mpi_call *call, const sh_mpi_end *end, MPI_Status *status) {
    sh_envelope envelope = SH_MPI_NO_ENVELOPE;
    shoal_status outcome = SHOAL_OK;
    if (SH_LIKELY(end->peer != SH_MPI_NO_PEER)) {
        sh_mpi_view_retain(&end->view); /* another thread may free the datatype */
        outcome = sh_receive(end->comm->group, &call->caller, end->peer, end->tag, &end->view, &envelope);
        sh_mpi_view_release(&end->view);
    }
    sh_mpi_report_envelope(end->comm, &envelope, status);
    return outcome;
}

extern const sh_mpi_request_class sh_mpi_sends, sh_mpi_buffered_sends, sh_mpi_receives;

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
shoal_status sh_mpi_sendrecv(sh_mpi_call *call, sh_group *group, const sh_mpi_end *sent, const sh_mpi_end *received,
                             sh_envelope *envelope);

/* Parts of their classes. */
shoal_status sh_mpi_report_send(sh_mpi_call *call, sh_mpi_request *request, MPI_Status *status);
shoal_status sh_mpi_report_receive(sh_mpi_call *call, sh_mpi_request *request, MPI_Status *status);
void sh_mpi_transfer_discard(sh_mpi_request *request);

/* Sends a copy out of the buffer that applies. `*send` gets a reference to its request unless it is null. */
shoal_status sh_mpi_buffer_send(sh_mpi_call *call, const sh_mpi_end *end, sh_mpi_request **send);

/* Waits until every message in the scope's buffer, or with a null scope the process's, has left. */
shoal_status sh_mpi_buffer_flush(sh_mpi_call *call, sh_mpi_scope *scope);

#endif
