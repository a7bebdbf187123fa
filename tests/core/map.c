/* The hash table, against a plain array. */
#include "base/map.h"
#include "support/test.h"

enum { KEYS = 3000, STEPS = 60000 };

static size_t destroyed;
static void count_destroyed(void *value) { destroyed += value != NULL; }

/* Keys that differ only in their high bits all begin their search at one place. */
static uint64_t key_of(size_t number) { return number % 16 ? number : (uint64_t)number << 50; }

static void holds_what_an_array_does(void **state) {
    (void)state;
    static char values[STEPS];
    void *expected[KEYS] = {0};
    size_t count = 0, cursor = 0;
    sh_map map = {0};
    test_random random = test_random_seeded(3);
    for (size_t step = 0; step < STEPS; step++) {
        size_t number = test_random_below(&random, KEYS);
        bool is_filling = step / (STEPS / 3) != 1, puts = (test_random_below(&random, 32) != 0) == is_filling;
        void *value = puts ? &values[step] : NULL;
        assert_ptr_equal(sh_map_find(&map, key_of(number)), expected[number]);
        assert_ptr_equal(puts ? sh_map_put(&map, key_of(number), value) : sh_map_remove(&map, key_of(number)),
                         expected[number]);
        count = count + puts - (expected[number] != NULL);
        expected[number] = value;
        assert_int_equal(map.count, count);
        assert_in_range(map.capacity, count, 16 * count + 8);
    }
    size_t seen = 0;
    while (sh_map_next(&map, &cursor)) seen++;
    sh_map_destroy(&map, count_destroyed);
    assert_int_equal(seen, count);
    assert_int_equal(destroyed, count);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(holds_what_an_array_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
