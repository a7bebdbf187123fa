/* The storm's calls in the native API. */
#include "fault/storm.h"

#include <shoal.h>

#include <stdio.h>

static shoal_group *world, *group;
static shoal_set *set;
static unsigned rings; /* that the group has begun; each has its own mailbox */

static outcome outcome_of(shoal_status status) {
    if (status == SHOAL_OK) return SUCCEEDED;
    if (status != SHOAL_PEER_FAILED && status != SHOAL_REVOKED) go_wrong(shoal_error());
    return status == SHOAL_REVOKED ? REVOKED : PEER_FAILED;
}

static void succeed(shoal_status status) {
    if (status != SHOAL_OK) go_wrong(shoal_error());
}

void face_join(void) {
    succeed(shoal_join(&world));
    succeed(shoal_create_set(group = world, &set));
}

int face_rank(void) { return shoal_rank(group); }
int face_size(void) { return shoal_size(group); }
int face_job_rank(int rank) { return shoal_job_rank(group, rank); }

bool face_knows_dead(int rank) {
    int dead[MOST_RANKS];
    for (int count = shoal_failed_members(group, dead, MOST_RANKS); count-- > 0;)
        if (dead[count] == rank) return true;
    return false;
}

static shoal_status pass_on(const work *work) {
    int rank = face_rank(), size = face_size(), from = work->kind == WILDCARD ? SHOAL_ANYONE : (rank + size - 1) % size;
    size_t bytes = (size_t)work->count * sizeof *work->input;
    char mailbox[16];
    snprintf(mailbox, sizeof mailbox, "ring %u", rings++);
    shoal_status status = shoal_send(group, (rank + 1) % size, mailbox, work->input, bytes, SHOAL_WITH(.set = set));
    return status
               ?: shoal_receive(group, from, mailbox, work->output, bytes, NULL,
                                SHOAL_WITH(.set = work->blocks ? NULL : set));
}

static shoal_status start(const work *work) {
    size_t count = (size_t)work->count, all = count * (size_t)face_size(), counts[MOST_RANKS];
    for (int member = 0; member < MOST_RANKS; member++) counts[member] = count;
    const shoal_options *options =
        SHOAL_WITH(.set = work->blocks ? NULL : set, .counts = work->kind >= SCATTERV ? counts : NULL,
                   .receive_counts = work->kind == ALLTOALLV ? counts : NULL);
    const void *input = work->input;
    void *output = work->output;
    switch (work->kind) {
    case BARRIER: return shoal_barrier(group, options);
    case BROADCAST: return shoal_broadcast(group, output, count, SHOAL_INT64, work->root, options);
    case REDUCE: return shoal_reduce(group, input, output, count, SHOAL_INT64, SHOAL_SUM, work->root, options);
    case ALLREDUCE: return shoal_allreduce(group, input, output, count, SHOAL_INT64, SHOAL_SUM, options);
    case SCAN: return shoal_scan(group, input, output, count, SHOAL_INT64, SHOAL_SUM, options);
    case EXSCAN: return shoal_exscan(group, input, output, count, SHOAL_INT64, SHOAL_SUM, options);
    case SCATTER:
    case SCATTERV: return shoal_scatter(group, input, output, all, SHOAL_INT64, work->root, options);
    case GATHER:
    case GATHERV: return shoal_gather(group, input, output, count, SHOAL_INT64, work->root, options);
    case ALLGATHER:
    case ALLGATHERV: return shoal_allgather(group, input, output, count, SHOAL_INT64, options);
    case ALLTOALL:
    case ALLTOALLV: return shoal_alltoall(group, input, output, all, SHOAL_INT64, options);
    case REDUCE_SCATTER: return shoal_reduce_scatter(group, input, output, all, SHOAL_INT64, SHOAL_SUM, options);
    default: return pass_on(work);
    }
}

outcome face_work(const work *work) {
    outcome first = outcome_of(start(work));
    while (shoal_set_size(set) > 0) {
        if (first != SUCCEEDED) face_revoke();
        outcome next = outcome_of(shoal_wait_any(set, NULL, NULL));
        if (first == SUCCEEDED) first = next;
    }
    return first;
}

void face_revoke(void) { succeed(shoal_revoke(group)); }

outcome face_agree(uint32_t *flags) {
    uint64_t wide = *flags;
    outcome outcome = outcome_of(shoal_agree(group, &wide, NULL));
    *flags = (uint32_t)wide;
    return outcome;
}

void face_shrink(void) {
    succeed(shoal_shrink(group, &group, NULL));
    rings = 0;
}

void face_leave(void) { succeed(shoal_leave(world)); }
