/* Making an intercommunicator out of two groups. */
#include "base/hash.h"
#include "base/memory.h"
#include "mpi/errors.h"
#include "mpi/message.h"

/* What one side learns of the other. A leader that has failed tells its side of a count of zero. */
typedef struct introduction {
    uint64_t context; /* both sides' added up are the new one */
    uint64_t count;
} introduction;

static shoal_status check_disjoint(sh_mpi_call *call, const sh_members *local, const sh_members *remote) {
    int both = sh_mpi_members_first(local, remote, true);
    return both == SH_NOT_A_MEMBER
               ? SHOAL_OK
               : sh_mpi_fail(call, MPI_ERR_GROUP, "rank %d of the local group is in the remote one too", both);
}

/* On a channel, so that none of the program's receives can take it. */
static shoal_status swap(sh_mpi_call *call, sh_mpi_end leader, const void *ours, size_t our_bytes, void *theirs,
                         size_t their_bytes) {
    sh_group *channel = sh_group_channel(leader.comm->group, sh_hash_text("leaders", 0));
    sh_mpi_end sent = leader, received = leader;
    sent.view = sh_view_of_bytes(ours, our_bytes);
    received.view = sh_view_of_bytes(theirs, their_bytes);
    shoal_status status = sh_mpi_sendrecv(call, channel, &sent, &received, &(sh_envelope){0});
    sh_group_release(channel);
    return status;
}

static shoal_status meet_leader(sh_mpi_call *call, const sh_members *local, MPI_Comm peer_comm, int remote_leader,
                                int tag, introduction *theirs, int **their_ranks) {
    sh_mpi_end leader;
    introduction ours = {sh_mpi_fresh_context(), (uint64_t)local->count};
    SH_TRY(sh_mpi_comm_find(call, peer_comm, &leader.comm)
               ?: sh_mpi_check_rank(call, leader.comm, "remote leader", remote_leader));
    SH_TRY(sh_mpi_address(call, false, remote_leader, tag, peer_comm, &leader));
    if (sh_members_find(local, sh_members_at(leader.comm->group->members, leader.peer)) != SH_NOT_A_MEMBER)
        return sh_mpi_fail(call, MPI_ERR_RANK, "remote leader %d is in the local group", remote_leader);
    SH_TRY(swap(call, leader, &ours, sizeof ours, theirs, sizeof *theirs));
    theirs->context += ours.context;
    int *our_ranks = sh_reallocate(NULL, ours.count, sizeof(int));
    for (int i = 0; i < local->count; i++) our_ranks[i] = sh_members_at(local, i);
    *their_ranks = sh_reallocate(NULL, theirs->count, sizeof(int));
    shoal_status status =
        swap(call, leader, our_ranks, ours.count * sizeof(int), *their_ranks, theirs->count * sizeof(int));
    free(our_ranks);
    return status;
}

/* `*ranks` is the caller's to free, after a failure too. */
static shoal_status learn_remote(sh_mpi_call *call, sh_mpi_comm *local, int leader, MPI_Comm peer_comm,
                                 int remote_leader, int tag, introduction *theirs, int **ranks) {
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

SH_MPI(MPI_Intercomm_create,
       (MPI_Comm local_comm, int local_leader, MPI_Comm peer_comm, int remote_leader, int tag, MPI_Comm *newintercomm),
       (local_comm, local_leader, peer_comm, remote_leader, tag, newintercomm)) {
    sh_mpi_comm *local;
    SH_TRY(sh_mpi_intracomm_find(call, local_comm, &local)
               ?: sh_mpi_check_rank(call, local, "local leader", local_leader));
    SH_TRY(SH_MPI_GIVE(newintercomm, MPI_COMM_NULL));
    introduction theirs = {0};
    int *ranks = NULL;
    shoal_status status = learn_remote(call, local, local_leader, peer_comm, remote_leader, tag, &theirs, &ranks);
    sh_members *remote = sh_members_list(ranks, status == SHOAL_OK ? (int)theirs.count : 0);
    status = status ?: check_disjoint(call, local->local, remote);
    if (status == SHOAL_OK)
        *newintercomm =
            sh_mpi_comm_handle(sh_mpi_comm_create(call, local->session, local->local, remote, theirs.context));
    sh_members_release(remote);
    free(ranks);
    return status;
}

/* Everyone knows both groups, so the leaders have no part to play. */
SH_MPI(MPI_Intercomm_create_from_groups,
       (MPI_Group local_group, int local_leader, MPI_Group remote_group, int remote_leader, const char *stringtag,
        MPI_Info info, MPI_Errhandler errhandler, MPI_Comm *newintercomm),
       (local_group, local_leader, remote_group, remote_leader, stringtag, info, errhandler, newintercomm)) {
    sh_mpi_group *local, *remote;
    uint32_t assertions = 0;
    uint64_t context;
    SH_TRY(sh_mpi_use_errhandler(call, SH_MPI_COMM, errhandler) ?: SH_MPI_GIVE(newintercomm, MPI_COMM_NULL));
    SH_TRY(sh_mpi_group_find(call, local_group, &local) ?: sh_mpi_group_find(call, remote_group, &remote));
    SH_TRY(SH_MPI_NEED(stringtag) ?: sh_mpi_comm_take_hints(call, info, &assertions));
    if (local_group == MPI_GROUP_EMPTY || remote_group == MPI_GROUP_EMPTY) return SHOAL_OK;
    if (local_leader < 0 || local_leader >= local->members->count || remote_leader < 0 ||
        remote_leader >= remote->members->count)
        return sh_mpi_fail(call, MPI_ERR_RANK, "the leaders, %d and %d, are not both ranks of their groups",
                           local_leader, remote_leader);
    if (sh_members_find(local->members, sh_mpi.rank->job.rank) == SH_NOT_A_MEMBER)
        return sh_mpi_fail(call, MPI_ERR_GROUP, "this rank is not in the local group");
    SH_TRY(check_disjoint(call, local->members, remote->members));
    sh_members *both = sh_mpi_members_of_both(local->members, remote->members);
    shoal_status status = sh_mpi_agree_on_context(call, both, sh_hash_text(stringtag, 1), &context);
    sh_members_release(both);
    SH_TRY(status);
    sh_mpi_comm *made = sh_mpi_comm_create(call, local->session, local->members, remote->members, context);
    made->assertions = assertions;
    *newintercomm = sh_mpi_comm_handle(made);
    return SHOAL_OK;
}
