/* Running plans, in shared buffers and by messages, against local arithmetic. The plans themselves are proved in
 * tests/plan. */
#include "base/memory.h"
#include "core/job.h"

static const sh_kind KINDS[] = {SH_BARRIER, SH_BROADCAST, SH_REDUCE,    SH_ALLREDUCE, SH_SCAN,          SH_EXSCAN,
                                SH_SCATTER, SH_GATHER,    SH_ALLGATHER, SH_ALLTOALL,  SH_REDUCE_SCATTER};

/* An element is the map x -> a x + b, and reducing composes them, which does not commute. */
typedef struct map {
    uint32_t a, b;
} map;

static map composed(map left, map right) { return (map){left.a * right.a, left.b * right.a + right.b}; }

static void compose(const sh_reducer *reducer, void *out, const void *left, const void *right, size_t bytes) {
    for (size_t at = 0; at < bytes / reducer->element_bytes; at++)
        ((map *)out)[at] = composed(((const map *)left)[at], ((const map *)right)[at]);
}

static const sh_reducer COMPOSE = {compose, sizeof(map), SH_OPERATOR_USER, false};

typedef struct trial {
    sh_operation operation;
    sh_kind kind;
    int root;
    size_t count;
    uint32_t salt;
    map *input, *output;
} trial;

static map given(const trial *trial, int rank, size_t at) {
    return (map){(uint32_t)(2 * at + 6 * (size_t)rank + 1), (uint32_t)at * 31 + (uint32_t)rank * 1009 + trial->salt};
}

static map reduced(const trial *trial, int end, size_t at) {
    map sum = given(trial, 0, at);
    for (int rank = 1; rank < end; rank++) sum = composed(sum, given(trial, rank, at));
    return sum;
}

static map expected(const trial *trial, size_t at) {
    size_t own = (size_t)me * trial->count;
    switch (trial->kind) {
    case SH_BROADCAST: return given(trial, trial->root, at);
    case SH_SCAN: return reduced(trial, me + 1, at);
    case SH_EXSCAN: return reduced(trial, me, at);
    case SH_SCATTER: return given(trial, trial->root, own + at);
    case SH_GATHER:
    case SH_ALLGATHER: return given(trial, (int)(at / trial->count), at % trial->count);
    case SH_ALLTOALL: return given(trial, (int)(at / trial->count), own + at % trial->count);
    case SH_REDUCE_SCATTER: return reduced(trial, ranks, own + at);
    default: return reduced(trial, ranks, at);
    }
}

static size_t result_count(const trial *trial) {
    sh_kind kind = trial->kind;
    if ((kind == SH_REDUCE || kind == SH_GATHER) && me != trial->root) return 0;
    if (kind == SH_EXSCAN && me == 0) return 0;
    return trial->count * (kind == SH_GATHER || kind == SH_ALLGATHER || kind == SH_ALLTOALL ? (size_t)ranks : 1);
}

static void start(trial *trial, sh_group *group, test_random *random) {
    sh_kind kind = trial->kind = KINDS[test_random_below(random, SH_COUNT_OF(KINDS))];
    trial->root = (int)test_random_below(random, (size_t)ranks);
    trial->count = kind == SH_BARRIER ? 0 : test_random_below(random, (size_t)1 << test_random_below(random, 19));
    trial->salt = (uint32_t)test_random_below(random, 1 << 30);
    bool reduces =
        kind == SH_REDUCE || kind == SH_ALLREDUCE || kind == SH_SCAN || kind == SH_EXSCAN || kind == SH_REDUCE_SCATTER;
    bool in_place =
        test_random_below(random, 2) && (reduces || kind == SH_ALLTOALL) && (kind != SH_REDUCE || me == trial->root);
    size_t inputs =
        trial->count * (kind == SH_SCATTER || kind == SH_ALLTOALL || kind == SH_REDUCE_SCATTER ? (size_t)ranks : 1);
    size_t outputs = in_place ? inputs : result_count(trial);
    trial->input = sh_allocate(inputs * sizeof(map));
    trial->output = sh_allocate_zeroed(outputs, sizeof(map));
    map *first = in_place || (kind == SH_BROADCAST && me == trial->root) ? trial->output : trial->input;
    for (size_t at = 0; at < inputs; at++) first[at] = given(trial, me, at);
    trial->operation.arguments = (sh_arguments){
        .shape = {.kind = kind, .root = trial->root, .bytes = trial->count * sizeof(map), .in_place = in_place},
        .input.view = sh_view_of_bytes(trial->input, inputs * sizeof(map)),
        .output.view = sh_view_of_bytes(trial->output, outputs * sizeof(map)),
        .reducer = reduces ? &COMPOSE : NULL};
    if (test_random_below(random, 2))
        sh_operation_start(&trial->operation, group, (sh_site){0});
    else
        assert_ok(sh_operation_run(&trial->operation, group, &CALLER));
}

static void check(trial *trial) {
    assert_ok(finish(&trial->operation.request));
    for (size_t at = 0, count = result_count(trial); at < count; at++) {
        map want = expected(trial, at);
        if (want.a != trial->output[at].a || want.b != trial->output[at].b)
            fail_msg("rank %d: %s of %zu is wrong at %zu", me, sh_kind_name(trial->kind), trial->count, at);
    }
    free(trial->input);
    free(trial->output);
}

/* There are more groups than a rank polls at once, and one has no shared buffers. */
static void runs_random_collectives_on_many_groups_at_once(void **state) {
    (void)state;
    enum { GROUPS = 20, AT_ONCE = 4, ROUNDS = 150 };
    sh_group *groups[GROUPS];
    for (int at = 0; at < GROUPS; at++) groups[at] = fresh_group();
    groups[0]->traits.is_passing = true;
    test_random random = test_random_seeded(4);
    for (int round = 0; round < ROUNDS; round++) {
        trial trials[AT_ONCE];
        for (int at = 0; at < AT_ONCE; at++)
            start(&trials[at], at == 0 ? world : groups[at == 1 ? 0 : test_random_below(&random, GROUPS)], &random);
        for (int at = 0; at < AT_ONCE; at++) check(&trials[(at + me) % AT_ONCE]);
    }
    for (int at = 0; at < GROUPS; at++) sh_group_release(groups[at]);
}

static void uses_the_memory_of_earlier_groups_again(void **state) {
    (void)state;
    test_random random = test_random_seeded(5);
    for (int round = 0; round < 60; round++) {
        barrier(world);
        sh_group *group = fresh_group();
        trial trial;
        start(&trial, group, &random);
        check(&trial);
        assert_int_equal(sh_team_of(group).buffer_bytes, sh_team_of(world).buffer_bytes);
        sh_group_release(group);
    }
}

static void lets_a_root_run_far_ahead(void **state) {
    (void)state;
    for (int64_t round = 0; round < 3000; round++) {
        int64_t values[100] = {[0] = me == 0 ? round : -1};
        size_t bytes = round % 3 ? sizeof *values : sizeof values;
        sh_operation broadcast = {.arguments = {.shape = {.kind = SH_BROADCAST, .bytes = bytes},
                                                .output.view = sh_view_of_bytes(values, bytes)}};
        assert_ok(sh_operation_run(&broadcast, world, &CALLER));
        assert_int_equal(values[0], round);
    }
}

/* Every member gets the error, whichever of them sees the difference, and the group stays broken. */
static void disagree(sh_operator operator_kind, sh_element element, size_t bytes, const char *words) {
    for (int passing = 0; passing < 2; passing++) {
        sh_group *group = fresh_group();
        group->traits.is_passing = passing;
        double values[4] = {0};
        bool odd = me == 1;
        sh_operation sum = {.arguments = {.shape = {.kind = SH_ALLREDUCE, .bytes = odd ? bytes : 16, .in_place = true},
                                          .output.view = sh_view_of_bytes(values, odd ? bytes : 16),
                                          .output.signature = sh_element_signature(odd ? element : SH_ELEMENT_DOUBLE),
                                          .reducer = sh_reducer_find(odd ? operator_kind : SH_OPERATOR_SUM,
                                                                     odd ? element : SH_ELEMENT_DOUBLE)}};
        assert_int_equal(sh_operation_run(&sum, group, &CALLER), SHOAL_MISMATCH);
        assert_contains(sh_error_text(), words);
        assert_contains(sh_error_text(), "of 16 bytes of double with sum");
        assert_int_equal(sh_operation_run(&(sh_operation){0}, group, &CALLER), SHOAL_MISMATCH);
        sh_group_release(group);
        barrier(world);
    }
}

static void names_what_members_disagree_on(void **state) {
    (void)state;
    disagree(SH_OPERATOR_MAX, SH_ELEMENT_DOUBLE, 16, "disagree on the operator");
    disagree(SH_OPERATOR_SUM, SH_ELEMENT_INT64, 16, "disagree on the type signature");
    disagree(SH_OPERATOR_SUM, SH_ELEMENT_DOUBLE, 24, "disagree on the byte count");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(runs_random_collectives_on_many_groups_at_once),
                                       cmocka_unit_test(uses_the_memory_of_earlier_groups_again),
                                       cmocka_unit_test(lets_a_root_run_far_ahead),
                                       cmocka_unit_test(names_what_members_disagree_on)};
    return cmocka_run_group_tests(tests, job_join, job_leave);
}
