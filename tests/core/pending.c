/* Many collectives that are under way at once: they cost a waiting rank nothing, none is forgotten, and a deadlock
 * among them is found. */
#include "base/memory.h"
#include "core/job.h"

enum { MANY = 10000, NUMBERS = 16 };

/* Too long for a slot to hold. */
typedef struct call {
    sh_operation operation;
    int64_t numbers[NUMBERS];
} call;

static void start(call *call, sh_group *group, sh_kind kind, int64_t number) {
    for (int at = 0; at < NUMBERS; at++) call->numbers[at] = number;
    call->operation.arguments =
        (sh_arguments){.shape = {.kind = kind, .bytes = sizeof call->numbers, .in_place = kind == SH_ALLREDUCE},
                       .output.view = sh_view_of_bytes(call->numbers, sizeof call->numbers),
                       .reducer = kind == SH_ALLREDUCE ? sh_reducer_find(SH_OPERATOR_SUM, SH_ELEMENT_INT64) : NULL};
    sh_operation_start(&call->operation, group, (sh_site){0});
}

static void finish_with(call *call, int64_t expected) {
    assert_ok(finish(&call->operation.request));
    assert_int_equal(call->numbers[NUMBERS - 1], expected);
}

static sh_group **make_groups(int count) {
    sh_group **groups = sh_allocate_zeroed((size_t)count + 1, sizeof(sh_group *));
    for (int at = 0; at < count; at++) groups[at] = fresh_group();
    return groups;
}

static void release_groups(sh_group **groups) {
    for (sh_group **group = groups; *group; group++) sh_group_release(*group);
    free(groups);
}

/* Returns the share of its time for which it had the processor. */
static double wait_in_vain(sh_request *request, uint64_t for_ns) {
    uint64_t began_ns = sh_now_ns(), used_ns = processor_ns();
    sh_caller caller = {.name = "the test", .deadline_ns = began_ns + for_ns};
    assert_int_equal(sh_wait_all(self, &caller, &request, 1), SHOAL_TIMED_OUT);
    return (double)(processor_ns() - used_ns) / (double)(sh_now_ns() - began_ns);
}

/* Half are in as many groups, and half in one. Rank 0 starts its own only once the others have waited. */
static void leave_a_waiting_rank_idle(void **state) {
    (void)state;
    sh_group **groups = make_groups(MANY);
    call *calls = sh_allocate_zeroed(2 * MANY, sizeof *calls);
    for (int peer = 1; me == 0 && peer < ranks; peer++) receive_number(world, peer, 0);
    for (int at = 0; at < 2 * MANY; at++) start(&calls[at], groups[at < MANY ? at : 0], SH_ALLREDUCE, at);
    /* The first waits still have messages to move. A rank that polled would never have an idle one. */
    for (int tries = 0;
         me != 0 && wait_in_vain(&calls[0].operation.request, SH_SECOND_NS / 2) > (SH_SANITIZED ? 0.2 : 0.04);)
        assert_in_range(++tries, 0, 20);
    if (me != 0) send_number(world, 0, 0, 0);
    for (int at = 2 * MANY - 1; at >= 0; at--) finish_with(&calls[at], (int64_t)at * ranks);
    release_groups(groups);
    free(calls);
}

/* Rank 0 lacks room for a broadcast, and the others make some. Before it has looked, its calls in other groups read
 * that group's state in search of memory, and then crowd it out of those that are polled. */
static void go_on_with_room_that_was_made_meanwhile(void **state) {
    (void)state;
    enum { AHEAD = SH_SHARED_BUFFER_ROUNDS + 1, HOLDERS = 40, POLLED = 8 };
    static call ahead[AHEAD], others[HOLDERS + POLLED];
    if (!sh_rank_shares_memory(self)) return;
    sh_group *full = fresh_group(), **groups = make_groups(HOLDERS + POLLED);
    barrier(full);
    for (sh_group **group = groups; *group; group++) barrier(*group);
    if (me != 0) await_signal();
    for (int at = 0; at < AHEAD; at++) start(&ahead[at], full, SH_BROADCAST, me == 0 ? at : -1);
    for (int peer = 1; peer < ranks; peer++) {
        if (me == 0) signal_rank(peer), await_signal();
        if (me == peer) signal_rank(0);
    }
    if (me != 0) assert_ok(finish(&ahead[AHEAD - 1].operation.request));
    for (int at = 0; at < HOLDERS + POLLED; at++)
        start(&others[at], groups[at], at < HOLDERS ? SH_BROADCAST : SH_ALLREDUCE, 0);
    for (int at = 0; at < AHEAD; at++) finish_with(&ahead[at], at);
    for (int at = 0; at < HOLDERS + POLLED; at++) finish_with(&others[at], 0);
    release_groups(groups);
    sh_group_release(full);
}

/* Each rank begins the collectives of its own share of the groups, and waits for them all. Only a verdict ends that. */
static void may_be_a_deadlock(void **state) {
    (void)state;
    sh_group **groups = make_groups(MANY);
    call *calls = sh_allocate_zeroed(MANY, sizeof *calls);
    sh_request **requests = sh_allocate_zeroed(MANY, sizeof(sh_request *));
    for (int at = me; at < MANY; at += ranks) {
        start(&calls[at], groups[at], SH_ALLREDUCE, at);
        requests[at] = &calls[at].operation.request;
    }
    /* Two ranks are a deadlock already, so a third may not be told, and then ends its wait once they go on. */
    shoal_status status = sh_wait_all(self, &CALLER, requests, MANY);
    if (status != SHOAL_OK) {
        assert_int_equal(status, SHOAL_DEADLOCK);
        assert_contains(sh_error_text(), "allreduce");
    }
    for (int at = 0; at < MANY; at++)
        if (!requests[at]) start(&calls[at], groups[at], SH_ALLREDUCE, at);
    for (int at = 0; at < MANY; at++) finish_with(&calls[at], (int64_t)at * ranks);
    release_groups(groups);
    free(requests);
    free(calls);
}

/* Rank 0 is a root that runs ahead until it must wait for rank 1, which waits for a message from it instead. */
static void may_deadlock_a_root_that_is_far_ahead(void **state) {
    (void)state;
    enum { GROUPS = 100 };
    if (!sh_rank_shares_memory(self)) return;
    sh_group **groups = make_groups(GROUPS);
    int verdicts = me == 1;
    if (me == 1) assert_int_equal(sh_receive(world, &CALLER, 0, 0, &(sh_view){0}, NULL), SHOAL_DEADLOCK);
    for (int at = 0; at < GROUPS; at++) {
        call broadcast;
        start(&broadcast, groups[at], SH_BROADCAST, me == 0 ? at : -1);
        while (sh_wait_all(self, &CALLER, &(sh_request *){&broadcast.operation.request}, 1) == SHOAL_DEADLOCK)
            verdicts++;
        finish_with(&broadcast, at);
        sh_group_release(groups[at]);
    }
    assert_true(verdicts > 0 || me > 1);
    free(groups);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(go_on_with_room_that_was_made_meanwhile),
                                       cmocka_unit_test(leave_a_waiting_rank_idle), cmocka_unit_test(may_be_a_deadlock),
                                       cmocka_unit_test(may_deadlock_a_root_that_is_far_ahead)};
    return cmocka_run_group_tests(tests, job_join, job_leave);
}
