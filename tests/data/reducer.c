/* Every kernel that this processor runs, against plain scalar arithmetic. */
#include "data/kernels.h"

#include "support/test.h"

#include <float.h>
#include <math.h>

enum { MOST_BYTES = 3 * 64, ROOM = MOST_BYTES + 2 * 64, GUARD = 0xa5 };

typedef enum family { RAW, TRUTH, SIGNED, UNSIGNED, REAL, COMPLEX, INDEXED } family;

static const struct {
    family family;
    sh_element first, second;
} kinds[SH_ELEMENT_KINDS] = {
    [SH_ELEMENT_BOOL] = {.family = TRUTH},
    [SH_ELEMENT_INT8... SH_ELEMENT_INT128] = {.family = SIGNED},
    [SH_ELEMENT_UINT8... SH_ELEMENT_UINT64] = {.family = UNSIGNED},
    [SH_ELEMENT_HALF... SH_ELEMENT_QUAD] = {.family = REAL},
    [SH_ELEMENT_HALF_COMPLEX] = {COMPLEX, SH_ELEMENT_HALF, SH_ELEMENT_HALF},
    [SH_ELEMENT_FLOAT_COMPLEX] = {COMPLEX, SH_ELEMENT_FLOAT, SH_ELEMENT_FLOAT},
    [SH_ELEMENT_DOUBLE_COMPLEX] = {COMPLEX, SH_ELEMENT_DOUBLE, SH_ELEMENT_DOUBLE},
    [SH_ELEMENT_LONG_DOUBLE_COMPLEX] = {COMPLEX, SH_ELEMENT_LONG_DOUBLE, SH_ELEMENT_LONG_DOUBLE},
    [SH_ELEMENT_QUAD_COMPLEX] = {COMPLEX, SH_ELEMENT_QUAD, SH_ELEMENT_QUAD},
    [SH_ELEMENT_INT16_INDEX] = {INDEXED, SH_ELEMENT_INT16, SH_ELEMENT_INT32},
    [SH_ELEMENT_INT32_INDEX] = {INDEXED, SH_ELEMENT_INT32, SH_ELEMENT_INT32},
    [SH_ELEMENT_INT64_INDEX] = {INDEXED, SH_ELEMENT_INT64, SH_ELEMENT_INT32},
    [SH_ELEMENT_FLOAT_INDEX] = {INDEXED, SH_ELEMENT_FLOAT, SH_ELEMENT_INT32},
    [SH_ELEMENT_DOUBLE_INDEX] = {INDEXED, SH_ELEMENT_DOUBLE, SH_ELEMENT_INT32},
    [SH_ELEMENT_LONG_DOUBLE_INDEX] = {INDEXED, SH_ELEMENT_LONG_DOUBLE, SH_ELEMENT_INT32},
    [SH_ELEMENT_FLOAT_PAIR] = {INDEXED, SH_ELEMENT_FLOAT, SH_ELEMENT_FLOAT},
    [SH_ELEMENT_DOUBLE_PAIR] = {INDEXED, SH_ELEMENT_DOUBLE, SH_ELEMENT_DOUBLE},
};

/* MPI 5.0, section 6.9.2. */
static bool applies(sh_operator kind, sh_element element) {
    family family = kinds[element].family;
    bool integer = family == SIGNED || family == UNSIGNED;
    switch (kind) {
    case SH_OPERATOR_SUM ... SH_OPERATOR_PRODUCT: return integer || family == REAL || family == COMPLEX;
    case SH_OPERATOR_MIN ... SH_OPERATOR_MAX: return integer || family == REAL;
    case SH_OPERATOR_BIT_AND ... SH_OPERATOR_BIT_XOR: return integer || element == SH_ELEMENT_BYTE;
    case SH_OPERATOR_AND ... SH_OPERATOR_XOR: return integer || family == TRUTH;
    case SH_OPERATOR_MIN_INDEX ... SH_OPERATOR_MAX_INDEX: return family == INDEXED;
    default: return false;
    }
}

typedef union number {
    uint16_t half;
    float single;
    double twice;
    long double extended;
    sh_quad quad;
    __int128 integer;
} number;

static __int128 integer_at(sh_element element, const char *at) {
    size_t bytes = sh_element_bytes(element);
    __int128 value = kinds[element].family == SIGNED && at[bytes - 1] & 0x80 ? -1 : 0;
    memcpy(&value, at, bytes);
    return value;
}

static double half_value(uint16_t bits) {
    int exponent = bits >> 10 & 31, digits = bits & 1023;
    double value = exponent ? ldexp(1024 + digits, exponent - 25) : ldexp(digits, -24);
    if (exponent == 31) value = digits ? NAN : INFINITY;
    return bits >> 15 ? -value : value;
}

static sh_quad value_at(sh_element element, const char *at) {
    number n;
    memcpy(&n, at, sh_element_bytes(element));
    switch (element) {
    case SH_ELEMENT_HALF: return half_value(n.half);
    case SH_ELEMENT_FLOAT: return n.single;
    case SH_ELEMENT_DOUBLE: return n.twice;
    case SH_ELEMENT_LONG_DOUBLE: return n.extended;
    case SH_ELEMENT_QUAD: return n.quad;
    default: return (sh_quad)integer_at(element, at);
    }
}

static double nearest_half(double value) {
    int exponent;
    (void)frexp(value, &exponent);
    double unit = ldexp(1, exponent < -13 ? -24 : exponent - 11), rounded = nearbyint(value / unit) * unit;
    return fabs(rounded) > 65504 ? copysign(INFINITY, value) : rounded;
}

/* One operation in the element's own precision. Halves are computed as floats, and rounded when stored. */
static sh_quad compute(sh_element element, sh_quad a, bool product, sh_quad b) {
    if (element == SH_ELEMENT_LONG_DOUBLE)
        return product ? (long double)a * (long double)b : (long double)a + (long double)b;
    sh_quad result = product ? a * b : a + b;
    if (element == SH_ELEMENT_QUAD) return result;
    return element == SH_ELEMENT_DOUBLE ? (double)result : (float)result;
}

static bool is_nan(sh_quad value) { return isnan((double)value); }
static bool is_negative(sh_quad value) { return signbit((double)value); }

static void check_value(sh_element element, const char *out, sh_quad expected) {
    if (element == SH_ELEMENT_HALF) expected = nearest_half((double)expected);
    sh_quad found = value_at(element, out);
    if (is_nan(expected) ? !is_nan(found) : found != expected || is_negative(found) != is_negative(expected))
        fail_msg("a %s is %La, not %La", sh_element_name(element), (long double)found, (long double)expected);
}

static sh_quad real_result(sh_operator kind, sh_element element, sh_quad a, sh_quad b) {
    if (kind <= SH_OPERATOR_PRODUCT) return compute(element, a, kind == SH_OPERATOR_PRODUCT, b);
    if (is_nan(a) || is_nan(b)) return NAN;
    return (a == b ? is_negative(a) : a < b) == (kind == SH_OPERATOR_MIN) ? a : b;
}

static unsigned __int128 integer_result(sh_operator kind, __int128 a, __int128 b) {
    unsigned __int128 x = (unsigned __int128)a, y = (unsigned __int128)b;
    switch (kind) {
    case SH_OPERATOR_SUM: return x + y;
    case SH_OPERATOR_PRODUCT: return x * y;
    case SH_OPERATOR_MIN: return a < b ? x : y;
    case SH_OPERATOR_MAX: return a > b ? x : y;
    case SH_OPERATOR_BIT_AND: return x & y;
    case SH_OPERATOR_BIT_OR: return x | y;
    case SH_OPERATOR_BIT_XOR: return x ^ y;
    case SH_OPERATOR_AND: return x && y;
    case SH_OPERATOR_OR: return x || y;
    default: return !x != !y;
    }
}

static void check_complex(sh_operator kind, sh_element part, const char *out, const char *left, const char *right) {
    size_t next = sh_element_bytes(part);
    sh_quad a = value_at(part, left), b = value_at(part, left + next);
    sh_quad c = value_at(part, right), d = value_at(part, right + next);
    if (kind == SH_OPERATOR_SUM) {
        check_value(part, out, compute(part, a, false, c));
        check_value(part, out + next, compute(part, b, false, d));
    } else {
        check_value(part, out, compute(part, compute(part, a, true, c), false, -compute(part, b, true, d)));
        check_value(part, out + next, compute(part, compute(part, a, true, d), false, compute(part, b, true, c)));
    }
}

static const char *indexed_result(sh_operator kind, sh_element element, const char *left, const char *right) {
    sh_element value = kinds[element].first, index = kinds[element].second;
    sh_quad a = value_at(value, left), b = value_at(value, right);
    size_t next = sh_element_bytes(value);
    if (is_nan(a) != is_nan(b)) return is_nan(a) ? left : right;
    if (a == b || is_nan(a)) return value_at(index, left + next) <= value_at(index, right + next) ? left : right;
    return (a < b) == (kind == SH_OPERATOR_MIN_INDEX) ? left : right;
}

static void check_element(sh_operator kind, sh_element element, const char *out, const char *left, const char *right) {
    if (kinds[element].family == REAL) {
        check_value(element, out, real_result(kind, element, value_at(element, left), value_at(element, right)));
    } else if (kinds[element].family == COMPLEX) {
        check_complex(kind, kinds[element].first, out, left, right);
    } else if (kinds[element].family == INDEXED) {
        assert_memory_equal(out, indexed_result(kind, element, left, right), sh_element_bytes(element));
    } else {
        unsigned __int128 expected = integer_result(kind, integer_at(element, left), integer_at(element, right));
        assert_memory_equal(out, &expected, sh_element_bytes(element));
    }
}

/* Half of all values are from a few awkward ones, so that those often meet each other. */
static void draw_number(test_random *random, sh_element element, char *to) {
    const double reals[] = {0.0,      -0.0,        1, -1, INFINITY, -INFINITY, nan("1"), -nan("0x4000000000000"),
                            0x1p-149, DBL_TRUE_MIN};
    const uint16_t halves[] = {0, 0x8000, 1, 0x3c00, 0x7bff, 0x7c00, 0xfc00, 0x7e01};
    size_t bytes = sh_element_bytes(element);
    for (size_t i = 0; i < bytes; i++) to[i] = (char)test_random_below(random, 256);
    bool awkward = test_random_below(random, 2);
    if (!awkward && element != SH_ELEMENT_LONG_DOUBLE) return; /* not all of whose patterns are numbers */
    double real = awkward ? reals[test_random_below(random, SH_COUNT_OF(reals))] : erand48(random->state) - 0.5;
    number n = {.integer = 0};
    switch (element) {
    case SH_ELEMENT_HALF: n.half = halves[test_random_below(random, SH_COUNT_OF(halves))]; break;
    case SH_ELEMENT_FLOAT: n.single = (float)real; break;
    case SH_ELEMENT_DOUBLE: n.twice = real; break;
    case SH_ELEMENT_LONG_DOUBLE: n.extended = real / 3.0L; break;
    case SH_ELEMENT_QUAD: n.quad = real; break;
    default: n.integer = (__int128)test_random_below(random, 3) - 1;
    }
    memcpy(to, &n, bytes);
}

static void draw(test_random *random, sh_element element, char *to, size_t bytes) {
    sh_element first = kinds[element].first;
    for (char *at = to; at < to + bytes; at += sh_element_bytes(element)) {
        draw_number(random, first ? first : element, at);
        if (first) draw_number(random, kinds[element].second, at + sh_element_bytes(first));
    }
}

/* Each length, aliasing and alignment gives the bits that the first elements gave one by one, and writes no more. */
static void check_shapes(const sh_reducer *reducer, const char *expected, const char *left, const char *right,
                         size_t most) {
    size_t turn = 0;
    for (size_t bytes = 0; bytes <= most; bytes += reducer->element_bytes)
        for (size_t target = 0; target < 3; target++, turn++) {
            _Alignas(64) char rooms[3][ROOM], after[3][ROOM];
            size_t starts[3] = {turn % 64, turn * 7 % 64, turn * 13 % 64};
            memset(rooms, GUARD, sizeof rooms);
            memcpy(&rooms[0][starts[0]], left, bytes);
            memcpy(&rooms[1][starts[1]], right, bytes);
            memcpy(after, rooms, sizeof rooms);
            memcpy(&after[target][starts[target]], expected, bytes);
            reducer->apply(reducer, &rooms[target][starts[target]], &rooms[0][starts[0]], &rooms[1][starts[1]], bytes);
            if (memcmp(rooms, after, sizeof rooms) != 0) assert_memory_equal(rooms, after, sizeof rooms);
        }
}

static void check_kernels(test_random *random, sh_operator kind, sh_element element) {
    const sh_reducer *reducer = sh_reducer_find(kind, element), *levels = sh_vector_reducers[kind][element];
    size_t each = sh_element_bytes(element), bytes = MOST_BYTES / each * each;
    assert_int_equal(reducer->element_bytes, each);
    assert_int_equal(reducer->operator_kind, kind);
    for (size_t round = 0; round < 4 * each; round++) {
        char left[MOST_BYTES], right[MOST_BYTES], expected[MOST_BYTES];
        draw(random, element, left, bytes);
        draw(random, element, right, bytes);
        for (size_t at = 0; at < bytes; at += each) {
            reducer->apply(reducer, expected + at, left + at, right + at, each);
            check_element(kind, element, expected + at, left + at, right + at);
        }
        check_shapes(reducer, expected, left, right, bytes);
        for (size_t level = 0; levels && level < sh_cpu_vectors(); level++)
            check_shapes(&levels[level], expected, left, right, bytes);
    }
}

static void kernels_match_scalar_arithmetic(void **state) {
    (void)state;
    test_random random = test_random_seeded(1);
    for (sh_operator kind = 0; kind < SH_OPERATOR_KINDS; kind++)
        for (sh_element element = 0; element < SH_ELEMENT_KINDS; element++) {
            assert_int_equal(sh_reducer_find(kind, element) != NULL, applies(kind, element));
            if (applies(kind, element)) check_kernels(&random, kind, element);
        }
}

static void every_half_is_rounded_to_nearest(void **state) {
    (void)state;
    for (sh_operator kind = SH_OPERATOR_SUM; kind <= SH_OPERATOR_PRODUCT; kind++) {
        const sh_reducer *reducer = sh_reducer_find(kind, SH_ELEMENT_HALF);
        for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) {
            uint16_t left = (uint16_t)bits, right = 0x3800, out; /* a half makes ties, as a term and as a factor */
            reducer->apply(reducer, &out, &left, &right, sizeof out);
            check_element(kind, SH_ELEMENT_HALF, (char *)&out, (char *)&left, (char *)&right);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_match_scalar_arithmetic),
        cmocka_unit_test(every_half_is_rounded_to_nearest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
