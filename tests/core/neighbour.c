/* A rank's use of the machine: memory under a flood, and its processor and time slice while it waits. */
#include "base/memory.h"
#include "core/job.h"
#include "p2p/internal.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { FLOOD = 1, LATER = 2, MESSAGE_BYTES = 1024 };

/* A sanitizer's own memory would drown the figure, so under one the flood only has to pass the budget. */
#ifdef __SANITIZE_ADDRESS__
enum { MOST_MESSAGES = 60000, MEASURES_MEMORY = 0 };
#else
enum { MOST_MESSAGES = 1000000, MEASURES_MEMORY = 1 };
#endif

/* A network takes far longer over each, and this many would still pass the bound if all were kept. */
static int flood_length(void) { return sh_rank_has_network(self) && MEASURES_MEMORY ? 200000 : MOST_MESSAGES; }

static void assert_memory_is_bounded(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    if (MEASURES_MEMORY) assert_in_range(usage.ru_maxrss, 1, 128 * 1024);
}

static void slows_a_blocking_flood_while_the_receiver_polls_for_something_else(void **state) {
    (void)state;
    int64_t message[MESSAGE_BYTES / sizeof(int64_t)] = {0};
    sh_view view = sh_view_of_bytes(message, sizeof message);
    sh_envelope envelope;
    const sh_match_queue *queue = &self->p2p->unexpected;
    /* The sender is waiting once the newest message is a rendezvous. */
    while (me == 1 &&
           !(queue->oldest && queue->entries[queue->entries[queue->oldest].by_age.previous].arrival.handle)) {
        sh_poll(self);
        assert_false(sh_probe_now(world, 0, LATER, &envelope, NULL));
    }
    for (int64_t index = 0; index < flood_length(); index++) {
        message[0] = me == 0 ? index : -1;
        if (me == 0) assert_ok(sh_send(world, &CALLER, 1, FLOOD, &view, SH_SEND_STANDARD));
        if (me == 1) assert_ok(sh_receive(world, &CALLER, 0, FLOOD, &view, NULL));
        assert_int_equal(message[0], index);
    }
    if (me == 0) send_number(world, 1, LATER, 1);
    if (me == 1) assert_int_equal(receive_number(world, 0, LATER), 1);
    assert_memory_is_bounded();
}

static void delivers_a_later_message_from_behind_a_flood_of_started_sends(void **state) {
    (void)state;
    /* Message k is the kilobyte that starts at number k. */
    size_t count = me == 0 ? (size_t)flood_length() : 0;
    int64_t *numbers = sh_allocate_zeroed(count + MESSAGE_BYTES, sizeof *numbers);
    sh_transfer *sends = sh_allocate(count * sizeof *sends);
    for (size_t index = 0; index < count; index++) numbers[index] = (int64_t)index;
    for (size_t index = 0; index < count; index++)
        sh_send_start(&sends[index], world, 1, FLOOD, &(sh_view){(char *)&numbers[index], NULL, MESSAGE_BYTES},
                      SH_SEND_STANDARD);
    if (me == 0) send_number(world, 1, LATER, 2);
    for (size_t index = 0; index < count; index++) assert_ok(finish(&sends[index].request));
    if (me == 1) {
        assert_int_equal(receive_number(world, 0, LATER), 2);
        enum { WINDOW = 200 };
        static int64_t messages[WINDOW][MESSAGE_BYTES / sizeof(int64_t)];
        static sh_transfer receives[WINDOW];
        for (int first = 0; first < flood_length(); first += WINDOW) {
            for (int at = 0; at < WINDOW; at++)
                sh_receive_start(&receives[at], world, 0, FLOOD, &(sh_view){(char *)messages[at], NULL, MESSAGE_BYTES});
            for (int at = 0; at < WINDOW; at++) {
                assert_ok(finish(&receives[at].request));
                assert_int_equal(messages[at][0], first + at);
            }
        }
        assert_memory_is_bounded();
    }
    free(sends);
    free(numbers);
}

static void sleeps_through_a_long_wait(void **state) {
    (void)state;
    barrier(world);
    uint64_t began_ns = sh_now_ns(), used_ns = processor_ns();
    if (me == 0) nanosleep(&(struct timespec){.tv_sec = 3}, NULL);
    barrier(world);
    /* A sanitizer makes each look for work several times as dear. */
    assert_in_range(processor_ns() - used_ns, 0, (sh_now_ns() - began_ns) / (SH_SANITIZED ? 10 : 50));
}

/* A wait may shorten it, or lengthen it a little, where ranks share a core with each other or with a stranger. */
static void gives_a_thread_its_time_slice_back(void **state) {
    (void)state;
    cpu_set_t usual_cpus, one_cpu = {0};
    assert_int_equal(sched_getaffinity(0, sizeof usual_cpus, &usual_cpus), 0);
    if (me == 0) send_number(world, 1, 0, sched_getcpu());
    CPU_SET((size_t)(me == 0 ? sched_getcpu() : receive_number(world, 0, 0)), &one_cpu);
    assert_int_equal(sched_setaffinity(0, sizeof one_cpu, &one_cpu), 0);
    pid_t stranger = fork();
    assert_true(stranger >= 0);
    if (stranger == 0)
        for (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);;) sh_cpu_relax();
    uint64_t usual_ns = sh_time_slice_ns();
    for (int trial = 0; trial < 100; trial++) {
        barrier(world);
        assert_int_equal(sh_time_slice_ns(), usual_ns);
        sh_request never = {.kind = SH_REQUEST_OTHER};
        sh_caller hasty = {.name = "the test", .deadline_ns = sh_now_ns() + SH_MILLISECOND_NS};
        assert_int_equal(sh_wait_and_finish(self, &hasty, &never), SHOAL_TIMED_OUT);
        assert_int_equal(sh_time_slice_ns(), usual_ns);
    }
    kill(stranger, SIGKILL);
    waitpid(stranger, NULL, 0);
    assert_int_equal(sched_setaffinity(0, sizeof usual_cpus, &usual_cpus), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_a_thread_its_time_slice_back), cmocka_unit_test(sleeps_through_a_long_wait),
        cmocka_unit_test(slows_a_blocking_flood_while_the_receiver_polls_for_something_else),
        cmocka_unit_test(delivers_a_later_message_from_behind_a_flood_of_started_sends)};
    return cmocka_run_group_tests(tests, job_join, job_leave);
}
