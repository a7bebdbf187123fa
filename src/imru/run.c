/* A job from start to end, at one worker. */
#include "imru/worker.h"

#include "base/hash.h"
#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* A report, with what it points to. */
typedef struct final_report {
    shoal_imru_report shown;
    sh_imru_buffer model;
    void *model_value, *context;
    void (*free_value)(void *value, void *context);
    char failure[SH_IMRU_WORDS_BYTES];
} final_report;

static void word_failure(const sh_imru_fault *fault) {
    char place[48] = "";
    if (fault->partition != SH_IMRU_NO_PARTITION) snprintf(place, sizeof place, " on partition %zu", fault->partition);
    sh_set_error("%s failed%s in round %" PRIu64 ": %s", fault->function, place, fault->round, fault->words);
}

static void last_words(sh_imru_guard *guard, const char *function, int signal) {
    sh_imru_worker *worker = SH_CONTAINER_OF(guard, sh_imru_worker, guard);
    if (signal)
        sh_set_error("it crashed with SIG%s", sigabbrev_np(signal));
    else
        sh_set_error("it called exit");
    worker->dying = true;
    sh_imru_interrupt(worker, sh_imru_blame(worker, function));
    word_failure(&worker->fault);
    sh_say("worker %d: %s", sh_imru_job_rank(worker), sh_error_text());
    if (shoal_survives(worker->origin) && !worker->over) (void)sh_imru_meet(worker);
}

/* Every worker finds the first model for itself, so that none is special. */
static shoal_status start(sh_imru_worker *worker) {
    const shoal_imru_job *job = &worker->job;
    sh_imru_buffer *model = &worker->next_model;
    uint64_t round = 0;
    SH_TRY(sh_imru_make_first_model(worker));
    worker->identity.first_model = sh_hash(model->data, model->bytes, 0);
    if (job->resume) SH_TRY(sh_imru_checkpoint_read(job->resume, &worker->identity, &round, model));
    if (job->checkpoint) SH_TRY(sh_imru_checkpoint_check(job->checkpoint, &worker->identity, &(uint64_t){round}));
    *sh_imru_control_of(model) = (sh_imru_control){round, model->bytes, false};
    sh_imru_adopt_next_model(worker);
    worker->report.first_round = round;
    sh_imru_schedule_save(worker);
    return SHOAL_OK;
}

static shoal_status alternate(sh_imru_worker *worker) {
    for (;;) {
        SH_TRY(sh_imru_meet(worker));
        if (worker->over) return SHOAL_OK;
        shoal_status status = sh_imru_work(worker);
        if (status != SHOAL_OK) sh_imru_interrupt(worker, status);
    }
}

static sh_imru_worker *create_worker(shoal_group *group, const shoal_imru_job *job) {
    size_t size = (size_t)shoal_size(group);
    sh_imru_worker *worker = sh_allocate_zeroed(1, sizeof *worker);
    worker->origin = worker->group = group;
    shoal_status status = sh_imru_take_job(worker, job);
    if (status != SHOAL_OK) sh_imru_interrupt(worker, status);
    worker->children = sh_allocate_zeroed(size, sizeof *worker->children);
    worker->living = memset(sh_allocate(size), true, size);
    worker->partitions = sh_allocate_zeroed(worker->job.partitions + 1, sizeof *worker->partitions);
    for (size_t at = 0; at < worker->job.partitions; at++) worker->partitions[at].owner = SHOAL_NOBODY;
    worker->report = (shoal_imru_report){.workers = (int)size, .failed_partition = SH_IMRU_NO_PARTITION};
    worker->guard.last_words = last_words;
    worker->guard.stops = worker->job.token == &sh_imru_signal_token;
    return worker;
}

/* Leaves the model to the report. */
static void destroy_worker(sh_imru_worker *worker) {
    for (size_t at = 0; at < worker->job.partitions; at++) sh_imru_unload(worker, at);
    sh_imru_free_forests(worker);
    sh_imru_buffer_free(&worker->next_model);
    free(worker->partitions);
    free(worker->owned);
    free(worker->living);
    free(worker->children);
    free(worker);
}

static shoal_imru_report *make_report(const sh_imru_worker *worker) {
    final_report *report = sh_allocate_zeroed(1, sizeof *report);
    report->shown = worker->report;
    report->model = worker->model;
    report->model_value = worker->model_value;
    report->context = worker->job.context;
    report->free_value = worker->job.model_codec ? worker->job.model_codec->free : NULL;
    if (worker->verdict.status == SHOAL_APPLICATION) {
        report->shown.failed_round = worker->verdict.round;
        report->shown.failed_partition = worker->verdict.partition;
        report->shown.failure = memcpy(report->failure, worker->verdict.words, sizeof report->failure);
    }
    return &report->shown;
}

void shoal_imru_free_report(shoal_imru_report *report) {
    if (!report) return;
    final_report *whole = SH_CONTAINER_OF(report, final_report, shown);
    if (whole->model_value && whole->free_value) whole->free_value(whole->model_value, whole->context);
    sh_imru_buffer_free(&whole->model);
    free(whole);
}

static void run(sh_imru_worker *worker) {
    shoal_status status = worker->fault.status == SHOAL_OK ? start(worker) : SHOAL_OK;
    if (status != SHOAL_OK) (void)sh_imru_note_fault(worker, status);
    status = alternate(worker);
    worker->over = true;
    worker->fault.status = SHOAL_OK;
    if (status != SHOAL_OK) {
        (void)sh_imru_note_fault(worker, status);
        worker->verdict = worker->fault;
    }
    sh_imru_change_group(worker, worker->origin);
    if (sh_imru_show_model(worker) != SHOAL_OK && worker->verdict.status == SHOAL_OK) worker->verdict = worker->fault;
}

shoal_status shoal_imru_run(shoal_group *group, const shoal_imru_job *job, shoal_imru_report **report) {
    if (shoal_size(group) == 0) {
        if (report) *report = sh_allocate_zeroed(1, sizeof(final_report));
        return sh_fail(SHOAL_INVALID, "%s: the group %s", __func__, group ? "has been destroyed" : "is NULL");
    }
    sh_imru_worker *worker = create_worker(group, job);
    sh_imru_guard_begin(&worker->guard);
    run(worker);
    sh_imru_guard_end(&worker->guard);
    shoal_status status = worker->verdict.status;
    if (status == SHOAL_APPLICATION) word_failure(&worker->verdict);
    if (status != SHOAL_OK)
        sh_set_error("%s: %s", __func__, status == SHOAL_APPLICATION ? sh_error_text() : worker->verdict.words);
    shoal_imru_report *made = make_report(worker);
    destroy_worker(worker);
    if (report)
        *report = made;
    else
        shoal_imru_free_report(made);
    return status;
}
