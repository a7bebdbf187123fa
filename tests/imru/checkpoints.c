/* Saving and resuming, and the checkpoints that are refused. */
#include "imru/workers.h"

#include <endian.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

static char folder[] = "/tmp/shoal-imru-XXXXXX";
static const char PATH[] = "job.checkpoint";

static int enter_folder(void **state) {
    (void)state;
    return mkdtemp(folder) ? chdir(folder) : -1;
}
static int leave_folder(void **state) {
    (void)state;
    return rmdir(folder);
} /* which fails if a draft is left */
static int remove_checkpoint(void **state) {
    (void)state;
    return unlink(PATH);
}

#define MIXER(form) \
    { form, 9, 3, .rounds = 8 }

/* Leaves a checkpoint of round 6, and returns a job that resumes from it. */
static shoal_imru_job save(mixer *mixer) {
    shoal_imru_job job = mixer_job(mixer), saving = job;
    saving.checkpoint = job.resume = PATH;
    saving.checkpoint_rounds = 3;
    unlink(PATH);
    expect_reference(3, &saving);
    return job;
}

static void expect_resumption(int workers, const shoal_imru_job *job, uint64_t round) {
    shoal_imru_report *report = run_workers(workers, job, SHOAL_OK).report;
    assert_int_equal(report->first_round, round);
    assert_int_equal(mixer_digest(job->context, report), mixer_reference(job->context, 8));
    shoal_imru_free_report(report);
}

static void any_number_of_workers_resumes_with_the_same_bits(void **state) {
    (void)state;
    for (mixer_form form = MIXER_FREE; form <= MIXER_CODED; form++) {
        mixer mixer = MIXER(form);
        shoal_imru_job job = save(&mixer);
        for (int workers = 1; workers <= 4; workers += 3) expect_resumption(workers, &job, 6);
    }
}

static void checkpoints_also_come_by_the_clock(void **state) {
    (void)state;
    mixer mixer = MIXER(MIXER_FREE);
    shoal_imru_job job = mixer_job(&mixer);
    job.checkpoint = PATH;
    job.checkpoint_seconds = 1000;
    expect_reference(2, &job);
    assert_int_equal(access(PATH, F_OK), -1);
    job.checkpoint_seconds = 1e-9;
    expect_reference(2, &job);
    job.resume = PATH;
    expect_resumption(3, &job, 7);
}

static void a_link_and_the_permissions_are_kept(void **state) {
    (void)state;
    struct stat link, file;
    mixer mixer = MIXER(MIXER_FREE);
    shoal_imru_job job = save(&mixer);
    assert_int_equal(chmod(PATH, 0604) | symlink(PATH, "link"), 0);
    job.checkpoint = "link";
    job.checkpoint_rounds = 1;
    expect_resumption(2, &job, 6);
    assert_int_equal(lstat("link", &link) | stat(PATH, &file) | unlink("link"), 0);
    assert_true(S_ISLNK(link.st_mode) && (file.st_mode & ACCESSPERMS) == 0604);
    job.checkpoint = NULL;
    job.checkpoint_rounds = 0;
    expect_resumption(2, &job, 7);
}

static void another_job_is_refused_and_changes_nothing(void **state) {
    (void)state;
    mixer mixer = MIXER(MIXER_FREE), other_data = MIXER(MIXER_FREE);
    shoal_imru_job job = save(&mixer), other;
    job.checkpoint = PATH;
    other = job, other.options = "k=2";
    expect_failure(2, &other, SHOAL_INVALID, "job.checkpoint is from other options: \"mixer\", not \"k=2\"");
    other = job, other.partitions = 10;
    expect_failure(2, &other, SHOAL_INVALID, "of 9 partitions, not 10");
    other = job, other.model = &(uint64_t){8};
    expect_failure(2, &other, SHOAL_INVALID, "started with another model");
    other = job, other.context = &other_data, other_data.data = 1;
    expect_failure(2, &other, SHOAL_INVALID, "job.checkpoint is from other data");
    expect_resumption(2, &job, 6);
}

static void another_jobs_checkpoint_is_not_overwritten(void **state) {
    (void)state;
    mixer mixer = MIXER(MIXER_FREE), other_data = MIXER(MIXER_FREE);
    shoal_imru_job job = save(&mixer), others[5];
    for (size_t at = 0; at < 5; at++) {
        others[at] = mixer_job(&mixer);
        others[at].checkpoint = PATH;
        others[at].checkpoint_rounds = 1;
    }
    other_data.data = 1;
    others[0].options = "k=2";
    others[1].partitions = 10;
    others[2].model = &(uint64_t){8};
    others[3].context = others[4].context = &other_data;
    for (size_t at = 0; at < 4; at++) expect_failure(2, &others[at], SHOAL_INVALID, "so it will not be overwritten");

    /* One that is cancelled before it has loaded cannot tell whose checkpoint it is. */
    shoal_token token = {0};
    shoal_cancel(&token);
    others[4].token = &token;
    expect_failure(2, &others[4], SHOAL_CANCELLED, "round 0");
    expect_resumption(2, &job, 6);
}

static uint64_t saved_round(void) {
    uint64_t fields[3] = {0};
    FILE *file = fopen(PATH, "r");
    if (file && fread(fields, sizeof fields, 1, file) != 1) abort();
    if (file) fclose(file);
    return le64toh(fields[2]);
}

static void check_saved_round(const shoal_imru_report *report, void *context) {
    (void)context;
    static _Thread_local uint64_t seen;
    uint64_t round = saved_round();
    if (round < seen || (round < report->rounds && report->rounds < 40)) abort();
    seen = round;
}

static void *run_side(void *ending) {
    mixer mixer = {MIXER_FREE, 9, 3, .rounds = 40};
    shoal_imru_job job = mixer_job(&mixer);
    job.checkpoint = PATH;
    job.checkpoint_rounds = 1;
    job.progress = check_saved_round;
    *(struct ending *)ending = run_workers(1, &job, SHOAL_OK);
    return NULL;
}

/* As the leaders of the sides of a split network do. The last job starts when the others have ended. */
static void writers_of_one_file_never_turn_it_back(void **state) {
    (void)state;
    enum { SIDES = 3 };
    pthread_t threads[SIDES];
    ending endings[SIDES];
    for (size_t at = 0; at < SIDES; at++) pthread_create(&threads[at], NULL, run_side, &endings[at]);
    for (size_t at = 0; at < SIDES; at++) pthread_join(threads[at], NULL);
    mixer mixer = {MIXER_FREE, 9, 3, .rounds = 40};
    shoal_imru_job job = mixer_job(&mixer);
    job.checkpoint = PATH;
    job.checkpoint_rounds = 10;
    expect_reference(2, &job);
    assert_int_equal(saved_round(), 39);
    for (size_t at = 0; at < SIDES; at++) shoal_imru_free_report(endings[at].report);
}

static void write_file(const char *data, size_t bytes) {
    FILE *file = fopen(PATH, "w");
    assert_int_equal(fwrite(data, 1, bytes, file), bytes);
    fclose(file);
}

static void damage_anywhere_is_refused(void **state) {
    (void)state;
    mixer mixer = MIXER(MIXER_FREE);
    shoal_imru_job job = save(&mixer);
    char good[256] = {0};
    FILE *file = fopen(PATH, "r");
    size_t bytes = fread(good, 1, sizeof good, file);
    fclose(file);
    assert_in_range(bytes, 64 + 5 + 8 + 8, sizeof good - 1);
    for (size_t at = 0; at < bytes; at++) {
        const char *words = at < 8 ? "is not a checkpoint" : "is damaged";
        good[at] ^= 0x40;
        write_file(good, bytes);
        expect_failure(1, &job, SHOAL_INVALID, words);
        good[at] ^= 0x40;
        write_file(good, at);
        expect_failure(1, &job, SHOAL_INVALID, words);
    }
    write_file(good, bytes + 1);
    expect_failure(2, &job, SHOAL_INVALID, "is damaged");
}

static void a_damaged_checkpoint_is_replaced(void **state) {
    (void)state;
    mixer mixer = MIXER(MIXER_FREE);
    shoal_imru_job job = save(&mixer), saving = mixer_job(&mixer);
    saving.checkpoint = PATH;
    saving.checkpoint_rounds = 5;
    FILE *file = fopen(PATH, "r+");
    assert_true(fseek(file, 16, SEEK_SET) == 0 && fputc(99, file) == 99 && fclose(file) == 0); /* the round */
    expect_reference(2, &saving);
    expect_resumption(2, &job, 5);
    assert_int_equal(truncate(PATH, 70), 0);
    expect_reference(2, &saving);
    expect_resumption(2, &job, 5);
}

static void a_wrong_path_is_refused_before_any_work(void **state) {
    (void)state;
    mixer mixer = MIXER(MIXER_FREE);
    shoal_imru_job job = mixer_job(&mixer);
    job.checkpoint = "nowhere/job";
    expect_failure(2, &job, SHOAL_SYSTEM, "cannot write the checkpoint nowhere/job: No such file");
    job.checkpoint = ".";
    expect_failure(2, &job, SHOAL_INVALID, "will not be overwritten");
    job.checkpoint = PATH;
    write_file("1,2\n", 4);
    expect_failure(2, &job, SHOAL_INVALID, "will not be overwritten");
    job.resume = "missing";
    expect_failure(2, &job, SHOAL_SYSTEM, "cannot read the checkpoint missing: No such file");
    assert_int_equal(mixer.loads, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(any_number_of_workers_resumes_with_the_same_bits, remove_checkpoint),
        cmocka_unit_test_teardown(checkpoints_also_come_by_the_clock, remove_checkpoint),
        cmocka_unit_test_teardown(a_link_and_the_permissions_are_kept, remove_checkpoint),
        cmocka_unit_test_teardown(another_job_is_refused_and_changes_nothing, remove_checkpoint),
        cmocka_unit_test_teardown(another_jobs_checkpoint_is_not_overwritten, remove_checkpoint),
        cmocka_unit_test_teardown(writers_of_one_file_never_turn_it_back, remove_checkpoint),
        cmocka_unit_test_teardown(a_damaged_checkpoint_is_replaced, remove_checkpoint),
        cmocka_unit_test_teardown(damage_anywhere_is_refused, remove_checkpoint),
        cmocka_unit_test_teardown(a_wrong_path_is_refused_before_any_work, remove_checkpoint),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
