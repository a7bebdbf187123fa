/* The exact sum, against totals known by hand, the processor's own addition, and integer arithmetic. */
#include "data/exact.h"

#include "support/test.h"

#include <float.h>
#include <math.h>

static void assert_same(double found, double expected) {
    if (isnan(expected) ? !isnan(found) : found != expected || !signbit(found) != !signbit(expected))
        fail_msg("%a is not %a", found, expected);
}

/* Sums in one accumulator, and again backwards by reducing an accumulator for each term. */
static void check_total(double expected, const double *terms, size_t count) {
    sh_exact added = {0}, reduced = {0}, one;
    for (size_t i = 0; i < count; i++) {
        sh_exact_add(&added, terms[i]);
        sh_exact_widen(&one, &terms[count - 1 - i], 1);
        sh_exact_reducer.apply(&sh_exact_reducer, &reduced, &one, &reduced, sizeof one);
    }
    assert_memory_equal(&added, &reduced, sizeof added);
    double total;
    sh_exact_round(&total, &reduced, 1);
    assert_same(total, expected);
}

#define CHECK(expected, ...) \
    check_total(expected, (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double))

static void edges_are_right(void **state) {
    (void)state;
    check_total(0.0, NULL, 0);
    CHECK(-0.0, -0.0, -0.0);
    CHECK(0.0, -0.0, 0.0);
    CHECK(0.0, -1, 1, -0.0);
    CHECK(DBL_TRUE_MIN, DBL_MAX, DBL_TRUE_MIN, -DBL_MAX);
    CHECK(DBL_MAX, DBL_MAX, DBL_MAX, -DBL_MAX);
    CHECK(-INFINITY, -DBL_MAX, -DBL_MAX);
    CHECK(INFINITY, DBL_MAX, 0x1p970);
    CHECK(DBL_MAX, DBL_MAX, 0x1p970, -DBL_TRUE_MIN);
    CHECK(1, 1, 0x1p-53);
    CHECK(1 + 0x1p-52, 1, 0x1p-53, DBL_TRUE_MIN);
    CHECK(DBL_MIN - DBL_TRUE_MIN, DBL_MIN, -DBL_TRUE_MIN);
    CHECK(2 * DBL_MIN + 4 * DBL_TRUE_MIN, 2 * DBL_MIN, 3 * DBL_TRUE_MIN);
    CHECK(-INFINITY, DBL_MAX, DBL_MAX, -INFINITY);
    CHECK(NAN, INFINITY, 1, -INFINITY);
    CHECK(NAN, INFINITY, NAN);
}

static double draw(test_random *random, int exponent) {
    double digits = (double)(test_random_below(random, 1 << 27) << 26 | test_random_below(random, 1 << 26));
    return ldexp(test_random_below(random, 2) ? digits : -digits, exponent);
}

static void two_terms_add_as_on_the_processor(void **state) {
    (void)state;
    test_random random = test_random_seeded(2);
    for (int round = 0; round < 20000; round++) {
        int exponent = (int)test_random_below(&random, 2100) - 1128;
        double a = draw(&random, exponent), b = draw(&random, exponent - (int)test_random_below(&random, 60));
        double noise = draw(&random, (int)test_random_below(&random, 2000) - 1074);
        if (a != 0) CHECK(a + b, a, noise, b, -noise);
    }
}

static void many_terms_add_as_integers(void **state) {
    (void)state;
    test_random random = test_random_seeded(3);
    for (int round = 0; round < 1000; round++) {
        int scale = (int)test_random_below(&random, 1900) - 1000;
        double terms[40];
        __int128 sum = 0;
        for (size_t i = 0; i < SH_COUNT_OF(terms); i++) {
            double whole = draw(&random, (int)test_random_below(&random, 64));
            sum += (__int128)whole;
            terms[i] = ldexp(whole, scale);
        }
        check_total(ldexp((double)sum, scale), terms, SH_COUNT_OF(terms));
    }
}

static void arrays_fold_element_by_element(void **state) {
    (void)state;
    sh_exact left[3], right[3];
    double totals[3];
    sh_exact_widen(left, (double[]){-1, INFINITY, 2}, 3);
    sh_exact_widen(right, (double[]){3, 1, -5}, 3);
    sh_exact_reducer.apply(&sh_exact_reducer, left, left, right, sizeof left);
    sh_exact_round(totals, left, 3);
    assert_memory_equal(totals, ((double[]){2, INFINITY, -3}), sizeof totals);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edges_are_right),
        cmocka_unit_test(two_terms_add_as_on_the_processor),
        cmocka_unit_test(many_terms_add_as_integers),
        cmocka_unit_test(arrays_fold_element_by_element),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
