/* Kernels that take an element at a time: for numbers that vector units do not know, complex products, and values
 * with an index. Each kind of number N has a type N_value to compute in, a size N_bytes, N_load and N_store. */
#include "data/kernels.h"

#include <float.h>
#include <string.h>

/* NOLINTBEGIN(bugprone-macro-parentheses,misc-redundant-expression): arguments are types, and a != a finds NaNs */

#define IS_NEGATIVE(value) __builtin_signbit((double)(value))

/* The x87's long double has padding, which is zeroed so that equal results are equal bytes. */
#define NUMBER(name, Type, used_bytes)                                          \
    typedef Type name##_value;                                                  \
    enum { name##_bytes = sizeof(Type) };                                       \
    __attribute__((unused)) SH_INLINE Type name##_load(const char *from) {      \
        Type value;                                                             \
        memcpy(&value, from, sizeof value);                                     \
        return value;                                                           \
    }                                                                           \
    __attribute__((unused)) SH_INLINE void name##_store(char *to, Type value) { \
        memset(to, 0, sizeof value);                                            \
        memcpy(to, &value, used_bytes);                                         \
    }

NUMBER(int16, int16_t, 2)
NUMBER(int32, int32_t, 4)
NUMBER(int64, int64_t, 8)
NUMBER(int128, __int128, 16)
NUMBER(uint128, unsigned __int128, 16)
NUMBER(float, float, 4)
NUMBER(double, double, 8)
NUMBER(extended, long double, LDBL_MANT_DIG == 64 ? 10 : sizeof(long double))
NUMBER(quad, sh_quad, 16)

/* Not every compiler has _Float16. A float has over twice its digits, so rounding twice does no harm. */
typedef float half_value;
enum { half_bytes = 2, HALF_SIGN = 0x8000, HALF_INFINITY = 0x7c00, HALF_NAN = 0x7e00, HALF_LEAST_NORMAL = 0x400 };
enum { EXTRA_DIGITS = 13, EXTRA_BIAS = (127 - 15) << 23 };

static float half_load(const char *from) {
    uint16_t half = (uint16_t)int16_load(from);
    int32_t magnitude = half & ~HALF_SIGN, bits = (magnitude << EXTRA_DIGITS) + EXTRA_BIAS;
    if (magnitude >= HALF_INFINITY) bits += EXTRA_BIAS;
    float value = magnitude < HALF_LEAST_NORMAL ? (float)magnitude * 0x1p-24F : float_load((const char *)&bits);
    return half & HALF_SIGN ? -value : value;
}

static int32_t half_magnitude(float value) {
    if (value != value) return HALF_NAN;
    if (value >= 0x1p16F) return HALF_INFINITY;
    if (value < 0x1p-14F) return (int32_t)((value * 0x1p24F + 0x1p23F) - 0x1p23F); /* the sum rounds it to a whole */
    int32_t bits = int32_load((const char *)&value) - EXTRA_BIAS;
    return (bits + (1 << (EXTRA_DIGITS - 1)) - 1 + (bits >> EXTRA_DIGITS & 1)) >> EXTRA_DIGITS; /* ties to even */
}

static void half_store(char *to, float value) {
    int16_store(
        to, (int16_t)(half_magnitude(__builtin_fabsf(value)) | (value == value && IS_NEGATIVE(value) ? HALF_SIGN : 0)));
}

/* `step` sets the element at `to` from those at `x` and `y`, and reads them before it writes. */
#define KERNEL(name, element_bytes, step)                                               \
    static SH_KERNEL(name) {                                                            \
        (void)reducer;                                                                  \
        for (size_t done = 0; done < bytes; done += (element_bytes)) {                  \
            const char *x = (const char *)left + done, *y = (const char *)right + done; \
            char *to = (char *)out + done;                                              \
            step;                                                                       \
        }                                                                               \
    }

#define NUMBER_KERNEL(name, N, result) \
    KERNEL(name##_##N, N##_bytes, N##_value a = N##_load(x); N##_value b = N##_load(y); N##_store(to, result))

#define REAL_KERNELS(N)                                                          \
    NUMBER_KERNEL(sum, N, a + b)                                                 \
    NUMBER_KERNEL(product, N, (a * b))                                           \
    NUMBER_KERNEL(min, N, a != a || a < b || (a == b && IS_NEGATIVE(a)) ? a : b) \
    NUMBER_KERNEL(max, N, a != a || a > b || (a == b && IS_NEGATIVE(b)) ? a : b)

/* Out of line, so that every element meets the same instructions, and thus the same choice between NaNs. */
#define COMPLEX_PRODUCT_KERNEL(N)                                                  \
    SH_NOINLINE static void multiply_##N(char *to, const char *x, const char *y) { \
        N##_value a = N##_load(x), b = N##_load(x + N##_bytes);                    \
        N##_value c = N##_load(y), d = N##_load(y + N##_bytes);                    \
        N##_store(to, (a * c) - (b * d));                                          \
        N##_store(to + N##_bytes, (a * d) + (b * c));                              \
    }                                                                              \
    KERNEL(product_complex_##N, (size_t)2 * N##_bytes, multiply_##N(to, x, y))

/* A NaN beats any number, and of values that tie the lower index wins. */
#define BEATS(a, better, b) (a better b || (__builtin_isnan((double)a) && !__builtin_isnan((double)b)))
#define INDEX_KERNEL(name, better, N, Index)                                                         \
    SH_INLINE bool name##_##N##_##Index##_wins(const char *x, const char *y) {                       \
        N##_value a = N##_load(x), b = N##_load(y);                                                  \
        return BEATS(a, better, b) ||                                                                \
               (!BEATS(b, better, a) && Index##_load(x + N##_bytes) <= Index##_load(y + N##_bytes)); \
    }                                                                                                \
    KERNEL(name##_##N##_##Index, N##_bytes + Index##_bytes, char winner[N##_bytes + Index##_bytes];  \
           memcpy(winner, name##_##N##_##Index##_wins(x, y) ? x : y, sizeof winner);                 \
           memcpy(to, winner, sizeof winner))
#define INDEX_KERNELS(N, Index) INDEX_KERNEL(min, <, N, Index) INDEX_KERNEL(max, >, N, Index)

NUMBER_KERNEL(sum, uint128, a + b)
NUMBER_KERNEL(product, uint128, (a * b))
NUMBER_KERNEL(min, int128, a < b ? a : b)
NUMBER_KERNEL(max, int128, a > b ? a : b)
NUMBER_KERNEL(bit_and, uint128, (a & b))
NUMBER_KERNEL(bit_or, uint128, a | b)
NUMBER_KERNEL(bit_xor, uint128, a ^ b)
NUMBER_KERNEL(and, uint128, (a && b))
NUMBER_KERNEL(or, uint128, a || b)
NUMBER_KERNEL(xor, uint128, !a != !b)
REAL_KERNELS(half)
REAL_KERNELS(extended)
REAL_KERNELS(quad)
COMPLEX_PRODUCT_KERNEL(half)
COMPLEX_PRODUCT_KERNEL(float)
COMPLEX_PRODUCT_KERNEL(double)
COMPLEX_PRODUCT_KERNEL(extended)
COMPLEX_PRODUCT_KERNEL(quad)
INDEX_KERNELS(int16, int32)
INDEX_KERNELS(int32, int32)
INDEX_KERNELS(int64, int32)
INDEX_KERNELS(float, int32)
INDEX_KERNELS(double, int32)
INDEX_KERNELS(extended, int32)
INDEX_KERNELS(float, float)
INDEX_KERNELS(double, double)

#define ENTRY(kind, element, name, bytes) \
    [SH_OPERATOR_##kind][SH_ELEMENT_##element] = &(const sh_reducer) { name, bytes, SH_OPERATOR_##kind, true }
#define COMPLEX_PRODUCT_ENTRY(element, N) ENTRY(PRODUCT, element##_COMPLEX, product_complex_##N, (size_t)2 * N##_bytes)
#define REAL_ENTRIES(element, N)                                                              \
    ENTRY(SUM, element, sum_##N, N##_bytes), ENTRY(PRODUCT, element, product_##N, N##_bytes), \
        ENTRY(MIN, element, min_##N, N##_bytes), ENTRY(MAX, element, max_##N, N##_bytes),     \
        ENTRY(SUM, element##_COMPLEX, sum_##N, (size_t)2 * N##_bytes), COMPLEX_PRODUCT_ENTRY(element, N)
#define INDEX_ENTRIES(element, N, Index)                                     \
    ENTRY(MIN_INDEX, element, min_##N##_##Index, N##_bytes + Index##_bytes), \
        ENTRY(MAX_INDEX, element, max_##N##_##Index, N##_bytes + Index##_bytes)

/* NOLINTEND(bugprone-macro-parentheses,misc-redundant-expression) */

const sh_reducer *const sh_scalar_reducers[SH_OPERATOR_KINDS][SH_ELEMENT_KINDS] = {
    ENTRY(SUM, INT128, sum_uint128, 16),
    ENTRY(PRODUCT, INT128, product_uint128, 16),
    ENTRY(MIN, INT128, min_int128, 16),
    ENTRY(MAX, INT128, max_int128, 16),
    ENTRY(BIT_AND, INT128, bit_and_uint128, 16),
    ENTRY(BIT_OR, INT128, bit_or_uint128, 16),
    ENTRY(BIT_XOR, INT128, bit_xor_uint128, 16),
    ENTRY(AND, INT128, and_uint128, 16),
    ENTRY(OR, INT128, or_uint128, 16),
    ENTRY(XOR, INT128, xor_uint128, 16),
    REAL_ENTRIES(HALF, half),
    REAL_ENTRIES(LONG_DOUBLE, extended),
    REAL_ENTRIES(QUAD, quad),
    COMPLEX_PRODUCT_ENTRY(FLOAT, float),
    COMPLEX_PRODUCT_ENTRY(DOUBLE, double),
    INDEX_ENTRIES(INT16_INDEX, int16, int32),
    INDEX_ENTRIES(INT32_INDEX, int32, int32),
    INDEX_ENTRIES(INT64_INDEX, int64, int32),
    INDEX_ENTRIES(FLOAT_INDEX, float, int32),
    INDEX_ENTRIES(DOUBLE_INDEX, double, int32),
    INDEX_ENTRIES(LONG_DOUBLE_INDEX, extended, int32),
    INDEX_ENTRIES(FLOAT_PAIR, float, float),
    INDEX_ENTRIES(DOUBLE_PAIR, double, double),
};
