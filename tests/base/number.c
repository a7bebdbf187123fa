/* Reading numbers: what is taken, what is refused, and that a refusal changes nothing. */
#include "base/number.h"

#include "support/test.h"

#include <errno.h>
#include <limits.h>
#include <math.h>

static void integers_are_read_to_their_limits(void **state) {
    (void)state;
    assert_int_equal(sh_integer_or(" +12 \r\n", 12, 12, 0), 12);
    assert_true(sh_integer_or("-9223372036854775808", LONG_MIN, 0, 0) == LONG_MIN);
    assert_true(sh_integer_or("9223372036854775807", 0, LONG_MAX, 0) == LONG_MAX);
    const char *refused[] = {
        NULL, "", "-", "- 1", "1 2", "2.9", "1e3", "0x10", "9223372036854775808", "18446744073709551617"};
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++)
        assert_int_equal(sh_integer_or(refused[i], LONG_MIN, LONG_MAX, 7), 7);
    assert_int_equal(sh_integer_or("3", 4, 5, 7) + sh_integer_or("6", 4, 5, 7), 14);

    uint64_t value = 0;
    assert_true(sh_parse_unsigned("18446744073709551615", 0, UINT64_MAX, &value));
    assert_false(sh_parse_unsigned("18446744073709551616", 0, UINT64_MAX, &value));
    assert_false(sh_parse_unsigned("-1", 0, UINT64_MAX, &value));
    assert_true(value == UINT64_MAX);
}

static void reals_are_finite_and_decimal(void **state) {
    (void)state;
    double value = 0;
    assert_true(sh_parse_real("9007199254740993", 0, INFINITY, &value) && value == 9007199254740992.0);
    assert_true(sh_parse_real("100000000000000000000000", 0, INFINITY, &value) && value == 1e23);
    assert_true(sh_parse_real(" -.5E+1\n", -5, -5, &value));
    const char *refused[] = {NULL, "", ".", "1,5", "1e", "nan", "inf", "1e999", "0x1p3", "-0X1", "-6"};
    errno = 0;
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++)
        assert_false(sh_parse_real(refused[i], -5, INFINITY, &value));
    assert_true(value == -5 && errno == 0);
}

static void scanning_moves_only_past_a_good_number(void **state) {
    (void)state;
    const char *text = "3-4 2Ef";
    long whole;
    double real;
    assert_true(sh_scan_integer(&text, 0, 9, &whole) && whole == 3);
    assert_false(sh_scan_integer(&text, 0, 9, &whole));
    assert_true(sh_scan_integer(&text, -9, 9, &whole) && whole == -4);
    assert_true(sh_scan_real(&text, 0, 9, &real) && real == 2);
    assert_string_equal(text, "Ef");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(integers_are_read_to_their_limits),
                                       cmocka_unit_test(reals_are_finite_and_decimal),
                                       cmocka_unit_test(scanning_moves_only_past_a_good_number)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
