/* The requests that a strict job's program still holds when it finalizes. */
#include "mpi/message.h"

#include <stdio.h>

enum { MOST_LISTED = 8 };

static void describe_transfer(const sh_mpi_request *request, bool sends, char *text, size_t capacity) {
    const sh_mpi_end *end = &request->message.end;
    char peer[32] = "any rank", tag[32] = "any tag";
    if (end->peer >= 0) snprintf(peer, sizeof peer, "rank %d", sh_members_at(end->comm->group->members, end->peer));
    if (end->tag >= 0) snprintf(tag, sizeof tag, "tag %d", end->tag);
    snprintf(text, capacity, "a %s %s with %s", sends ? "send to" : "receive from",
             end->peer == SH_MPI_NO_PEER ? "MPI_PROC_NULL" : peer, tag);
}

static void list(const sh_mpi_request *request) {
    const sh_mpi_request_class *class = request->class;
    char what[128] = "an operation";
    if (class->report == sh_mpi_report_send || class->report == sh_mpi_report_receive ||
        class == &sh_mpi_buffered_sends)
        describe_transfer(request, class->report != sh_mpi_report_receive, what, sizeof what);
    else if (request->active && request->core.kind == SH_REQUEST_COLLECTIVE)
        snprintf(what, sizeof what, "the %s", sh_kind_name(request->collective.operation.arguments.shape.kind));
    sh_say("rank %d: leaked request: %s%s%s was never %s", sh_mpi.rank->job.rank, what, request->comm ? " in " : "",
           request->comm ? sh_group_name(request->comm->group) : "", request->active ? "waited for" : "freed");
}

void sh_mpi_list_leaked_requests(void) {
    size_t count = 0;
    for (size_t index = 0; index < sh_mpi_objects.count; index++) {
        const sh_mpi_object *object = sh_mpi_objects.entries[index].object;
        if (object && object->kind == SH_MPI_REQUEST && object->holders && ++count <= MOST_LISTED)
            list((const sh_mpi_request *)object);
    }
    if (count > MOST_LISTED) sh_say("rank %d: %zu more leaked requests", sh_mpi.rank->job.rank, count - MOST_LISTED);
}
