/* A reduction's bits depend on the call and on where the members are: not on how many calls came before, on how many
 * groups and operators exist, or on a call that was given up. Needs three members. */
#include "api/suite.h"

#include <math.h>

enum { REDUCE, ALLREDUCE, REDUCE_SCATTER, SCAN, EXSCAN, KINDS };
enum { OPERATORS = SCAN, LONGEST = 40000, CROWD = 24 };

static const size_t COUNTS[] = {7, 60, 1000, LONGEST};
enum { SIZES = sizeof COUNTS / sizeof *COUNTS };

static double input[LONGEST], output[LONGEST], first[KINDS][SIZES][LONGEST];

static double term(int rank, size_t index) {
    return ldexp(sin((double)index + 0.37 * rank), (int)((index + 7 * (size_t)rank) % 5));
}

static void the_terms_have_sums_that_depend_on_the_order(shoal_group *group) {
    size_t differing = 0;
    for (size_t at = 0; at < COUNTS[0]; at++) {
        double forwards = 0, backwards = 0;
        for (int rank = 0; rank < shoal_size(group); rank++) {
            forwards += term(rank, at);
            backwards += term(shoal_size(group) - 1 - rank, at);
        }
        differing += forwards != backwards;
    }
    assert_true(differing > 0);
}

/* A group, with an operator of each kind that has one. */
typedef struct sums {
    shoal_group *group;
    shoal_operator *ops[OPERATORS];
} sums;

static sums declare_sums(shoal_group *group) {
    static const shoal_kind DECLARED[] = {SHOAL_REDUCE, SHOAL_ALLREDUCE, SHOAL_REDUCE_SCATTER};
    static const char *const NAMES[] = {"reduce", "allreduce", "reduce-scatter"};
    sums made = {.group = group};
    for (int kind = 0; kind < OPERATORS; kind++)
        assert_ok(shoal_declare_operator(
            group, NAMES[kind], SHOAL_OPERATOR(.kind = DECLARED[kind], .type = SHOAL_DOUBLE, .reduction = SHOAL_SUM),
            &made.ops[kind]));
    return made;
}

static shoal_status call_directly(shoal_group *group, int kind, size_t count) {
    switch (kind) {
    case REDUCE: return shoal_reduce(group, input, output, count, SHOAL_DOUBLE, SHOAL_SUM, 0, NULL);
    case ALLREDUCE: return shoal_allreduce(group, input, output, count, SHOAL_DOUBLE, SHOAL_SUM, NULL);
    case REDUCE_SCATTER: return shoal_reduce_scatter(group, input, output, count, SHOAL_DOUBLE, SHOAL_SUM, NULL);
    case SCAN: return shoal_scan(group, input, output, count, SHOAL_DOUBLE, SHOAL_SUM, NULL);
    default: return shoal_exscan(group, input, output, count, SHOAL_DOUBLE, SHOAL_SUM, NULL);
    }
}

static void sum(shoal_group *group, shoal_operator *op, int kind, size_t count) {
    memset(output, 0, count * sizeof *output);
    assert_ok(op ? shoal_apply(op, input, output, count, NULL) : call_directly(group, kind, count));
}

static void assert_same_bits(const sums *each, int size) {
    for (int kind = 0; kind < KINDS; kind++) {
        for (int way = 0; way <= (kind < OPERATORS); way++) {
            sum(each->group, way ? each->ops[kind] : NULL, kind, COUNTS[size]);
            if (memcmp((void *)output, (void *)first[kind][size], COUNTS[size] * sizeof *output) != 0)
                fail_msg("kind %d of %zu, %s, rounds otherwise", kind, COUNTS[size], way ? "declared" : "direct");
        }
    }
}

static void assert_same_bits_at_every_size(const sums *each) {
    for (int size = 0; size < SIZES; size++) assert_same_bits(each, size);
}

static void give_up_a_call_of_each(const sums *each) {
    const shoal_options *cancelled = SHOAL_WITH(.token = &(shoal_token){.cancelled_ = true});
    assert_status(shoal_barrier(each->group, cancelled), SHOAL_CANCELLED);
    for (int kind = 0; kind < OPERATORS; kind++)
        assert_status(shoal_apply(each->ops[kind], input, output, 1, cancelled), SHOAL_CANCELLED);
    assert_ok(shoal_barrier(each->group, NULL));
}

static void sums_keep_their_bits(shoal_group *group) {
    for (size_t at = 0; at < LONGEST; at++) input[at] = term(shoal_rank(group), at);
    for (int at = 0; at < KINDS * SIZES; at++) {
        sum(group, NULL, at / SIZES, COUNTS[at % SIZES]);
        memcpy(first[at / SIZES][at % SIZES], output, sizeof output);
    }
    sums own = declare_sums(group), other;
    for (int call = 0; call < 45; call++) assert_same_bits(&own, call % (SIZES - 1));
    assert_same_bits_at_every_size(&own);
    for (int made = 0; made < CROWD; made++) {
        char name[32];
        snprintf(name, sizeof name, "other %d", made);
        assert_ok(shoal_declare_group(group, name, SHOAL_GROUP(.members = NULL), &other.group));
        other = declare_sums(other.group);
        assert_same_bits(&other, made % (SIZES - 1));
    }
    assert_same_bits_at_every_size(&other);
    give_up_a_call_of_each(&own);
    assert_same_bits_at_every_size(&own);
}

int main(int argc, char **argv) {
    const member_test tests[] = {MEMBER_TEST(the_terms_have_sums_that_depend_on_the_order),
                                 MEMBER_TEST(sums_keep_their_bits)};
    return run_member_suite(argc, argv, tests, sizeof tests / sizeof *tests);
}
