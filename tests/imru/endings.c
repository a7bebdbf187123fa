/* Jobs that go wrong without a death: errors of the program's functions, cancellation, and jobs that make no sense. */
#include "imru/workers.h"

#include <malloc.h>
#include <stdatomic.h>

/* The function fails in this round on the partitions of the mask, so many times in all. */
typedef struct trouble {
    const char *function;
    uint64_t round, partitions;
    _Atomic int times;
    _Atomic unsigned workers; /* a mask of those that have tried */
    shoal_token *token;       /* to cancel, in place of failing */
} trouble;

static shoal_status make_trouble(mixer *mixer, const char *function, shoal_imru_step *step) {
    trouble *trouble = mixer->context;
    if (strcmp(function, trouble->function) != 0 || step->round != trouble->round ||
        !(trouble->partitions >> step->partition & 1))
        return SHOAL_OK;
    atomic_fetch_or(&trouble->workers, 1u << this_worker);
    if (trouble->times-- <= 0) return SHOAL_OK;
    if (!trouble->token) return shoal_imru_fail(step, "line %zu is bad", step->partition * 100);
    shoal_cancel(trouble->token);
    return step->partition % 2 ? SHOAL_CANCELLED : SHOAL_OK;
}

#define TROUBLED(trouble) \
    { .partitions = 12, .longest = 5, .rounds = 6, .hook = make_trouble, .context = &(trouble) }

static void one_error_is_retried_on_another_worker(void **state) {
    (void)state;
    static const char *const FUNCTIONS[] = {"load", "map", "reduce"};
    for (uint64_t at = 0; at < 3; at++) {
        trouble trouble = {FUNCTIONS[at], at, 1 << 6, .times = 1};
        mixer mixer = TROUBLED(trouble);
        shoal_imru_job job = mixer_job(&mixer);
        expect_reference(3, &job);
        assert_true(trouble.times < 0);
        if (at < 2) assert_int_equal(trouble.workers, 1 << 1 | 1 << 2);
    }
}

/* The leader may be left with nothing of its own, and a lone worker has nobody to pass a partition to. */
static void a_pipelined_job_goes_on_after_an_error(void **state) {
    (void)state;
    for (int workers = 1; workers <= 3; workers++) {
        trouble trouble = {"map", 1, 1 << 0, .times = 1};
        mixer mixer = {MIXER_ARRAY, 3, 20, .rounds = 3, .hook = make_trouble, .context = &trouble};
        shoal_imru_job job = mixer_job(&mixer);
        job.chunk_bytes = 24;
        expect_reference(workers, &job);
        assert_int_equal(mixer.loads, 4);
    }
}

static void a_repeated_error_names_the_lowest_partition(void **state) {
    (void)state;
    for (int workers = 1; workers <= 5; workers++) {
        trouble trouble = {"map", 3, 1 << 5 | 1 << 6 | 1 << 11, .times = 1000};
        mixer mixer = TROUBLED(trouble);
        shoal_imru_job job = mixer_job(&mixer);
        ending ending = run_workers(workers, &job, SHOAL_APPLICATION);
        assert_string_equal(ending.error, "shoal_imru_run: map failed on partition 5 in round 3: line 500 is bad");
        assert_string_equal(ending.report->failure, "line 500 is bad");
        assert_int_equal(ending.report->failed_partition, 5);
        assert_int_equal(ending.report->failed_round, 3);
        assert_int_equal(mixer.loads, mixer.unloads);
        shoal_imru_free_report(ending.report);
    }
}

static void every_function_can_end_the_job(void **state) {
    (void)state;
    trouble troubles[] = {
        {"load", 0, 1 << 9, .times = 2}, {"reduce", 1, 1 << 4, .times = 1000}, {"update", 2, 1, .times = 1}};
    const char *words[] = {"load failed on partition 9 in round 0: line 900", "reduce failed on partition 4 in round 1",
                           "update failed in round 2: line 0"};
    for (int at = 0; at < 3; at++) {
        mixer mixer = TROUBLED(troubles[at]);
        shoal_imru_job job = mixer_job(&mixer);
        expect_failure(3, &job, SHOAL_APPLICATION, words[at]);
    }
}

static void a_token_cancels_the_job_at_all(void **state) {
    (void)state;
    for (unsigned partition = 0; partition < 12; partition += 3) {
        shoal_token token = {0};
        trouble trouble = {"map", 2, 1u << partition, .times = 1, .token = &token};
        mixer mixer = TROUBLED(trouble);
        shoal_imru_job job = mixer_job(&mixer);
        job.token = &token;
        ending ending = run_workers(3, &job, SHOAL_CANCELLED);
        assert_contains(ending.error, "cancelled in round 2");
        assert_int_equal(mixer_digest(&mixer, ending.report), mixer_reference(&mixer, 2));
        shoal_imru_free_report(ending.report);
    }
}

static shoal_status resize_by_partition(shoal_imru_step *step) { return shoal_imru_resize(step, step->partition * 8); }
static shoal_status resize_oddly(shoal_imru_step *step) { return shoal_imru_resize(step, 3); }
static shoal_status resize_hugely(shoal_imru_step *step) { return shoal_imru_resize(step, SIZE_MAX - 1); }
static shoal_status emit_nothing(shoal_imru_step *step) { return shoal_imru_emit(step, NULL, 0); }
static shoal_status do_nothing(shoal_imru_step *step) {
    (void)step;
    return SHOAL_OK;
}
static shoal_status refuse(shoal_imru_step *step) {
    (void)step;
    return SHOAL_PEER_FAILED;
}

static void misuse_in_a_function_is_its_error(void **state) {
    (void)state;
    const struct {
        mixer_form form;
        size_t chunk_bytes;
        shoal_imru_function *map;
        const char *words;
    } cases[] = {{MIXER_ARRAY, 0, resize_by_partition, "arrays of 0 and 8 bytes cannot be combined"},
                 {MIXER_ARRAY, 8, resize_by_partition, "resized an output that is pipelined"},
                 {MIXER_ARRAY, 0, resize_oddly, "3 bytes, but an element has 8"},
                 {MIXER_FREE, 0, resize_hugely, "there is no memory for"},
                 {MIXER_FREE, 0, emit_nothing, "only update has results"},
                 {MIXER_FREE, 0, refuse, "it returned the status"},
                 {MIXER_CODED, 0, resize_oddly, "output is no array"},
                 {MIXER_CODED, 0, do_nothing, "map failed on partition 0 in round 0: it gave NULL"}};
    for (size_t at = 0; at < sizeof cases / sizeof *cases; at++) {
        mixer mixer = {cases[at].form, 2, 4, .rounds = 1};
        shoal_imru_job job = mixer_job(&mixer);
        job.map = cases[at].map;
        job.chunk_bytes = cases[at].chunk_bytes;
        expect_failure(2, &job, SHOAL_APPLICATION, cases[at].words);
    }
}

#define JOB(...) SHOAL_IMRU_JOB(.map = do_nothing, .update = do_nothing, __VA_ARGS__)

static void a_wrong_job_is_refused(void **state) {
    (void)state;
    expect_failure(2, NULL, SHOAL_INVALID, "the job is NULL");
    expect_failure(1, &(shoal_imru_job){.struct_size = 1 << 20}, SHOAL_INVALID,
                   "the struct_size of the job is 1048576");
    expect_failure(1, SHOAL_IMRU_JOB(.map = do_nothing), SHOAL_INVALID, "needs .map and .update");
    expect_failure(1, JOB(.type = SHOAL_INT, .reduce = do_nothing), SHOAL_INVALID, "exactly one of");
    expect_failure(1, JOB(.type = SHOAL_STRUCT(ending)), SHOAL_INVALID, "come with .combine");
    expect_failure(1, JOB(.type = 99), SHOAL_INVALID, "99 is not a type");
    expect_failure(1, JOB(.type = SHOAL_INT, .output_bytes = 6), SHOAL_INVALID, "is 6, but an element has 4");
    expect_failure(1, JOB(.type = SHOAL_INT, .partitions = SIZE_MAX), SHOAL_INVALID, "the most is 1048576");
    expect_failure(1, JOB(.type = SHOAL_INT, .model_bytes = 8), SHOAL_INVALID, ".model is NULL");
    expect_failure(1, JOB(.type = SHOAL_INT, .checkpoint_rounds = 8), SHOAL_INVALID, "need a .checkpoint");
    expect_failure(1, JOB(.output_codec = SHOAL_CODEC(.free = NULL)), SHOAL_INVALID, "needs .encode");
    assert_int_equal(shoal_imru_run(NULL, NULL, NULL), SHOAL_INVALID);
}

static shoal_status run_own_job(shoal_group *world, void *context) {
    (void)context;
    shoal_status status =
        shoal_imru_run(world, JOB(.type = SHOAL_INT, .partitions = (size_t)shoal_rank(world) + 1), NULL);
    return status == SHOAL_MISMATCH && strstr(shoal_error(), "jobs differ") ? SHOAL_OK : SHOAL_APPLICATION;
}

static void jobs_that_differ_are_refused(void **state) {
    (void)state;
    assert_int_equal(shoal_run_threads(3, run_own_job, NULL), SHOAL_OK);
}

static shoal_status stop(shoal_imru_step *step) {
    step->stop = true;
    return SHOAL_OK;
}

static shoal_status run_many_jobs(shoal_group *world, void *bytes) {
    for (int half = 0; half < 2; half++) {
        for (int job = 0; job < 80; job++)
            shoal_check(
                shoal_imru_run(world, SHOAL_IMRU_JOB(.map = do_nothing, .update = stop, .type = SHOAL_INT), NULL));
        shoal_check(shoal_barrier(world, NULL));
        if (shoal_rank(world) == 0) ((size_t *)bytes)[half] = mallinfo2().uordblks;
        shoal_check(shoal_barrier(world, NULL));
    }
    return SHOAL_OK;
}

/* The slack is for the last few groups, which are freed only in the next job. */
static void finished_jobs_leave_nothing(void **state) {
    (void)state;
    size_t bytes[2];
    assert_int_equal(shoal_run_threads(2, run_many_jobs, bytes), SHOAL_OK);
    assert_in_range(bytes[1], 0, bytes[0] + 60000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_error_is_retried_on_another_worker),
        cmocka_unit_test(a_pipelined_job_goes_on_after_an_error),
        cmocka_unit_test(a_repeated_error_names_the_lowest_partition),
        cmocka_unit_test(every_function_can_end_the_job),
        cmocka_unit_test(a_token_cancels_the_job_at_all),
        cmocka_unit_test(misuse_in_a_function_is_its_error),
        cmocka_unit_test(a_wrong_job_is_refused),
        cmocka_unit_test(jobs_that_differ_are_refused),
        cmocka_unit_test(finished_jobs_leave_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
