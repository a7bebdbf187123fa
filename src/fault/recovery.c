/* In a job that survives, finalizing is an agreement. A rank that has left counts as dead from then on, which harms
 * nobody, since every living rank had come as far before it could. */
#include "fault/recovery.h"

#include "base/memory.h"
#include "core/deaths.h"
#include "core/operation.h"
#include "fault/agreement.h"
#include "fault/monitor.h"

/* For the launcher to collect a rank that others have seen die. Only a script around that rank makes it take long. */
static const uint64_t ENDING_PATIENCE_NS = SH_SECOND_NS / 2;

typedef struct recovery {
    sh_recovery hooks;
    sh_monitor *monitor;
    sh_link agreements; /* the state of each group that has agreed */
} recovery;

static void close_recovery(sh_rank *rank) {
    recovery *self = SH_CONTAINER_OF(rank->recovery, recovery, hooks);
    sh_monitor_close(self->monitor);
    if (rank->deaths) sh_deaths_report_split(rank);
    sh_councils_destroy(&self->agreements);
    free(self);
}

static recovery *recovery_of(sh_rank *rank) {
    if (rank->recovery) return SH_CONTAINER_OF(rank->recovery, recovery, hooks);
    recovery *self = sh_allocate(sizeof *self);
    *self = (recovery){.hooks = {sh_recovery_meet, close_recovery}};
    sh_list_init(&self->agreements);
    rank->recovery = &self->hooks;
    return self;
}

sh_link *sh_recovery_councils(sh_rank *rank) { return &recovery_of(rank)->agreements; }

shoal_status sh_recovery_meet(sh_group *group, const sh_caller *caller) {
    if (!group->rank->deaths)
        return sh_operation_run(&(sh_operation){.arguments.shape.kind = SH_BARRIER}, group, caller);
    sh_agreement meeting = {0};
    sh_council *state = NULL;
    sh_request *request = &meeting.request;
    SH_TRY(sh_agreement_start(&meeting, group, &state));
    while (!request->done) (void)sh_wait_all(group->rank, caller, &request, 1);
    sh_members_release(meeting.survivors);
    return sh_request_finish(request);
}

static shoal_status choose(sh_rank *rank, bool insists) {
    if (rank->deaths) return SHOAL_OK;
    uint32_t own = insists || rank->settings.survive ? SH_POLICY_SURVIVE : SH_POLICY_END, common = SH_POLICY_OPEN;
    if (!atomic_compare_exchange_strong(&rank->job.roster->policy, &common, own) && common != own)
        return sh_fail(SHOAL_MISMATCH, "some ranks have joined the job to survive deaths and some not: all must do "
                                       "the same, from their first join or MPI_Init on");
    if (own == SH_POLICY_END) return SHOAL_OK;
    if (rank->job.size > SH_MOST_AGREEING)
        return sh_fail(SHOAL_UNSUPPORTED, "a job that survives has at most %d ranks", SH_MOST_AGREEING);
    sh_deaths_open(rank);
    return sh_monitor_open(rank, &recovery_of(rank)->monitor);
}

shoal_status sh_recovery_join(bool insists, sh_rank **rank) {
    SH_TRY(sh_process_join(rank));
    sh_rank_lock(*rank);
    shoal_status status = choose(*rank, insists);
    sh_rank_unlock(*rank);
    if (status == SHOAL_OK) return SHOAL_OK;
    /* The others could neither count on this rank nor see it die. */
    sh_say("rank %d cannot join its job: %s", (*rank)->job.rank, sh_error_text());
    sh_job_abort(&(*rank)->job, EXIT_FAILURE);
}

int sh_recovery_signal_of(const sh_rank *rank, int peer) {
    if (rank->job.launcher) return 0;
    const sh_seat *entry = &rank->job.roster->seats[peer];
    for (uint64_t until = sh_now_ns() + ENDING_PATIENCE_NS; !atomic_load(&entry->ending) && sh_now_ns() < until;)
        sh_pause_ns(100 * SH_MICROSECOND_NS);
    int ending = atomic_load(&entry->ending);
    return ending > 0 ? ending : 0;
}
