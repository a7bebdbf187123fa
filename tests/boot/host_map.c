/* The map of hosts gives back any layout, and the usual ones take few runs. */
#include "boot/assembly.h"
#include "support/test.h"

enum { RANKS = 100000 };

static int hosts[RANKS];

static size_t count_runs(int size) {
    sh_host_map map = sh_host_map_of(hosts, size);
    for (int rank = 0; rank < size; rank++) assert_int_equal(sh_host_map_at(&map, rank), hosts[rank]);
    free(map.runs);
    return map.count;
}

static void blocks_and_cycles_take_one_run(void **state) {
    (void)state;
    static const int LAYOUTS[][2] = {{128, RANKS}, {1, RANKS}, {1, 781}, {4, 781}, {RANKS - 1, 2}}; /* block, hosts */
    for (size_t at = 0; at < SH_COUNT_OF(LAYOUTS); at++) {
        for (int rank = 0; rank < RANKS; rank++) hosts[rank] = rank / LAYOUTS[at][0] % LAYOUTS[at][1];
        assert_int_equal(count_runs(RANKS), 1);
    }
}

static void uneven_blocks_take_no_more_runs_than_hosts(void **state) {
    (void)state;
    test_random random = test_random_seeded(1);
    for (int rank = 1; rank < RANKS; rank++) hosts[rank] = hosts[rank - 1] + (test_random_below(&random, 64) == 0);
    assert_in_range(count_runs(RANKS), 2, hosts[RANKS - 1] + 1);
}

static void any_layout_comes_back(void **state) {
    (void)state;
    test_random random = test_random_seeded(2);
    for (int round = 0; round < 2000; round++) {
        int size = 1 + round % 40;
        for (int rank = 1; rank < size; rank++) hosts[rank] = (int)test_random_below(&random, 2 + (size_t)round % 3);
        assert_in_range(count_runs(size), 1, size);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(blocks_and_cycles_take_one_run),
                                       cmocka_unit_test(uneven_blocks_take_no_more_runs_than_hosts),
                                       cmocka_unit_test(any_layout_comes_back)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
