/* Sets of ranks, and the handle table, against plain arrays. */
#include "progress/members.h"
#include "base/handles.h"
#include "support/test.h"

enum { JOB = 12 };

static void finds_each_rank_where_it_was_listed(void **state) {
    (void)state;
    test_random random = test_random_seeded(2);
    for (int trial = 0; trial < 2000; trial++) {
        int listed[JOB], position_of[JOB], count = 0;
        for (int rank = 0; rank < JOB; rank++) position_of[rank] = SH_NOT_A_MEMBER;
        for (size_t draws = test_random_below(&random, JOB); draws > 0; draws--) {
            int rank = (int)test_random_below(&random, JOB);
            if (position_of[rank] == SH_NOT_A_MEMBER) listed[position_of[rank] = count++] = rank;
        }
        sh_members *members = sh_members_list(listed, count);
        for (int position = 0; position < count; position++)
            assert_int_equal(sh_members_at(members, position), listed[position]);
        for (int rank = 0; rank < JOB; rank++) assert_int_equal(sh_members_find(members, rank), position_of[rank]);
        sh_members_release(members);
    }
}

static void hashes_a_set_alike_however_it_was_made(void **state) {
    (void)state;
    sh_members *sets[] = {sh_members_range(9, -3, 3), sh_members_list((int[]){9, 6, 3}, 3),
                          sh_members_list((int[]){9, 3, 6}, 3)};
    assert_int_equal(sh_members_hash(sets[0], 1), sh_members_hash(sets[1], 1));
    assert_int_not_equal(sh_members_hash(sets[1], 1), sh_members_hash(sets[2], 1));
    for (size_t at = 0; at < SH_COUNT_OF(sets); at++) sh_members_release(sets[at]);
}

static void finds_nothing_by_a_stale_handle_even_as_generations_wrap(void **state) {
    (void)state;
    sh_handles handles = {0};
    int object;
    sh_handles_remove(&handles, sh_handles_add(&handles, &object));
    handles.entries[0].generation = UINT32_MAX;
    sh_handle old = sh_handles_add(&handles, &object);
    sh_handles_remove(&handles, old);
    sh_handle fresh = sh_handles_add(&handles, &object);
    assert_int_not_equal(fresh, 0);
    assert_null(sh_handles_find(&handles, old));
    assert_ptr_equal(sh_handles_find(&handles, fresh), &object);
    sh_handles_destroy(&handles);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(finds_each_rank_where_it_was_listed),
                                       cmocka_unit_test(hashes_a_set_alike_however_it_was_made),
                                       cmocka_unit_test(finds_nothing_by_a_stale_handle_even_as_generations_wrap)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
