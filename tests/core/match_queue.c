/* The matching queue against a plain list. */
#include "p2p/match_queue.h"
#include "support/test.h"

enum { MOST = 3000, STEPS = 60000 };

typedef struct listed {
    sh_match_key key;
    uint32_t number;
} listed;

static sh_match_key random_key(test_random *random, size_t tags) {
    return (sh_match_key){test_random_below(random, 3), (int)test_random_below(random, 5),
                          (int)test_random_below(random, tags)};
}

static size_t first_listed(const listed *list, size_t count, sh_match_key key, sh_pattern pattern) {
    size_t at = 0;
    for (; at < count; at++)
        if (list[at].key.context == key.context && (pattern & SH_WITHOUT_SOURCE || list[at].key.source == key.source) &&
            (pattern & SH_WITHOUT_TAG || list[at].key.tag == key.tag))
            break;
    return at;
}

static void finds_what_a_list_finds(void **state) {
    (void)state;
    static listed list[MOST];
    size_t count = 0;
    sh_match_queue queue = {0};
    test_random random = test_random_seeded(1);
    for (int step = 0; step < STEPS; step++) {
        /* It fills and drains by turns, so that indexes are built, outgrown and dropped. */
        size_t adds_in_ten = step / 5000 % 2 ? 1 : 7;
        sh_match_key key = random_key(&random, step < STEPS / 2 ? 4 : 200);
        if (count < MOST && test_random_below(&random, 10) < adds_in_ten) {
            list[count++] = (listed){key, sh_match_queue_add(&queue, key)};
            continue;
        }
        sh_pattern pattern = (sh_pattern)test_random_below(&random, SH_PATTERNS);
        size_t at = first_listed(list, count, key, pattern);
        assert_int_equal(sh_match_queue_find(&queue, key, pattern), at < count ? list[at].number : 0);
        if (at == count) continue;
        sh_match_queue_remove(&queue, list[at].number);
        memmove(list + at, list + at + 1, (--count - at) * sizeof *list);
    }
    sh_match_queue_destroy(&queue);
}

/* This is what makes a search O(1). */
static void spreads_many_keys_over_short_chains(void **state) {
    (void)state;
    sh_match_queue queue = {0};
    for (int tag = 0; tag < 100000; tag++) sh_match_queue_add(&queue, (sh_match_key){7, 1, tag});
    assert_int_equal(queue.entries[sh_match_queue_find(&queue, (sh_match_key){7, 0, 99999}, SH_WITHOUT_SOURCE)].key.tag,
                     99999);
    const sh_match_chain *chains = queue.indexes[SH_WITHOUT_SOURCE].chains;
    for (uint32_t number = queue.oldest; number; number = sh_match_queue_after(&queue, number)) {
        int length = 1;
        for (uint32_t other = chains[number].next; other != number; other = chains[other].next) length++;
        assert_in_range(length, 1, 16);
    }
    sh_match_queue_destroy(&queue);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(finds_what_a_list_finds),
                                       cmocka_unit_test(spreads_many_keys_over_short_chains)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
