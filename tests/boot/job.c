/* Local ranks and addresses on one host, as ranks that are threads use them. */
#include "boot/job.h"

#include "support/test.h"

#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static void addresses_appear_once_published(void **state) {
    (void)state;
    int descriptor;
    sh_host_table *host_table;
    sh_job jobs[2], again;
    assert_int_equal(sh_host_table_create(2, 1, &descriptor, &host_table), SHOAL_OK);
    for (int rank = 0; rank < 2; rank++) assert_int_equal(sh_job_attach(&jobs[rank], descriptor, rank), SHOAL_OK);
    assert_int_equal(sh_job_attach(&again, descriptor, 1), SHOAL_INVALID);
    assert_contains(sh_error_text(), "rank 1 has joined its job already");
    assert_int_equal(sh_job_attach(&again, descriptor, 2), SHOAL_INVALID);

    char address[SH_ADDRESS_BYTES + 1] = "";
    size_t bytes = 1;
    assert_int_equal(sh_job_look_up(&jobs[0], 1, address, &bytes), SHOAL_OK);
    assert_int_equal(bytes, 0);
    assert_int_equal(sh_job_publish(&jobs[1], address, sizeof address, 0), SHOAL_UNSUPPORTED);
    assert_int_equal(sh_job_publish(&jobs[1], "here", sizeof "here", 0), SHOAL_OK);
    assert_int_equal(sh_job_look_up(&jobs[0], 1, address, &bytes), SHOAL_OK);
    assert_int_equal(bytes, sizeof "here");
    assert_string_equal(address, "here");

    for (int rank = 0; rank < 2; rank++) sh_job_leave(&jobs[rank]);
    assert_int_equal(host_table->entries[1].standing, SH_FINALIZED);
    sh_host_table_unmap(host_table);
    close(descriptor);
}

static void each_job_has_its_own_key(void **state) {
    (void)state;
    sh_job jobs[2];
    for (int i = 0; i < 2; i++) assert_int_equal(sh_job_join(&jobs[i]), SHOAL_OK);
    assert_int_equal(jobs[0].size, 1);
    assert_memory_not_equal(jobs[0].host_table->key, jobs[1].host_table->key, SH_KEY_BYTES);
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

static void a_launcher_of_another_release_is_named(void **state) {
    (void)state;
    int descriptor;
    sh_host_table *host_table;
    assert_int_equal(sh_host_table_create(1, 1, &descriptor, &host_table), SHOAL_OK);
    host_table->release = (sh_release){SH_HOST_TABLE_FORMAT / 256 * 256 + 99, "9.8.7"};
    char place[64];
    snprintf(place, sizeof place, "%d,0,%d,what that release adds", descriptor, getpid());
    setenv(SH_HOST_TABLE_VARIABLE, place, 1);
    assert_int_equal(sh_job_join(&(sh_job){0}), SHOAL_UNSUPPORTED);
    unsetenv(SH_HOST_TABLE_VARIABLE);
    assert_contains(sh_error_text(),
                    "launcher is of Shoal 9.8.7 (job format 99) and this program of Shoal " SHOAL_VERSION);
    sh_host_table_unmap(host_table);
    close(descriptor);
}

static int exit_code_of(pid_t child) {
    int state;
    return waitpid(child, &state, 0) == child && WIFEXITED(state) ? WEXITSTATUS(state) : -1;
}

/* From within a container no number of the host's names a process. */
static void only_a_neighbour_in_the_same_namespace_is_seen_to_vanish(void **state) {
    (void)state;
    enum { SKIPPED = 77 };
    sh_local_process local_rank = {.standing = SH_JOINED, .process = getpid()};
    sh_local_process_note_namespace(&local_rank);
    assert_false(sh_local_process_has_vanished(&local_rank));
    pid_t child = fork();
    if (child == 0) {
        if (unshare(CLONE_NEWPID) != 0) _exit(SKIPPED);
        pid_t contained = fork();
        _exit(contained == 0 ? sh_local_process_has_vanished(&local_rank) : exit_code_of(contained));
    }
    int exit_code = exit_code_of(child);
    local_rank.process = child;
    assert_true(sh_local_process_has_vanished(&local_rank));
    if (exit_code == SKIPPED) skip();
    assert_int_equal(exit_code, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_appear_once_published),
        cmocka_unit_test(each_job_has_its_own_key),
        cmocka_unit_test(one_of_several_tasks_does_not_run_alone),
        cmocka_unit_test(a_launcher_of_another_release_is_named),
        cmocka_unit_test(only_a_neighbour_in_the_same_namespace_is_seen_to_vanish),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
