/* Tokens and deadlines: what the caller, and the other members, see; and that all stay in step. Needs two members. */
#include "api/rows.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

static const shoal_token CANCELLED = {.cancelled_ = true};

static bool is_last(const shoal_group *group) { return shoal_rank(group) == shoal_size(group) - 1; }

static void assert_usable(shoal_group *group) {
    int one = 1, sum;
    assert_ok(shoal_allreduce(group, &one, &sum, 1, SHOAL_INT, SHOAL_SUM, NULL));
    assert_int_equal(sum, shoal_size(group));
}

static void the_others_see_who_cancelled(shoal_group *group) {
    for (int round = 0; round < 3 * shoal_size(group); round++) {
        int canceller = round % shoal_size(group), one = 1, sum;
        char words[64];
        snprintf(words, sizeof words, "rank %d (task%d) gave it up", canceller, canceller);
        if (shoal_rank(group) == canceller)
            assert_refused(shoal_allreduce(group, &one, &sum, 1, SHOAL_INT, SHOAL_SUM, SHOAL_WITH(.token = &CANCELLED)),
                           SHOAL_CANCELLED, "cancelled");
        else
            assert_refused(shoal_allreduce(group, &one, &sum, 1, SHOAL_INT, SHOAL_SUM, NULL), SHOAL_CANCELLED, words);
        for (int again = 0; again < (round == 1 ? 50 : 1); again++) assert_usable(group);
    }
}

static void wait_for_go(shoal_group *group, int from) {
    assert_ok(shoal_receive(group, from, "go", NULL, 0, NULL, NULL));
}

static void let_others_go(shoal_group *group) {
    for (int peer = 0; peer < shoal_size(group); peer++)
        if (peer != shoal_rank(group)) assert_ok(shoal_send(group, peer, "go", NULL, 0, NULL));
}

/* The root finishes one broadcast and cancels the next before the others have made either. */
static void latecomers_lose_only_the_cancelled_call(shoal_group *group) {
    int values[3] = {0};
    if (shoal_rank(group) == 0) {
        values[0] = 10, values[1] = 11, values[2] = 12;
        assert_ok(shoal_broadcast(group, &values[0], 1, SHOAL_INT, 0, NULL));
        assert_status(shoal_broadcast(group, &values[1], 1, SHOAL_INT, 0, SHOAL_WITH(.token = &CANCELLED)),
                      SHOAL_CANCELLED);
        let_others_go(group);
    } else {
        wait_for_go(group, 0);
        assert_ok(shoal_broadcast(group, &values[0], 1, SHOAL_INT, 0, NULL));
        assert_status(shoal_broadcast(group, &values[1], 1, SHOAL_INT, 0, NULL), SHOAL_CANCELLED);
        assert_int_equal(values[1], 0);
    }
    assert_ok(shoal_broadcast(group, &values[2], 1, SHOAL_INT, 0, NULL));
    assert_int_equal(values[0], 10);
    assert_int_equal(values[2], 12);
}

/* The root has sent three values before the last member cancels its receipt of the first. */
static void a_sender_that_ran_ahead_stays_in_step(shoal_group *group) {
    shoal_operator *op;
    assert_ok(shoal_declare_operator(
        group, "news", SHOAL_OPERATOR(.kind = SHOAL_BROADCAST, .type = SHOAL_INT, .fan_out = SHOAL_FLAT), &op));
    if (is_last(group)) wait_for_go(group, 0);
    for (int value = 0, got; value < 3; value++) {
        shoal_status status =
            shoal_apply(op, &value, &got, 1, SHOAL_WITH(.token = is_last(group) && !value ? &CANCELLED : NULL));
        if (shoal_rank(group) == 0) assert_ok(status);
        if (is_last(group) || status != SHOAL_OK)
            assert_status(status, SHOAL_CANCELLED);
        else
            assert_int_equal(got, value);
    }
    if (shoal_rank(group) == 0) assert_ok(shoal_send(group, shoal_size(group) - 1, "go", NULL, 0, NULL));
    assert_ok(shoal_barrier(group, NULL));
    int got;
    assert_ok(shoal_apply(op, &(int){3}, &got, 1, NULL));
    assert_int_equal(got, 3);
}

static void a_deadline_releases_the_others(shoal_group *group) {
    if (is_last(group)) {
        wait_for_go(group, 0);
        assert_refused(shoal_barrier(group, SHOAL_WITH(.token = &CANCELLED)), SHOAL_CANCELLED, "cancelled");
    } else if (shoal_rank(group) == 0) {
        uint64_t deadline = shoal_after(0.01);
        assert_refused(shoal_barrier(group, SHOAL_WITH(.deadline = deadline)), SHOAL_TIMED_OUT,
                       "shoal_barrier at rank 0");
        assert_true(shoal_after(0) >= deadline);
        for (int peer = 1; peer < shoal_size(group) - 1; peer++) wait_for_go(group, peer);
        assert_ok(shoal_send(group, shoal_size(group) - 1, "go", NULL, 0, NULL));
    } else {
        assert_refused(shoal_barrier(group, NULL), SHOAL_CANCELLED, "the deadline passed");
        assert_ok(shoal_send(group, 0, "go", NULL, 0, NULL));
    }
    assert_usable(group);
}

static void a_barrier_does_not_wait_for_undeclared_operators(shoal_group *group) {
    const shoal_operator_declaration *sum =
        SHOAL_OPERATOR(.kind = SHOAL_ALLREDUCE, .type = SHOAL_INT, .reduction = SHOAL_SUM);
    shoal_operator *op;
    int one = 1, total;
    for (int turn = 0; turn < 2; turn++) {
        if (turn == (shoal_rank(group) != 0)) {
            assert_ok(shoal_declare_operator(group, "sum", sum, &op));
            assert_status(shoal_apply(op, &one, &total, 1, SHOAL_WITH(.token = turn ? NULL : &CANCELLED)),
                          SHOAL_CANCELLED);
        }
        assert_ok(shoal_barrier(group, NULL));
    }
    assert_ok(shoal_find_operator(group, "sum", &op));
    assert_ok(shoal_apply(op, &one, &total, 1, NULL));
    assert_int_equal(total, shoal_size(group));
}

static shoal_token signalled;

static void on_signal(int number) {
    (void)number;
    shoal_cancel(&signalled); /* NOLINT(bugprone-signal-handler): it is a single store, made for this */
}

/* The pause only makes it likely that the call is asleep by then. */
static void *cancel_soon(void *token) {
    usleep(30000);
    if (token == &signalled)
        kill(getpid(), SIGUSR1);
    else
        shoal_cancel(token);
    return NULL;
}

static void threads_and_signal_handlers_cancel_a_sleeper(shoal_group *group) {
    shoal_token own = {0};
    for (int turn = 0; turn < 2; turn++) {
        shoal_token *token = turn ? &signalled : &own;
        pthread_t thread;
        if (shoal_rank(group) == 0) {
            signal(SIGUSR1, on_signal);
            assert_int_equal(pthread_create(&thread, NULL, cancel_soon, token), 0);
            assert_status(shoal_receive(group, SHOAL_ANYONE, "silence", NULL, 0, NULL, SHOAL_WITH(.token = token)),
                          SHOAL_CANCELLED);
            pthread_join(thread, NULL);
            assert_true(shoal_is_cancelled(token));
            shoal_reset_token(token);
            assert_false(shoal_is_cancelled(token));
        }
    }
}

static void a_cancelled_token_sends_nothing(shoal_group *group) {
    int next = (shoal_rank(group) + 1) % shoal_size(group), got;
    assert_status(shoal_send(group, next, "box", &(int){1}, sizeof got, SHOAL_WITH(.token = &CANCELLED)),
                  SHOAL_CANCELLED);
    assert_ok(shoal_send(group, next, "box", &(int){2}, sizeof got, NULL));
    assert_ok(shoal_receive(group, SHOAL_ANYONE, "box", &got, sizeof got, NULL, NULL));
    assert_int_equal(got, 2);
}

/* Any touch after the return would be a fault. */
static void a_cancelled_buffer_is_left_alone(shoal_group *group) {
    const size_t bytes = (size_t)4 << 20;
    for (int round = 0; round < 6; round++) {
        char *buffer = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        bool is_hasty = shoal_rank(group) == round % 2;
        if (shoal_rank(group) == 0) memset(buffer, 7, bytes);
        assert_ok(shoal_barrier(group, NULL));
        shoal_status status = shoal_broadcast(group, buffer, bytes, SHOAL_BYTE, 0,
                                              SHOAL_WITH(.deadline = is_hasty ? shoal_after(round * 1e-4) : 0));
        if (status == SHOAL_OK)
            assert_true(buffer[0] == 7 && memcmp(buffer, buffer + 1, bytes - 1) == 0);
        else if (!is_hasty || status != SHOAL_TIMED_OUT)
            assert_status(status, SHOAL_CANCELLED);
        assert_int_equal(mprotect(buffer, bytes, PROT_NONE), 0);
        assert_ok(shoal_barrier(group, NULL));
        assert_usable(group);
        munmap(buffer, bytes);
    }
}

enum { STORM_COUNT = 5000, STORM_OPERATORS = 3 };

/* Makes the call of this number, and checks that a success has that call's data and no other's. */
static shoal_status storm_call(shoal_group *group, shoal_operator **ops, uint64_t number, const shoal_options *with,
                               shoal_set *set, uint64_t *input, uint64_t *output) {
    uint64_t kind = number * 2654435761 / 7 % 7, size = (uint64_t)shoal_size(group), expected = number * size;
    size_t count = number % 13 == 0 ? STORM_COUNT : 1;
    const shoal_options *own = set ? SHOAL_WITH(.set = set) : with;
    for (size_t at = 0; at < count; at++) input[at] = number, output[at] = kind == 1 ? number : 0;
    row *mine = row_of(input, count), *got = NULL;
    shoal_status status;
    if (kind <= 1) {
        status = shoal_allreduce(group, kind ? output : input, output, count, SHOAL_UINT64, SHOAL_SUM, own);
    } else if (kind == 2) {
        if (shoal_rank(group) == 0) memcpy(output, input, count * sizeof *input);
        status = shoal_broadcast(group, output, count, SHOAL_UINT64, 0, own);
    } else {
        status =
            kind < 6 ? shoal_apply(ops[kind % 2], input, output, count, own) : shoal_apply(ops[2], &mine, &got, 1, own);
    }
    if (set && status == SHOAL_OK) status = shoal_wait_all(set, NULL, with);
    if (set && shoal_set_size(set)) status = shoal_wait_all(set, NULL, SHOAL_WITH(.token = &CANCELLED));
    if (kind == 2 || kind == 4 || kind == 6) expected = number;
    if ((kind == 3 || kind == 5) && !is_last(group)) expected = 0;
    if (status == SHOAL_OK) assert_int_equal((got ? got->numbers : output)[count - 1], expected);
    free(mine);
    free(got);
    return status;
}

static void random_cancellations_keep_members_in_step(shoal_group *group) {
    const char *seed = getenv("TEST_SEED");
    test_random random = test_random_seeded((uint32_t)(shoal_rank(group) + (seed ? 100 * strtol(seed, NULL, 10) : 0)));
    shoal_codec codec = row_codec(true);
    shoal_operator *ops[STORM_OPERATORS];
    shoal_set *set;
    uint64_t *input = calloc(2 * STORM_COUNT, sizeof *input), number = 0;
    assert_ok(shoal_create_set(group, &set));
    assert_ok(shoal_declare_operator(
        group, "down", SHOAL_OPERATOR(.kind = SHOAL_BROADCAST, .type = SHOAL_UINT64, .fan_out = 2), &ops[0]));
    assert_ok(shoal_declare_operator(group, "up",
                                     SHOAL_OPERATOR(.kind = SHOAL_REDUCE, .root = shoal_size(group) - 1,
                                                    .type = SHOAL_UINT64, .reduction = SHOAL_SUM),
                                     &ops[1]));
    assert_ok(shoal_declare_operator(group, "rows",
                                     SHOAL_OPERATOR(.kind = SHOAL_BROADCAST, .codec = &codec, .fan_out = 1), &ops[2]));
    for (int spell = 0; spell < 24; spell++) {
        bool is_calm = spell % 2;
        for (int call = 0; call < (spell % 8 == 7 ? 120 : 20); call++) {
            size_t luck = is_calm ? 2 : test_random_below(&random, 10 * (size_t)shoal_size(group));
            const shoal_options *with =
                SHOAL_WITH(.token = luck == 0 ? &CANCELLED : NULL, .deadline = luck == 1 ? shoal_after(2e-6) : 0);
            shoal_set *deferral = test_random_below(&random, 3) == 0 ? set : NULL;
            shoal_status status = storm_call(group, ops, ++number, with, deferral, input, input + STORM_COUNT);
            if (is_calm) assert_ok(status);
            if (status != SHOAL_OK && (luck != 1 || status != SHOAL_TIMED_OUT)) assert_status(status, SHOAL_CANCELLED);
        }
        assert_ok(shoal_barrier(group, NULL));
    }
    free(input);
}

static void *refuse_to_encode(const void *value, size_t *size, void *context) {
    return ((const row *)value)->length == 1 ? NULL : encode_row(value, size, context);
}

static void a_failing_codec_ends_the_call_everywhere(shoal_group *group) {
    shoal_codec codec = row_codec(false);
    codec.encode = refuse_to_encode;
    shoal_operator *op;
    assert_ok(shoal_declare_operator(group, "rows", SHOAL_OPERATOR(.kind = SHOAL_BROADCAST, .codec = &codec), &op));
    row *bad = row_of(NULL, 1), *good = row_of(NULL, 2), *got = NULL;
    assert_refused(shoal_apply(op, &bad, &got, 1, NULL), SHOAL_APPLICATION, "encode function returned NULL");
    assert_null(got);
    assert_ok(shoal_apply(op, &good, &got, 1, NULL));
    assert_int_equal(got->length, 2);
    free(bad), free(good), free(got);
}

/* A coded call then ends only in a later turn of progress than the one that gives it up. */
static void members_that_allow_threads_stay_in_step_too(shoal_group *group) {
    shoal_allow_threads(group);
    random_cancellations_keep_members_in_step(group);
}

int main(int argc, char **argv) {
    const member_test tests[] = {
        MEMBER_TEST(the_others_see_who_cancelled),
        MEMBER_TEST(latecomers_lose_only_the_cancelled_call),
        MEMBER_TEST(a_sender_that_ran_ahead_stays_in_step),
        MEMBER_TEST(a_deadline_releases_the_others),
        MEMBER_TEST(a_barrier_does_not_wait_for_undeclared_operators),
        MEMBER_TEST(threads_and_signal_handlers_cancel_a_sleeper),
        MEMBER_TEST(a_cancelled_token_sends_nothing),
        MEMBER_TEST(a_cancelled_buffer_is_left_alone),
        MEMBER_TEST(random_cancellations_keep_members_in_step),
        MEMBER_TEST(a_failing_codec_ends_the_call_everywhere),
        MEMBER_TEST(members_that_allow_threads_stay_in_step_too),
    };
    return run_member_suite(argc, argv, tests, sizeof tests / sizeof *tests);
}
