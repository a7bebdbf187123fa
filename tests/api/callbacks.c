/* The program's functions run without the member's lock: each of these waits for another thread's call on the same
 * member. That call may end the very collective that the function is serving. Needs two members. */
#include "api/rows.h"

#include <pthread.h>
#include <stdatomic.h>

enum { ENCODE, DECODE, FREE, COMBINE, SPLIT, JOIN, COMBINE_ARRAYS, FUNCTIONS };
enum { LENGTH = 4, EVERY_CALL = -1, NO_CALL = -2 };

typedef struct probe {
    shoal_group *world, *group;
    void *(*other_thread)(void *probe);
    int fires_at; /* the number of the call that waits for the other thread */
    atomic_int calls, calls_of[FUNCTIONS], live_values;
} probe;

static void enter(probe *self, int function, int new_values) {
    self->calls_of[function]++;
    self->live_values += new_values;
    if (self->calls++ != self->fires_at && self->fires_at != EVERY_CALL) return;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, self->other_thread, self), 0);
    pthread_join(thread, NULL);
}

static void *encode(const void *value, size_t *size, void *self) {
    enter(self, ENCODE, 0);
    return encode_row(value, size, NULL);
}

static void *decode(const void *bytes, size_t size, void *self) {
    enter(self, DECODE, 1);
    return decode_row(bytes, size, NULL);
}

static void release(void *value, void *self) {
    enter(self, FREE, -1);
    free(value);
}

static void *combine(const void *left, const void *right, void *self) {
    enter(self, COMBINE, 1);
    return compose_rows(left, right, NULL);
}

static void *split(const void *value, size_t index, size_t pieces, void *self) {
    enter(self, SPLIT, 1);
    return split_row(value, index, pieces, NULL);
}

static void *join(const void *const *values, size_t pieces, void *self) {
    enter(self, JOIN, 1);
    return join_rows(values, pieces, NULL);
}

static void combine_arrays(void *left, const void *right, size_t count, void *self) {
    enter(self, COMBINE_ARRAYS, 0);
    compose_arrays(left, right, count, NULL);
}

/* An allreduce of one row, as a coded value or as an array. */
typedef struct reduction {
    shoal_operator *op;
    bool is_coded;
    row *input, *output;
    uint64_t numbers[LENGTH];
} reduction;

static uint64_t number_of(int rank, int at) { return (uint64_t)(2 * rank + 3) << 32 | (uint64_t)(rank + at); }

static shoal_status start(reduction *call, probe *self, bool is_coded, const shoal_options *options) {
    const shoal_codec *codec = SHOAL_CODEC(.encode = encode, .decode = decode, .free = release, .combine = combine,
                                           .split = split, .join = join);
    const shoal_operator_declaration *coded =
        SHOAL_OPERATOR(.kind = SHOAL_ALLREDUCE, .codec = codec, .context = self, .pieces = 2);
    const shoal_operator_declaration *plain =
        SHOAL_OPERATOR(.kind = SHOAL_ALLREDUCE, .type = SHOAL_UINT64, .combine = combine_arrays, .context = self);
    const char *name = is_coded ? "coded" : "plain";
    *call = (reduction){.is_coded = is_coded, .input = row_of(NULL, LENGTH)};
    for (int at = 0; at < LENGTH; at++) call->input->numbers[at] = number_of(shoal_rank(self->group), at);
    if (shoal_find_operator(self->group, name, &call->op) != SHOAL_OK)
        assert_ok(shoal_declare_operator(self->group, name, is_coded ? coded : plain, &call->op));
    return is_coded ? shoal_apply(call->op, &call->input, &call->output, 1, options)
                    : shoal_apply(call->op, call->input->numbers, call->numbers, LENGTH, options);
}

/* A success has the right result, and a failure leaves no value behind. */
static void finish(reduction *call, probe *self, shoal_status status) {
    for (int at = 0; status == SHOAL_OK && at < LENGTH; at++) {
        uint64_t expected = number_of(0, at);
        for (int rank = 1; rank < shoal_size(self->group); rank++) expected = compose(expected, number_of(rank, at));
        assert_int_equal((call->is_coded ? call->output->numbers : call->numbers)[at], expected);
    }
    if (status != SHOAL_OK) assert_null(call->output);
    assert_int_equal(atomic_exchange(&self->live_values, 0), call->output != NULL);
    free(call->input);
    free(call->output);
}

static void reduce(probe *self, bool is_coded) {
    reduction call;
    assert_ok(start(&call, self, is_coded, NULL));
    finish(&call, self, SHOAL_OK);
}

static void signal_member(shoal_group *group, int rank) { assert_ok(shoal_send(group, rank, "go", NULL, 0, NULL)); }
static void await_member(shoal_group *group, int rank) {
    assert_ok(shoal_receive(group, rank, "go", NULL, 0, NULL, NULL));
}

static void *send_to_self(void *context) {
    shoal_group *group = ((probe *)context)->group;
    signal_member(group, shoal_rank(group));
    await_member(group, shoal_rank(group));
    return NULL;
}

static void every_function_may_wait_for_another_thread(shoal_group *group) {
    probe self = {.group = group, .other_thread = send_to_self, .fires_at = EVERY_CALL};
    shoal_allow_threads(group);
    reduce(&self, true);
    reduce(&self, false);
    for (int function = 0; function < FUNCTIONS; function++) {
        int calls = self.calls_of[function];
        assert_ok(shoal_allreduce(group, &calls, &calls, 1, SHOAL_INT, SHOAL_SUM, NULL));
        assert_true(calls > 0);
    }
}

/* Runs a scene once for each call of a function that rank 0 makes in a reduction, in a new group each time. */
static void at_every_call(shoal_group *world, void *(*other_thread)(void *), void (*scene)(probe *, bool is_coded)) {
    for (int is_coded = 0; is_coded < 2; is_coded++) {
        for (int number = 0, calls = 1; number < calls; number++) {
            probe self = {.world = world, .other_thread = other_thread, .fires_at = NO_CALL};
            assert_ok(shoal_declare_group(world, "scene", SHOAL_GROUP(.members = NULL), &self.group));
            reduce(&self, is_coded);
            calls = atomic_exchange(&self.calls, 0);
            assert_ok(shoal_barrier(world, NULL));
            assert_ok(shoal_broadcast(world, &calls, 1, SHOAL_INT, 0, NULL));
            assert_true(calls > 0);
            if (shoal_rank(world) == 0) self.fires_at = number;
            scene(&self, is_coded);
            assert_ok(shoal_destroy_group(self.group));
        }
    }
}

static void *revoke_group(void *context) {
    assert_ok(shoal_revoke(((probe *)context)->group));
    return NULL;
}

static void be_revoked(probe *self, bool is_coded) {
    reduction call;
    shoal_status status = start(&call, self, is_coded, NULL);
    if (status != SHOAL_OK || shoal_rank(self->group) == 0) assert_status(status, SHOAL_REVOKED);
    finish(&call, self, status);
}

static void another_thread_may_revoke_meanwhile(shoal_group *world) { at_every_call(world, revoke_group, be_revoked); }

/* The answer comes after the news that rank 1 has given up, so this thread takes both in. */
static void *have_it_cancelled(void *context) {
    signal_member(((probe *)context)->world, 1);
    await_member(((probe *)context)->world, 1);
    return NULL;
}

static void be_cancelled(probe *self, bool is_coded) {
    bool cancels = shoal_rank(self->group) == 1;
    shoal_set *set;
    reduction call;
    assert_ok(shoal_create_set(self->group, &set));
    assert_ok(start(&call, self, is_coded, SHOAL_WITH(.set = set)));
    if (cancels) await_member(self->world, 0);
    shoal_status status = cancels ? SHOAL_CANCELLED : shoal_wait_all(set, NULL, NULL);
    assert_ok(shoal_destroy_set(set));
    if (cancels) signal_member(self->world, 0);
    if (call.output) status = SHOAL_OK; /* it had ended before the set was destroyed */
    if (status != SHOAL_OK) assert_status(status, SHOAL_CANCELLED);
    finish(&call, self, status);
    assert_ok(shoal_barrier(self->group, NULL));
    reduce(self, is_coded);
}

static void another_member_may_give_up_meanwhile(shoal_group *world) {
    at_every_call(world, have_it_cancelled, be_cancelled);
}

int main(int argc, char **argv) {
    const member_test tests[] = {MEMBER_TEST(every_function_may_wait_for_another_thread),
                                 MEMBER_TEST(another_thread_may_revoke_meanwhile),
                                 MEMBER_TEST(another_member_may_give_up_meanwhile)};
    return run_member_suite(argc, argv, tests, sizeof tests / sizeof *tests);
}
