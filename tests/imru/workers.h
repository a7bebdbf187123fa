/* Runs a job on threads, and checks that all its workers end alike. */
#ifndef SH_TESTS_IMRU_WORKERS_H
#define SH_TESTS_IMRU_WORKERS_H

#include "imru/mixer.h"
#include "support/test.h"

#include <stdio.h>

enum { MOST_WORKERS = 8 };

typedef struct ending {
    shoal_status status;
    shoal_imru_report *report;
    char error[1024];
} ending;

typedef struct threaded_job {
    const shoal_imru_job *job;
    ending endings[MOST_WORKERS];
} threaded_job;

static _Thread_local int this_worker;

static inline shoal_status run_worker(shoal_group *world, void *context) {
    threaded_job *run = context;
    ending *mine = &run->endings[this_worker = shoal_rank(world)];
    mine->status = shoal_imru_run(world, run->job, &mine->report);
    if (mine->status != SHOAL_OK) snprintf(mine->error, sizeof mine->error, "%s", shoal_error());
    return shoal_barrier(world, NULL); /* the caller's group is unharmed, however the job ended */
}

/* Returns the last worker's ending, whose report the caller frees. */
static inline ending run_workers(int workers, const shoal_imru_job *job, shoal_status expected) {
    threaded_job run = {.job = job};
    if (shoal_run_threads(workers, run_worker, &run) != SHOAL_OK) fail_msg("%s", shoal_error());
    ending last = run.endings[workers - 1];
    for (int rank = 0; rank < workers; rank++) {
        const ending *other = &run.endings[rank];
        if (other->status != expected) fail_msg("worker %d has status %d: %s", rank, other->status, other->error);
        assert_string_equal(other->error, last.error);
        assert_int_equal(other->report->leader, rank == 0);
        assert_int_equal(other->report->rounds, last.report->rounds);
        assert_int_equal(other->report->model_bytes, last.report->model_bytes);
        assert_memory_equal(other->report->model, last.report->model, last.report->model_bytes);
        if (rank < workers - 1) shoal_imru_free_report(other->report);
    }
    return last;
}

static inline void expect_reference(int workers, const shoal_imru_job *job) {
    const mixer *mixer = job->context;
    shoal_imru_report *report = run_workers(workers, job, SHOAL_OK).report;
    assert_int_equal(report->rounds, mixer->rounds);
    assert_int_equal(mixer_digest(mixer, report), mixer_reference(mixer, mixer->rounds));
    assert_int_equal(mixer->loads, mixer->unloads);
    shoal_imru_free_report(report);
}

static inline void expect_failure(int workers, const shoal_imru_job *job, shoal_status status, const char *words) {
    ending ending = run_workers(workers, job, status);
    assert_contains(ending.error, words);
    shoal_imru_free_report(ending.report);
}

#endif
