/* The trees that users ask for: their shape, and that plans keep to it. */
#include "support/test.h"

#include "plan/scenario.h"
#include "plan/topology.h"

enum { MOST_RANKS = 40 };

static int count_subtree(const sh_collective *call, int parent) {
    int children[MOST_RANKS], count = sh_topology_children(call, parent, children, MOST_RANKS), members = 1;
    if (call->fan_out > 0) assert_in_range(count, 0, (unsigned)call->fan_out);
    if (call->fan_out == SH_FAN_OUT_FLAT) assert_int_equal(count, parent == call->root ? call->team->size - 1 : 0);
    assert_int_equal(sh_topology_children(call, parent, NULL, 0), count);
    for (int child = 0; child < count; child++) {
        assert_int_equal(sh_topology_parent(call, children[child]), parent);
        members += count_subtree(call, children[child]);
    }
    return members;
}

static void a_tree_spans_its_members_within_its_fan_out(void **state) {
    (void)state;
    for (int size = 1; size <= MOST_RANKS; size++)
        for (int choice = 0; choice < size * 7 * 2; choice++) {
            sh_team team = {.size = size};
            sh_collective call = {&team, SH_REDUCE, .root = choice % size, .fan_out = choice / size % 7 - 1,
                                  .coordinator = choice >= size * 7};
            assert_int_equal(sh_topology_parent(&call, call.root), SH_NOBODY);
            assert_int_equal(count_subtree(&call, call.root), size);
        }
}

static void nine_workers_make_three_families_of_three(void **state) {
    (void)state;
    static const int parents[] = {SH_NOBODY, 0, 1, 1, 0, 4, 4, 0, 7, 7};
    sh_team team = {.size = 10};
    sh_collective call = {&team, SH_REDUCE, .root = 0, .fan_out = 3, .coordinator = true};
    for (int rank = 0; rank < team.size; rank++) assert_int_equal(sh_topology_parent(&call, rank), parents[rank]);
}

/* So a sender never waits for a word from its receiver, and no chunk is longer than was asked. */
static void expect_one_way_along_the_tree(const member *actor, const sh_step *step) {
    const sh_collective *call = &actor->call;
    bool down = call->kind == SH_BROADCAST || call->kind == SH_SCATTER || call->kind == SH_SCATTERV;
    bool with_child = down == (step->action == SH_STEP_SEND);
    int child = with_child ? step->peer : actor->team.rank, parent = with_child ? actor->team.rank : step->peer;
    if (call->fan_out == SH_FAN_OUT_AUTOMATIC && parent == call->root) return;
    assert_int_equal(sh_topology_parent(call, child), parent);
    if (call->fan_out != SH_FAN_OUT_AUTOMATIC) assert_in_range(step->bytes, 0, call->chunk_bytes);
}

static void data_flows_one_way_along_the_tree_in_chunks(void **state) {
    (void)state;
    static const sh_kind kinds[] = {SH_BROADCAST, SH_REDUCE, SH_SCATTER, SH_SCATTERV, SH_GATHER, SH_GATHERV};
    static const int fan_outs[] = {SH_FAN_OUT_FLAT, SH_FAN_OUT_AUTOMATIC, 2, 3, 5};
    test_random random = test_random_seeded(1);
    for (uint32_t seed = 0; seed < 1200; seed++) {
        int size = 2 + (int)test_random_below(&random, 20);
        scenario given = {.team = {.size = size, .buffer_bytes = seed % 7 ? 0 : SH_MIB, .buffer_rounds = 16},
                          .call = {.kind = kinds[seed % 6],
                                   .root = (int)test_random_below(&random, (size_t)size),
                                   .bytes = 3,
                                   .element_bytes = 1,
                                   .chunk_bytes = 1,
                                   .fan_out = fan_outs[seed / 6 % 5],
                                   .commutative = test_random_below(&random, 2),
                                   .coordinator = test_random_below(&random, 2)},
                          .shuffled_order = test_random_below(&random, 2),
                          .shares_sizes = true,
                          .seed = seed};
        trial run;
        trial_create(&run, &given);
        run.machine.watch = expect_one_way_along_the_tree;
        if (!trial_run(&run, NULL)) fail_msg("%s", run.machine.fault);
        trial_destroy(&run);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tree_spans_its_members_within_its_fan_out),
        cmocka_unit_test(nine_workers_make_three_families_of_three),
        cmocka_unit_test(data_flows_one_way_along_the_tree_in_chunks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
