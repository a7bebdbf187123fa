/* The wait graph against a plain fixed point, and the wording of its report. */
#include "trace/waits.h"

#include "support/test.h"

enum { RANKS = 8, NEEDS = 3 };

static sh_need receive_from(int peer, int tag) { return (sh_need){.kind = SH_NEED_RECEIVE, .peer = peer, .tag = tag}; }

static sh_waiter waiting(const char *call, size_t line, const sh_need *needs, size_t count) {
    return (sh_waiter){SH_WAITER_WAITING, false, call, line ? "app.c" : NULL, line, needs, count};
}

static void assert_report(sh_waits waits, const char *expected) {
    bool *stuck = calloc(waits.rank_count, sizeof *stuck);
    assert_true(sh_waits_find_stuck(&waits, stuck) > 0);
    char *report = sh_waits_report(&waits, stuck);
    assert_string_equal(report, expected);
    free(report);
    free(stuck);
}

static void finds_a_cycle_while_others_run(void **state) {
    (void)state;
    sh_need needs[] = {receive_from(1, 7),
                       {.kind = SH_NEED_SEND, .peer = 0, .member = 1, .tag = 8, .group = "rows"},
                       receive_from(3, 0)};
    sh_waiter ranks[] = {waiting("MPI_Recv", 10, &needs[0], 1),
                         waiting("MPI_Ssend", 0, &needs[1], 1),
                         waiting("MPI_Recv", 10, &needs[2], 1),
                         {.state = SH_WAITER_RUNNING}};
    assert_report((sh_waits){ranks, 4, NULL, 0},
                  "deadlock: 2 of 4 ranks can never go on\n"
                  "  rank 0 waits in MPI_Recv at app.c:10 for a receive from rank 1 with tag 7\n"
                  "  rank 1 waits in MPI_Ssend for a send to rank 0 (member 1) with tag 8 in rows");
}

static void folds_ranks_in_a_collective_that_one_skipped(void **state) {
    (void)state;
    sh_rank_set absent = {(const int[]){0}, 1};
    sh_need need = {.kind = SH_NEED_COLLECTIVE, .collective = "reduce", .root = 2, .bytes = 64};
    sh_waiter ranks[RANKS] = {{.state = SH_WAITER_FINISHED}};
    for (size_t rank = 1; rank < RANKS; rank++) ranks[rank] = waiting("MPI_Reduce", rank == 4 ? 9 : 20, &need, 1);
    assert_report((sh_waits){ranks, RANKS, &absent, 1},
                  "deadlock: 7 of 8 ranks can never go on\n"
                  "  ranks 1-7 wait in MPI_Reduce at app.c:20 (ranks 1-3, 5-7), app.c:9 (rank 4) for the reduce of 64 "
                  "bytes with root 2, which needs rank 0\n"
                  "  rank 0 has finished");
}

static void names_only_the_needs_that_cannot_be_met(void **state) {
    (void)state;
    sh_rank_set pair = {NULL, 2};
    sh_need all[] = {receive_from(2, 1), receive_from(1, SH_WAITS_NONE)};
    sh_need any[] = {receive_from(SH_WAITS_ANY, SH_WAITS_ANY), receive_from(0, 5)};
    sh_waiter ranks[] = {waiting("MPI_Waitall", 3, all, 2), waiting("MPI_Waitany", 4, any, 2), {0}};
    ranks[1].any = true;
    assert_report((sh_waits){ranks, 3, &pair, 1},
                  "deadlock: 2 of 3 ranks can never go on\n"
                  "  rank 0 waits in MPI_Waitall at app.c:3 for a receive from rank 1\n"
                  "  rank 1 waits in MPI_Waitany at app.c:4 for a receive from any rank with any tag or a receive from "
                  "rank 0 with tag 5");
}

static void stays_short_for_a_large_job(void **state) {
    (void)state;
    enum { MANY = 20000 };
    static sh_need needs[MANY];
    static sh_waiter ranks[MANY];
    for (int rank = 0; rank < MANY; rank++) {
        needs[rank] = receive_from((rank + 1) % MANY, 0);
        ranks[rank] = waiting("MPI_Recv", 5, &needs[rank], 1);
    }
    assert_report((sh_waits){ranks, MANY, NULL, 0},
                  "deadlock: 20000 of 20000 ranks can never go on\n"
                  "  ranks 0-19998 wait in MPI_Recv at app.c:5 for a receive from the rank 1 higher with tag 0\n"
                  "  rank 19999 waits in MPI_Recv at app.c:5 for a receive from rank 0 with tag 0");

    static bool stuck[MANY];
    for (int rank = 0; rank < MANY; rank++) needs[rank].tag = rank;
    sh_waits waits = {ranks, MANY, NULL, 0};
    assert_int_equal(sh_waits_find_stuck(&waits, stuck), MANY);
    char *report = sh_waits_report(&waits, stuck);
    assert_contains(report, "rank 10 with tag 9\n  ranks 10-19999 wait in other ways");
    free(report);
}

static bool can_be_met(const sh_waits *waits, const sh_need *need, const bool *hopeful) {
    if (!sh_need_has_set(need)) return hopeful[need->peer];
    const sh_rank_set *set = &waits->sets[need->set];
    size_t count = 0;
    for (size_t i = 0; i < set->count; i++) count += hopeful[set->ranks[i]];
    return need->kind == SH_NEED_COLLECTIVE ? count == set->count : count > 0;
}

static void find_hopeful(const sh_waits *waits, bool *hopeful) {
    for (size_t turn = 0; turn < (size_t)RANKS * RANKS; turn++) {
        const sh_waiter *waiter = &waits->ranks[turn % RANKS];
        size_t met = 0;
        for (size_t i = 0; i < waiter->need_count; i++) met += can_be_met(waits, &waiter->needs[i], hopeful);
        bool enough = met == waiter->need_count || (waiter->any && met > 0);
        hopeful[turn % RANKS] = waiter->state == SH_WAITER_RUNNING || (waiter->state == SH_WAITER_WAITING && enough);
    }
}

static sh_need random_need(test_random *random) {
    sh_need need = {.kind = (sh_need_kind)test_random_below(random, 3), .collective = "barrier"};
    need.set = test_random_below(random, 2);
    need.peer = (int)test_random_below(random, RANKS);
    if (need.kind == SH_NEED_RECEIVE && test_random_below(random, 2)) need.peer = SH_WAITS_ANY;
    return need;
}

static void agrees_with_a_fixed_point(void **state) {
    (void)state;
    test_random random = test_random_seeded(1);
    for (int trial = 0; trial < 3000; trial++) {
        int members[2][RANKS];
        sh_rank_set sets[] = {{members[0], 0}, {members[1], 0}};
        sh_need needs[RANKS][NEEDS];
        sh_waiter ranks[RANKS];
        for (int rank = 0; rank < RANKS; rank++) {
            size_t set = test_random_below(&random, 4);
            if (set < 2) members[set][sets[set].count++] = rank;
            for (size_t i = 0; i < NEEDS; i++) needs[rank][i] = random_need(&random);
            ranks[rank] = waiting("call", test_random_below(&random, 3), needs[rank], test_random_below(&random, 4));
            ranks[rank].any = test_random_below(&random, 2);
            ranks[rank].state = (sh_waiter_state)sh_min(test_random_below(&random, 10), SH_WAITER_WAITING);
        }
        sh_waits waits = {ranks, RANKS, sets, 2};
        bool stuck[RANKS], hopeful[RANKS] = {0};
        if (sh_waits_find_stuck(&waits, stuck)) free(sh_waits_report(&waits, stuck));
        find_hopeful(&waits, hopeful);
        for (size_t rank = 0; rank < RANKS; rank++)
            assert_int_equal(stuck[rank], ranks[rank].state == SH_WAITER_WAITING && !hopeful[rank]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_a_cycle_while_others_run),
        cmocka_unit_test(folds_ranks_in_a_collective_that_one_skipped),
        cmocka_unit_test(names_only_the_needs_that_cannot_be_met),
        cmocka_unit_test(stays_short_for_a_large_job),
        cmocka_unit_test(agrees_with_a_fixed_point),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
