/* Buffered sends. The buffer that the program attaches is a budget: a message's copy comes from the heap, so it needs
 * no overhead and the space never fragments. The sends under way are queued oldest first, with a mark for each
 * nonblocking flush, which completes when it reaches the head. The queue holds a reference to each. */
#include "base/memory.h"
#include "mpi/message.h"

struct sh_mpi_buffer {
    bool attached;
    void *address;
    size_t bytes, used;
    sh_link queue;
};

static sh_mpi_buffer *process_buffer;

static sh_mpi_buffer **buffer_of(sh_mpi_scope *scope) { return scope ? &scope->buffer : &process_buffer; }

static sh_mpi_buffer *attached_to(sh_mpi_scope *scope) {
    sh_mpi_buffer *buffer = *buffer_of(scope);
    return buffer && buffer->attached ? buffer : NULL;
}

static sh_mpi_request *head_of(const sh_mpi_buffer *buffer) {
    return !buffer || sh_list_is_empty(&buffer->queue)
               ? NULL
               : SH_CONTAINER_OF(buffer->queue.next, sh_mpi_request, message.link);
}

static void on_sent(sh_request *core) {
    sh_mpi_request *send = SH_CONTAINER_OF(core, sh_mpi_request, core);
    sh_mpi_buffer *buffer = send->message.buffer;
    core->on_done = NULL;
    buffer->used -= send->message.end.view.bytes;
    sh_list_remove(&send->message.link);
    for (sh_mpi_request *mark; (mark = head_of(buffer)) && mark->class == &sh_mpi_plain_requests;) {
        sh_list_remove(&mark->message.link);
        sh_request_complete(&mark->core);
        sh_mpi_release(mark);
        sh_wake_threads(core->group->rank);
    }
    sh_mpi_release(send);
}

static bool has_room(const sh_mpi_buffer *buffer, size_t bytes) {
    return buffer->address == sh_mpi_abi.buffer_automatic || bytes <= buffer->bytes - buffer->used;
}

shoal_status sh_mpi_buffer_send(sh_mpi_call *call, const sh_mpi_end *end, sh_mpi_request **send) {
    sh_mpi_comm *comm = end->comm;
    sh_mpi_buffer *buffer = attached_to(&comm->scope) ?: attached_to(comm->session) ?: attached_to(NULL);
    size_t bytes = end->view.bytes;
    if (!buffer) return sh_mpi_fail(call, MPI_ERR_BUFFER, "no buffer is attached; see MPI_Buffer_attach");
    while (head_of(buffer) && sh_progress(sh_mpi.rank) && !has_room(buffer, bytes)) {
    }
    if (!has_room(buffer, bytes))
        return sh_mpi_fail(call, MPI_ERR_BUFFER,
                           "a message of %zu bytes does not fit the attached buffer, which has %zu of its %zu free",
                           bytes, buffer->bytes - buffer->used, buffer->bytes);
    sh_mpi_request *made;
    /* A long message has its buffer here, so it stays until it is received, and takes none of its receiver's room. */
    sh_send_mode mode = end->view.bytes > 64 * SH_KIB ? SH_SEND_SYNCHRONOUS : SH_SEND_STANDARD;
    SH_TRY(sh_mpi_send_behind(end, true, mode, &made));
    if (send) *send = sh_mpi_retain(made);
    if (made->core.done) return sh_mpi_release(made), SHOAL_OK;
    made->core.on_done = on_sent;
    sh_mpi_request_detach(made);
    made->message.buffer = buffer;
    buffer->used += bytes;
    sh_list_append(&buffer->queue, &made->message.link);
    return SHOAL_OK;
}

/* The program's request is complete at once. Only to cancel it does it wait for the send of the copy. */
static shoal_status start(sh_mpi_call *call, sh_mpi_request *request) {
    sh_mpi_transfer *message = &request->message;
    sh_mpi_release(message->buffered);
    message->buffered = NULL;
    sh_mpi_transfer_skip(request);
    return message->end.peer == SH_MPI_NO_PEER ? SHOAL_OK : sh_mpi_buffer_send(call, &message->end, &message->buffered);
}

static shoal_status cancel(sh_mpi_call *call, sh_mpi_request *request) {
    if (!request->message.buffered || request->partner) return SHOAL_OK;
    request->partner = sh_mpi_retain(request->message.buffered);
    sh_transfer_cancel(&request->partner->message.transfer);
    return SHOAL_OK;
}

static shoal_status report(sh_mpi_call *call, sh_mpi_request *request, sh_mpi_status *status) {
    return sh_mpi_report_send(call, request->partner ?: request, status);
}

const sh_mpi_request_class sh_mpi_buffered_sends = {start, report, cancel, NULL, sh_mpi_transfer_discard, "send to"};

shoal_status sh_mpi_await_buffered(sh_mpi_call *call, sh_mpi_scope *scope) {
    for (sh_mpi_request *oldest; (oldest = sh_mpi_retain(head_of(*buffer_of(scope))));) {
        shoal_status status = sh_wait_all(sh_mpi.rank, &call->caller, &(sh_request *){&oldest->core}, 1);
        sh_mpi_release(oldest);
        SH_TRY(status);
    }
    return SHOAL_OK;
}

/* In these, the call's scope says whose buffer is meant. */

shoal_status sh_mpi_buffer_iflush(sh_mpi_call *call, sh_mpi_request **request) {
    sh_mpi_buffer *buffer = *buffer_of(call->scope);
    sh_mpi_request *mark = sh_mpi_request_create(&sh_mpi_plain_requests, NULL);
    sh_mpi_request_set_done(mark);
    if (head_of(buffer)) {
        mark->core.done = false;
        sh_mpi_retain(mark);
        sh_list_append(&buffer->queue, &mark->message.link);
    }
    *request = sh_mpi_request_publish(mark, false);
    return SHOAL_OK;
}

shoal_status sh_mpi_buffer_attach(sh_mpi_call *call, void *buffer, MPI_Count size) {
    if (buffer == sh_mpi_abi.buffer_automatic) size = 0;
    if (size < 0) return sh_mpi_fail(call, MPI_ERR_ARG, "the size is negative (%ld)", size);
    if (size && !buffer) return sh_mpi_fail(call, MPI_ERR_BUFFER, "the buffer is a null pointer");
    if (attached_to(call->scope)) return sh_mpi_fail(call, MPI_ERR_BUFFER, "a buffer is attached already");
    sh_mpi_buffer **place = buffer_of(call->scope);
    if (!*place) *place = sh_allocate(sizeof **place);
    **place = (sh_mpi_buffer){.attached = true, .address = buffer, .bytes = (size_t)size};
    sh_list_init(&(*place)->queue);
    return SHOAL_OK;
}

/* With none attached it gives a null address, so that a library can set the program's buffer aside unasked. */
shoal_status sh_mpi_buffer_detach(sh_mpi_call *call, void *buffer_addr, MPI_Count *size) {
    SH_TRY(sh_mpi_await_buffered(call, call->scope));
    sh_mpi_buffer *buffer = attached_to(call->scope);
    *(void **)buffer_addr = buffer ? buffer->address : NULL;
    *size = buffer ? (MPI_Count)buffer->bytes : 0;
    if (buffer) buffer->attached = false;
    return SHOAL_OK;
}

shoal_status sh_mpi_buffer_flush(sh_mpi_call *call) { return sh_mpi_await_buffered(call, call->scope); }
