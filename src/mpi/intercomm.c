/* Making an intercommunicator out of two groups. */
#include "base/hash.h"
#include "base/memory.h"
#include "mpi/message.h"

/* What one side learns of the other. A leader that has failed tells its side of a count of zero. */
typedef struct leader_summary {
    uint64_t context; /* both sides' added up are the new one */
    uint64_t count;
} leader_summary;

static shoal_status check_disjoint(sh_mpi_call *call, const sh_members *local, const sh_members *remote) {
    int both = sh_mpi_members_first(local, remote, true);
    return both == SH_NOT_A_MEMBER
               ? SHOAL_OK
               : sh_mpi_fail(call, MPI_ERR_GROUP, "rank %d of the local group is in the remote one too", both);
}

/* The ranks in the job, for the caller to free. */
static int *list_ranks(const sh_members *members) {
    int *ranks = sh_reallocate(NULL, (size_t)members->count, sizeof *ranks);
    for (int i = 0; i < members->count; i++) ranks[i] = sh_members_at(members, i);
    return ranks;
}

/* On a channel, so that none of the program's receives can take it. */
static shoal_status swap(sh_mpi_call *call, sh_mpi_end leader, const void *ours, size_t our_bytes, void *theirs,
                         size_t their_bytes) {
    sh_group *channel = sh_group_channel(leader.comm->group, sh_hash_text("leaders", 0));
    sh_mpi_end sent = leader, received = leader;
    sent.view = sh_view_of_bytes(ours, our_bytes);
    received.view = sh_view_of_bytes(theirs, their_bytes);
    shoal_status status = sh_mpi_send_and_receive(call, channel, &sent, &received, &(sh_envelope){0});
    sh_group_release(channel);
    return status;
}

static shoal_status meet_leader(sh_mpi_call *call, const sh_members *local, sh_mpi_comm *peer_comm, int remote_leader,
                                int tag, leader_summary *theirs, int **their_ranks) {
    sh_mpi_end leader;
    leader_summary ours = {sh_mpi_fresh_context(), (uint64_t)local->count};
    if (!peer_comm)
        return sh_mpi_fail(call, MPI_ERR_COMM,
                           "the peer communicator is MPI_COMM_NULL, has been freed, or is not valid");
    SH_TRY(sh_mpi_check_rank(call, peer_comm, "remote leader", remote_leader));
    SH_TRY(sh_mpi_address(call, false, remote_leader, tag, peer_comm, &leader));
    if (sh_members_find(local, sh_members_at(leader.comm->group->members, leader.peer)) != SH_NOT_A_MEMBER)
        return sh_mpi_fail(call, MPI_ERR_RANK, "remote leader %d is in the local group", remote_leader);
    SH_TRY(swap(call, leader, &ours, sizeof ours, theirs, sizeof *theirs));
    theirs->context += ours.context;
    int *our_ranks = list_ranks(local);
    *their_ranks = sh_reallocate(NULL, theirs->count, sizeof(int));
    shoal_status status =
        swap(call, leader, our_ranks, ours.count * sizeof(int), *their_ranks, theirs->count * sizeof(int));
    free(our_ranks);
    return status;
}

/* `*ranks` is the caller's to free, after a failure too. */
static shoal_status learn_remote(sh_mpi_call *call, sh_mpi_comm *local, int leader, sh_mpi_comm *peer_comm,
                                 int remote_leader, int tag, leader_summary *theirs, int **ranks) {
    shoal_status met = local->rank == leader
                           ? meet_leader(call, local->local, peer_comm, remote_leader, tag, theirs, ranks)
                           : SHOAL_OK;
    if (met != SHOAL_OK) theirs->count = 0;
    SH_TRY(sh_mpi_exchange(call, local->group, SH_BROADCAST, leader, NULL, theirs, sizeof *theirs) ?: met);
    if (theirs->count == 0)
        return sh_mpi_fail(call, MPI_ERR_OTHER, "the local leader, rank %d, failed to reach the remote one", leader);
    if (!*ranks) *ranks = sh_reallocate(NULL, theirs->count, sizeof(int));
    return sh_mpi_exchange(call, local->group, SH_BROADCAST, leader, NULL, *ranks, theirs->count * sizeof(int));
}

shoal_status sh_mpi_intercomm_create(sh_mpi_call *call, sh_mpi_comm *local, int local_leader, sh_mpi_comm *peer_comm,
                                     int remote_leader, int tag, sh_mpi_comm **newintercomm) {
    SH_TRY(sh_mpi_check_intracomm(call, local) ?: sh_mpi_check_rank(call, local, "local leader", local_leader));
    leader_summary theirs = {0};
    int *ranks = NULL;
    shoal_status status = learn_remote(call, local, local_leader, peer_comm, remote_leader, tag, &theirs, &ranks);
    /* A leader that has met the other knows enough to release the other side, whatever befell its own. */
    bool leads = local->rank == local_leader, knows = status == SHOAL_OK || (leads && theirs.count);
    sh_members *remote = sh_members_list(ranks, knows ? (int)theirs.count : 0);
    shoal_status overlap = check_disjoint(call, local->local, remote);
    if (knows && overlap == SHOAL_OK)
        status = sh_mpi_comm_confirm(call, status,
                                     sh_mpi_comm_make(call, local->session, local->local, remote, theirs.context),
                                     local, leads ? peer_comm : NULL, newintercomm);
    sh_members_release(remote);
    free(ranks);
    return overlap ?: status;
}

static shoal_status check_leader(sh_mpi_call *call, const sh_mpi_group *group, const char *side, int leader) {
    if (!group)
        return sh_mpi_fail(call, MPI_ERR_GROUP, "the %s group is MPI_GROUP_NULL, has been freed, or is not valid",
                           side);
    if (leader >= 0 && leader < group->members->count) return SHOAL_OK;
    return sh_mpi_fail(call, MPI_ERR_RANK, "%s leader %d is not a rank of its group, which has %d", side,
                       sh_mpi_export(SH_MPI_RANK_CONSTANTS, leader), group->members->count);
}

/* Only the local leader need know the remote group. It tells its side, of a count of zero if its arguments are bad. */
static shoal_status learn_remote_group(sh_mpi_call *call, sh_members *local, int leader,
                                       const sh_mpi_group *remote_group, int remote_leader, uint64_t key,
                                       sh_members **remote) {
    bool leads = sh_members_at(local, leader) == sh_mpi.rank->job.rank;
    const sh_mpi_group *known = leads ? remote_group : NULL;
    shoal_status found = leads ? check_leader(call, known, "remote", remote_leader) : SHOAL_OK;
    int count = known && found == SHOAL_OK ? known->members->count : 0;
    SH_TRY(sh_mpi_tell_members(call, NULL, local, key, leader, &count, sizeof count) ?: found);
    if (count == 0)
        return sh_mpi_fail(call, MPI_ERR_GROUP, "the local leader, rank %d, has no valid remote group", leader);
    int *ranks = known ? list_ranks(known->members) : sh_reallocate(NULL, (size_t)count, sizeof *ranks);
    shoal_status status = sh_mpi_tell_members(call, NULL, local, key, leader, ranks, (size_t)count * sizeof *ranks);
    if (status == SHOAL_OK) *remote = sh_members_list(ranks, count);
    free(ranks);
    return status;
}

static shoal_status join_sides(sh_mpi_call *call, const sh_mpi_group *local, sh_members *remote, uint64_t key,
                               sh_mpi_comm **newintercomm) {
    uint64_t context;
    SH_TRY(check_disjoint(call, local->members, remote));
    sh_members *both = sh_mpi_members_of_both(local->members, remote);
    shoal_status status = sh_mpi_agree_on_context(call, NULL, both, key, &context);
    sh_members_release(both);
    if (status == SHOAL_OK) *newintercomm = sh_mpi_comm_make(call, local->session, local->members, remote, context);
    return status;
}

shoal_status sh_mpi_intercomm_create_from_groups(sh_mpi_call *call, sh_mpi_group *local, int local_leader,
                                                 sh_mpi_group *remote_group, int remote_leader, const char *stringtag,
                                                 sh_mpi_info *info, sh_mpi_errhandler *errhandler,
                                                 sh_mpi_comm **newintercomm) {
    sh_members *remote;
    if (local == sh_mpi_empty_group() || remote_group == sh_mpi_empty_group()) return SHOAL_OK;
    SH_TRY(check_leader(call, local, "local", local_leader));
    if (sh_members_find(local->members, sh_mpi.rank->job.rank) == SH_NOT_A_MEMBER)
        return sh_mpi_fail(call, MPI_ERR_GROUP, "this rank is not in the local group");
    uint64_t key = sh_hash_text(stringtag, 1), key_of_side = sh_hash_text(stringtag, 2);
    SH_TRY(learn_remote_group(call, local->members, local_leader, remote_group, remote_leader, key_of_side, &remote));
    shoal_status status = join_sides(call, local, remote, key, newintercomm);
    sh_members_release(remote);
    sh_mpi_comm_take_hints(*newintercomm, info);
    return status;
}
