/* Meetings. The workers shrink their group to the living, and exchange statements. From the same statements each draws
 * the same verdict, and the newest model goes to those that lack it. Then they vote on whether all that succeeded
 * everywhere; only then does anything that they share change, and otherwise they start again. A worker that has crashed
 * attends too, to say where, and the rest meet once more without it. */
#include "imru/worker.h"

#include "base/draft.h"
#include "base/hash.h"
#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const double PATIENCE_SECONDS = 0.1;

typedef struct statement {
    uint64_t job;   /* a hash of what all must say alike */
    uint64_t round; /* of its model */
    uint64_t model_bytes;
    uint64_t loaded, fingerprint; /* of the partitions that it has in memory */
    uint64_t failed_partition;
    int32_t rank, status;
    uint16_t stop, cancelled;
    uint32_t dying;
} statement;

typedef struct minutes {
    statement *statements;
    int count;
    int newest;  /* the first to hold the newest model */
    int culprit; /* whose fault ends the job, or SHOAL_NOBODY */
    bool behind, cancelled, dying, faulted, mismatched;
    uint64_t loaded, fingerprint;
    bool over;
    sh_imru_fault verdict;
} minutes;

static statement make_statement(const sh_imru_worker *worker) {
    const shoal_imru_job *job = &worker->job;
    uint64_t facts[] = {job->partitions,  worker->identity.first_model, job->output_bytes,
                        job->type,        (uint64_t)job->fan_out,       (uint64_t)job->least_workers,
                        job->chunk_bytes, worker->identity.data,        worker->report.first_round};
    statement mine = {.job = sh_hash_text(worker->identity.options, sh_hash(facts, sizeof facts, 0)),
                      .round = sh_imru_round(worker),
                      .model_bytes = worker->model.bytes,
                      .failed_partition = worker->fault.partition,
                      .rank = shoal_rank(worker->origin),
                      .status = (int32_t)worker->fault.status,
                      .stop = worker->model.data && sh_imru_control_of(&worker->model)->stop,
                      .cancelled = shoal_is_cancelled(job->token),
                      .dying = worker->dying};
    for (size_t at = 0; at < worker->owned_count; at++) {
        const sh_imru_partition *partition = &worker->partitions[worker->owned[at]];
        mine.loaded += partition->loaded;
        mine.fingerprint += partition->loaded ? partition->fingerprint : 0;
    }
    return mine;
}

/* ---- The verdict ---- */

/* A partition gets a second try. So do the leader's functions, but only after a crash, which may be its host's. */
static bool is_final(const sh_imru_worker *worker, const statement *failed) {
    if (failed->status != SHOAL_APPLICATION || !worker->started) return true;
    if (failed->failed_partition == SH_IMRU_NO_PARTITION && !failed->dying) return true;
    const sh_imru_partition *partition = sh_imru_partition_of(worker, failed->failed_partition);
    return partition->failed_round == failed->round + 1 || (partition->crashed && failed->dying);
}

/* An error waits until no lower partition has one, so that the job names the same one for any number of workers. */
static int find_culprit(const sh_imru_worker *worker, const minutes *minutes) {
    const statement *all = minutes->statements;
    int lowest = SHOAL_NOBODY;
    for (int at = 0; at < minutes->count; at++) {
        if (all[at].status == SHOAL_OK) continue;
        if ((all[at].dying || all[at].failed_partition == SH_IMRU_NO_PARTITION) && is_final(worker, &all[at]))
            return at;
        if (lowest == SHOAL_NOBODY || all[at].failed_partition < all[lowest].failed_partition) lowest = at;
    }
    return lowest != SHOAL_NOBODY && is_final(worker, &all[lowest]) ? lowest : SHOAL_NOBODY;
}

static void tally(const sh_imru_worker *worker, minutes *minutes) {
    const statement *all = minutes->statements;
    for (int at = 0; at < minutes->count; at++) {
        if (all[at].round > all[minutes->newest].round) minutes->newest = at;
        minutes->behind |= all[at].round != all[0].round;
        minutes->mismatched |= all[at].job != all[0].job;
        minutes->cancelled |= all[at].cancelled != 0;
        minutes->dying |= all[at].dying != 0;
        minutes->faulted |= all[at].status != SHOAL_OK;
        minutes->loaded += all[at].loaded;
        minutes->fingerprint += all[at].fingerprint;
    }
    minutes->fingerprint |= 1; /* zero is for data not yet seen */
    minutes->culprit = find_culprit(worker, minutes);
}

static shoal_status check_data(const sh_imru_worker *worker, const minutes *minutes) {
    uint64_t known = worker->identity.data;
    if (minutes->loaded != worker->job.partitions || !known || known == minutes->fingerprint) return SHOAL_OK;
    if (!worker->data_checked)
        return sh_fail(SHOAL_INVALID, "the checkpoint %s is from other data", worker->job.resume);
    return sh_fail(SHOAL_INVALID, "the data has changed: a partition that was loaded again has another fingerprint");
}

/* The reasons to end that are no one worker's fault. */
static shoal_status judge(const sh_imru_worker *worker, const minutes *minutes) {
    const statement *newest = &minutes->statements[minutes->newest];
    int size = shoal_size(worker->origin);
    if (minutes->mismatched)
        return sh_fail(SHOAL_MISMATCH,
                       "the workers' jobs differ in .partitions, .model, .output_bytes, .type, .fan_out, "
                       ".chunk_bytes, .least_workers, .resume or .options");
    if (newest->stop) return SHOAL_OK;
    SH_TRY(check_data(worker, minutes));
    if (minutes->cancelled) return sh_fail(SHOAL_CANCELLED, "the job was cancelled in round %" PRIu64, newest->round);
    if (minutes->count == size || minutes->count >= worker->job.least_workers) return SHOAL_OK;
    return sh_fail(SHOAL_PEER_FAILED, "%d of %d workers have died by round %" PRIu64 ", and the job needs %d",
                   size - minutes->count, size, newest->round, worker->job.least_workers);
}

static shoal_status reach_verdict(sh_imru_worker *worker, minutes *minutes) {
    sh_imru_fault *verdict = &minutes->verdict;
    minutes->over = true;
    if (worker->verdict.status == SHOAL_APPLICATION) { /* reached while the culprit still lived */
        *verdict = worker->verdict;
        return SHOAL_OK;
    }
    if (minutes->culprit != SHOAL_NOBODY) {
        *verdict = worker->fault;
        return shoal_broadcast(worker->group, verdict, sizeof *verdict, SHOAL_BYTE, minutes->culprit, NULL);
    }
    verdict->status = judge(worker, minutes);
    snprintf(verdict->words, sizeof verdict->words, "%s", sh_error_text());
    minutes->over = verdict->status != SHOAL_OK || minutes->statements[minutes->newest].stop;
    return SHOAL_OK;
}

/* ---- One attempt ---- */

static shoal_status catch_up(sh_imru_worker *worker, const minutes *minutes) {
    const statement *newest = &minutes->statements[minutes->newest];
    bool has_it = shoal_rank(worker->group) == minutes->newest;
    sh_imru_buffer *model = has_it ? &worker->model : &worker->next_model;
    SH_TRY(sh_imru_buffer_resize(model, newest->model_bytes));
    SH_TRY(shoal_broadcast(worker->group, sh_imru_control_of(model), sizeof(sh_imru_control) + model->bytes, SHOAL_BYTE,
                           minutes->newest, NULL));
    if (sh_imru_round(worker) < newest->round) sh_imru_adopt_next_model(worker);
    return SHOAL_OK;
}

static shoal_status deliberate(sh_imru_worker *worker, minutes *minutes) {
    statement mine = make_statement(worker);
    SH_TRY(shoal_allgather(worker->group, &mine, minutes->statements, sizeof mine, SHOAL_BYTE, NULL));
    tally(worker, minutes);
    SH_TRY(reach_verdict(worker, minutes));
    shoal_status status = minutes->verdict.status;
    bool may_resume = status == SHOAL_CANCELLED || status == SHOAL_PEER_FAILED;
    if (minutes->dying || (status != SHOAL_OK && status != SHOAL_APPLICATION && !may_resume)) return SHOAL_OK;
    if (minutes->behind && worker->started) SH_TRY(catch_up(worker, minutes));
    return may_resume && shoal_rank(worker->group) == 0 ? sh_imru_save(worker) : SHOAL_OK;
}

void sh_imru_change_group(sh_imru_worker *worker, shoal_group *group) {
    if (worker->group != worker->origin) (void)shoal_destroy_group(worker->group);
    worker->group = group;
}

/* Others may be deep in a long function. Meanwhile the launcher's patience after a signal is running out. */
static shoal_status regroup(sh_imru_worker *worker) {
    for (;;) {
        if (worker->dying)
            sh_imru_guard_reprieve();
        else if (worker->report.leader && shoal_is_cancelled(worker->job.token))
            (void)sh_imru_save(worker); /* the meeting tries again, and reports a failure */
        shoal_group *living;
        shoal_status status =
            shoal_shrink(worker->group, &living, SHOAL_WITH(.deadline = shoal_after(PATIENCE_SECONDS)));
        if (status == SHOAL_OK) sh_imru_change_group(worker, living);
        if (status != SHOAL_TIMED_OUT) return status;
    }
}

void sh_imru_interrupt(sh_imru_worker *worker, shoal_status status) {
    if (status != SHOAL_PEER_FAILED && status != SHOAL_REVOKED && status != SHOAL_CANCELLED)
        (void)sh_imru_note_fault(worker, status);
    if (worker->group != worker->origin) (void)shoal_revoke(worker->group);
}

static shoal_status attempt(sh_imru_worker *worker, minutes *minutes, bool *agreed) {
    SH_TRY(regroup(worker));
    *minutes = (struct minutes){.statements = minutes->statements, .count = shoal_size(worker->group)};
    shoal_status outcome = deliberate(worker, minutes);
    if (outcome == SHOAL_DEADLOCK || outcome == SHOAL_MISMATCH) return outcome;
    if (outcome != SHOAL_OK) {
        /* Trying again must not meet the same trouble, so that takes the place of a fault that could be retried. */
        if (outcome == SHOAL_SYSTEM || outcome == SHOAL_NO_MEMORY || outcome == SHOAL_INVALID)
            worker->fault.status = SHOAL_OK;
        sh_imru_interrupt(worker, outcome);
    }
    uint64_t succeeded = outcome == SHOAL_OK;
    shoal_status status = shoal_agree(worker->group, &succeeded, NULL);
    *agreed = status == SHOAL_OK && succeeded;
    return status == SHOAL_PEER_FAILED ? SHOAL_OK : status;
}

/* ---- Acting on an agreement ---- */

static void record_faults(sh_imru_worker *worker, const minutes *minutes) {
    for (const statement *failed = minutes->statements; failed < minutes->statements + minutes->count; failed++) {
        if (failed->status != SHOAL_APPLICATION) continue;
        sh_imru_partition *partition = sh_imru_partition_of(worker, failed->failed_partition);
        partition->failed_round = failed->round + 1;
        partition->crashed |= failed->dying != 0;
        if (!failed->dying && failed->failed_partition != SH_IMRU_NO_PARTITION)
            sh_imru_pass_on(worker, failed->failed_partition);
    }
    worker->fault.status = SHOAL_OK;
}

static void record_deaths(sh_imru_worker *worker, const minutes *minutes) {
    shoal_imru_report *report = &worker->report;
    int size = shoal_size(worker->origin), first_living = minutes->statements[0].rank; /* only a leader has drafts */
    report->leader = shoal_rank(worker->group) == 0;
    report->workers = minutes->count;
    report->deaths = size - minutes->count;
    for (int rank = 0, next = 0; rank < size; rank++) {
        bool lived = worker->living[rank];
        worker->living[rank] = next < minutes->count && minutes->statements[next].rank == rank;
        next += worker->living[rank];
        if (!lived || worker->living[rank] || !report->leader) continue;
        if (worker->job.checkpoint && rank < first_living) sh_draft_remove_others(worker->job.checkpoint, NULL);
        sh_imru_tell_death(worker, rank);
    }
}

static shoal_status find_place(sh_imru_worker *worker) {
    SH_TRY(
        shoal_declare_operator(worker->group, "model",
                               SHOAL_OPERATOR(.kind = SHOAL_BROADCAST, .type = SHOAL_BYTE,
                                              .fan_out = worker->job.fan_out, .chunk_bytes = worker->job.chunk_bytes),
                               &worker->broadcast));
    worker->parent = shoal_parent(worker->broadcast);
    worker->child_count = shoal_children(worker->broadcast, worker->children, shoal_size(worker->origin));
    return SHOAL_OK;
}

static shoal_status prepare_work(sh_imru_worker *worker, const minutes *minutes) {
    worker->started = true;
    sh_imru_share_out(worker);
    worker->all_loaded = minutes->loaded == worker->job.partitions && !minutes->faulted;
    if (!worker->all_loaded) return SHOAL_OK;
    worker->identity.data = minutes->fingerprint;
    worker->data_checked = true;
    return find_place(worker);
}

static shoal_status hold(sh_imru_worker *worker, minutes *minutes) {
    do {
        for (bool agreed = false; !agreed;) SH_TRY(attempt(worker, minutes, &agreed));
        if (worker->dying) return SHOAL_OK;
        worker->over = minutes->over;
        worker->verdict = minutes->verdict;
        if (!minutes->over) record_faults(worker, minutes);
    } while (minutes->dying);
    record_deaths(worker, minutes);
    return worker->over ? SHOAL_OK : prepare_work(worker, minutes);
}

shoal_status sh_imru_meet(sh_imru_worker *worker) {
    minutes minutes = {.statements = sh_allocate_zeroed((size_t)shoal_size(worker->origin), sizeof(statement))};
    shoal_status status = hold(worker, &minutes);
    free(minutes.statements);
    return status;
}
