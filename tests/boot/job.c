/* Seats and addresses on one host, as ranks that are threads use them. */
#include "boot/job.h"

#include "support/test.h"

#include <unistd.h>

static void addresses_appear_once_published(void **state) {
    (void)state;
    int descriptor;
    sh_roster *roster;
    sh_job jobs[2], again;
    assert_int_equal(sh_roster_create(2, 1, &descriptor, &roster), SHOAL_OK);
    for (int rank = 0; rank < 2; rank++) assert_int_equal(sh_job_take_seat(&jobs[rank], descriptor, rank), SHOAL_OK);
    assert_int_equal(sh_job_take_seat(&again, descriptor, 1), SHOAL_INVALID);
    assert_contains(sh_error_text(), "rank 1 has joined its job already");
    assert_int_equal(sh_job_take_seat(&again, descriptor, 2), SHOAL_INVALID);

    char address[SH_ADDRESS_BYTES + 1] = "";
    size_t bytes = 1;
    assert_int_equal(sh_job_look_up(&jobs[0], 1, address, &bytes), SHOAL_OK);
    assert_int_equal(bytes, 0);
    assert_int_equal(sh_job_publish(&jobs[1], address, sizeof address), SHOAL_UNSUPPORTED);
    assert_int_equal(sh_job_publish(&jobs[1], "here", sizeof "here"), SHOAL_OK);
    assert_int_equal(sh_job_look_up(&jobs[0], 1, address, &bytes), SHOAL_OK);
    assert_int_equal(bytes, sizeof "here");
    assert_string_equal(address, "here");

    for (int rank = 0; rank < 2; rank++) sh_job_leave(&jobs[rank]);
    assert_int_equal(roster->seats[1].standing, SH_FINALIZED);
    sh_roster_unmap(roster);
    close(descriptor);
}

static void each_job_has_its_own_key(void **state) {
    (void)state;
    sh_job jobs[2];
    for (int i = 0; i < 2; i++) assert_int_equal(sh_job_join(&jobs[i]), SHOAL_OK);
    assert_int_equal(jobs[0].size, 1);
    assert_memory_not_equal(jobs[0].roster->key, jobs[1].roster->key, SH_KEY_BYTES);
    for (int i = 0; i < 2; i++) sh_job_leave(&jobs[i]);
}

static void one_of_several_tasks_does_not_run_alone(void **state) {
    (void)state;
    sh_job job;
    setenv("SLURM_STEP_NUM_TASKS", "4", 1);
    assert_int_equal(sh_job_join(&job), SHOAL_UNSUPPORTED);
    assert_contains(sh_error_text(), "one of 4 tasks");
    assert_contains(sh_error_text(), "--mpi=pmi2");
    unsetenv("SLURM_STEP_NUM_TASKS");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_appear_once_published),
        cmocka_unit_test(each_job_has_its_own_key),
        cmocka_unit_test(one_of_several_tasks_does_not_run_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
