/* Destroying groups and operators, and how far their senders may run ahead, as members that run at once see it. */
#include "api/suite.h"

#include <math.h>

enum { MOST = 16, MANY_CALLS = 100 };

static const shoal_token CANCELLED = {.cancelled_ = true};

static shoal_operator *declare_broadcast(shoal_group *group, const char *name, int root) {
    shoal_operator *op;
    assert_ok(shoal_declare_operator(group, name,
                                     SHOAL_OPERATOR(.kind = SHOAL_BROADCAST, .root = root, .type = SHOAL_INT), &op));
    return op;
}

/* Each root is on to the next generation of the name while the others are still in the last. */
static void a_name_serves_again_at_once(shoal_group *group) {
    for (int round = 0; round < 40; round++) {
        int value = -1;
        shoal_operator *op = declare_broadcast(group, "news", round / 2 % shoal_size(group));
        for (int call = 0; call <= round % 5 * 3; call++) {
            assert_ok(shoal_apply(op, &(int){round + call}, &value, 1, NULL));
            assert_int_equal(value, round + call);
        }
        assert_ok(shoal_destroy_operator(op));
    }
}

static void members_come_and_go_under_one_name(shoal_group *world) {
    for (int round = 0; round < 40; round++) {
        int members[MOST], size = 0, absent = round / 2 % shoal_size(world), sum;
        shoal_group *team;
        for (int rank = 0; rank < shoal_size(world); rank++)
            if (rank != absent) members[size++] = rank;
        assert_ok(shoal_declare_group(world, "team", SHOAL_GROUP(.members = members, .size = size), &team));
        if (team) {
            assert_ok(shoal_allreduce(team, &round, &sum, 1, SHOAL_INT, SHOAL_SUM, NULL));
            assert_int_equal(sum, round * size);
        }
        assert_ok(shoal_destroy_group(team));
    }
}

static void a_member_that_has_destroyed_an_operator_still_answers_for_it(shoal_group *group) {
    shoal_operator *op = declare_broadcast(group, "news", 0);
    int value = 0;
    if (shoal_rank(group) == 0) {
        assert_ok(shoal_apply(op, &value, NULL, 1, NULL));
        assert_ok(shoal_destroy_operator(op));
    }
    assert_ok(shoal_barrier(group, NULL));
    if (shoal_rank(group) > 0)
        assert_status(shoal_apply(op, NULL, &value, 1, SHOAL_WITH(.token = &CANCELLED)), SHOAL_CANCELLED);
    assert_ok(shoal_barrier(group, NULL));
    if (shoal_rank(group) > 0) assert_ok(shoal_destroy_operator(op));
}

static void what_was_made_from_a_group_outlives_it(shoal_group *world) {
    shoal_group *parent, *child, *survivors;
    shoal_set *set;
    assert_ok(shoal_declare_group(world, "parent", SHOAL_GROUP(.members = NULL), &parent));
    assert_ok(shoal_declare_group(parent, "child", SHOAL_GROUP(.members = NULL), &child));
    assert_ok(shoal_shrink(parent, &survivors, NULL));
    assert_ok(shoal_create_set(parent, &set));
    assert_ok(shoal_destroy_group(parent));
    for (int round = 0; round < 5; round++) { /* in which the parent is freed */
        assert_ok(shoal_barrier(child, SHOAL_WITH(.set = set)));
        assert_ok(shoal_barrier(survivors, SHOAL_WITH(.set = set)));
        assert_ok(shoal_wait_all(set, NULL, NULL));
        assert_ok(shoal_destroy_operator(declare_broadcast(child, "news", 0)));
    }
    assert_ok(shoal_destroy_group(child));
    assert_ok(shoal_destroy_group(survivors));
}

/* It would deadlock at any call that made a sender wait for its receiver. */
static void two_roots_can_always_send_first(shoal_group *group) {
    shoal_operator *ops[] = {declare_broadcast(group, "from 0", 0), declare_broadcast(group, "from 1", 1)};
    int first = shoal_rank(group) == 1;
    for (int round = 0, value; round < MANY_CALLS; round++) {
        for (int turn = 0; turn < 2; turn++) {
            assert_ok(shoal_apply(ops[first ^ turn], &round, &value, 1, NULL));
            assert_int_equal(value, round);
        }
    }
}

static void a_sender_can_always_be_32_calls_ahead(shoal_group *group) {
    int rank = shoal_rank(group);
    for (int stretch = 0; stretch < 5; stretch++) {
        if (rank > 0) assert_ok(shoal_receive(group, 0, "go", NULL, 0, NULL, NULL));
        for (int call = 0; call < (stretch ? 32 : 8); call++) {
            int value = rank ? -1 : call;
            assert_ok(shoal_broadcast(group, &value, 1, SHOAL_INT, 0, NULL));
            assert_int_equal(value, call);
        }
        for (int other = 1; rank == 0 && other < shoal_size(group); other++)
            assert_ok(shoal_send(group, other, "go", NULL, 0, NULL));
    }
}

static void an_allreduce_rounds_alike_from_its_first_call(shoal_group *group) {
    enum { COUNT = 32 };
    double mine[COUNT], first[COUNT], sums[COUNT];
    for (int at = 0; at < COUNT; at++) mine[at] = ldexp(sin(at + 0.37 * shoal_rank(group)), shoal_rank(group) * at % 7);
    for (int call = 0; call < MANY_CALLS; call++) {
        assert_ok(shoal_allreduce(group, mine, call ? sums : first, COUNT, SHOAL_DOUBLE, SHOAL_SUM, NULL));
        if (call) assert_memory_equal(sums, first, sizeof sums);
    }
}

/* With the root more or less far ahead in its shared buffer. */
static void a_call_can_be_given_up_after_any_number_of_others(shoal_group *group) {
    static const int CALLS[] = {7, 8, 9, 39, 40, 41};
    int last = shoal_size(group) - 1, value;
    shoal_operator *op = declare_broadcast(group, "news", last);
    for (size_t at = 0; at < sizeof CALLS / sizeof *CALLS; at++) {
        for (int call = 1; call < CALLS[at]; call++) {
            assert_ok(shoal_apply(op, &call, &value, 1, NULL));
            assert_int_equal(value, call);
        }
        assert_status(
            shoal_apply(op, &last, &value, 1, SHOAL_WITH(.token = shoal_rank(group) == last ? &CANCELLED : NULL)),
            SHOAL_CANCELLED);
    }
}

/* All members draw the same lives. Each gives calls up by itself, and so destroys queues that are still recovering. */
static void random_lives_end_without_a_hang(shoal_group *world) {
    const char *seed = getenv("TEST_SEED");
    test_random common = test_random_seeded(seed ? (uint32_t)strtol(seed, NULL, 10) : 0),
                own = test_random_seeded((uint32_t)(test_random_below(&common, 1000) * MOST) +
                                         (uint32_t)shoal_rank(world));
    for (int life = 0; life < 30; life++) {
        shoal_group *group;
        assert_ok(shoal_declare_group(world, "brief", SHOAL_GROUP(.members = NULL), &group));
        shoal_operator *op = declare_broadcast(life % 2 ? group : world, "news", life % shoal_size(world));
        for (int calls = (int)test_random_below(&common, 12), call = 0; call < calls; call++) {
            const shoal_options *with = SHOAL_WITH(.token = test_random_below(&own, 16) ? NULL : &CANCELLED);
            int one = 1, got = 0;
            bool sums = test_random_below(&common, 4) == 0;
            shoal_status status = sums ? shoal_allreduce(group, &one, &got, 1, SHOAL_INT, SHOAL_SUM, with)
                                       : shoal_apply(op, &call, &got, 1, with);
            if (status != SHOAL_OK) assert_status(status, SHOAL_CANCELLED);
            if (status == SHOAL_OK) assert_int_equal(got, sums ? shoal_size(world) : call);
        }
        if (life % 4 != 1) assert_ok(shoal_destroy_operator(op));
        assert_ok(shoal_destroy_group(group));
        if (life % 5 == 0) assert_ok(shoal_barrier(world, NULL));
    }
}

int main(int argc, char **argv) {
    const member_test tests[] = {
        MEMBER_TEST(a_sender_can_always_be_32_calls_ahead),
        MEMBER_TEST(a_name_serves_again_at_once),
        MEMBER_TEST(members_come_and_go_under_one_name),
        MEMBER_TEST(a_member_that_has_destroyed_an_operator_still_answers_for_it),
        MEMBER_TEST(what_was_made_from_a_group_outlives_it),
        MEMBER_TEST(two_roots_can_always_send_first),
        MEMBER_TEST(an_allreduce_rounds_alike_from_its_first_call),
        MEMBER_TEST(a_call_can_be_given_up_after_any_number_of_others),
        MEMBER_TEST(random_lives_end_without_a_hang),
    };
    return run_member_suite(argc, argv, tests, sizeof tests / sizeof *tests);
}
