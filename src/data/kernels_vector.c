/* Kernels for the numbers that vector units know. An operator is one expression over the compiler's generic vectors,
 * compiled for each register width. Even a lone element goes through a vector, so no length can give other bits. */
#include "data/kernels.h"

#include <string.h>

/* NOLINTBEGIN(bugprone-macro-parentheses,misc-redundant-expression): arguments are types, and a == a finds NaNs */

/* The operators, on vectors `a` and `b`. A comparison yields all ones or all zeros in each lane, as does `Bits`. */
#define SUM (a + b)
#define PRODUCT (a * b)
#define MIN (a ^ ((a ^ b) & (Vector)(b < a)))
#define MAX (a ^ ((a ^ b) & (Vector)(b > a)))
#define BIT_AND (a & b)
#define BIT_OR (a | b)
#define BIT_XOR (a ^ b)
#define AND (Vector)(((a == 0) | (b == 0)) + 1)
#define OR (Vector)(((a | b) == 0) + 1)
#define XOR (Vector)(((a == 0) ^ (b == 0)) & 1)

/* Which of two NaNs survives depends on an order of operands that the compiler may choose, so a NaN meets a zero. */
#define Bits __typeof__(a < b)
#define B_UNLESS_A_IS_NAN (Vector)((Bits)b & (a == a))
#define REAL_SUM (a + B_UNLESS_A_IS_NAN)
#define REAL_PRODUCT (a * B_UNLESS_A_IS_NAN)

/* Where neither is less, their bits are merged: that keeps a NaN, and prefers -0. */
#define LESSER(x, y) (Vector)(((Bits)(x) & ~((y) < (x))) | ((Bits)(y) & ~((x) < (y))))
#define REAL_MIN LESSER(a, b)
#define REAL_MAX (-LESSER(-a, -b))

#define REDUCE_WHOLE_VECTORS(width, Type, operation)             \
    for (; bytes - done >= width; done += width) {               \
        typedef Type Vector __attribute__((vector_size(width))); \
        Vector a, b;                                             \
        memcpy(&a, (const char *)left + done, sizeof a);         \
        memcpy(&b, (const char *)right + done, sizeof b);        \
        a = operation;                                           \
        memcpy((char *)out + done, &a, sizeof a);                \
    }

#define REDUCE_ONE_ELEMENT(Type, operation)                   \
    do {                                                      \
        typedef Type Vector __attribute__((vector_size(16))); \
        Type x, y;                                            \
        memcpy(&x, (const char *)left + done, sizeof x);      \
        memcpy(&y, (const char *)right + done, sizeof y);     \
        Vector a = {x}, b = {y};                              \
        a = operation;                                        \
        memcpy((char *)out + done, &a, sizeof x);             \
    } while (0)

#define BASE_KERNEL(name, Type, operation)                                              \
    SH_NOINLINE static SH_KERNEL(name) {                                                \
        size_t done = 0;                                                                \
        (void)reducer;                                                                  \
        REDUCE_WHOLE_VECTORS(16, Type, operation)                                       \
        for (; done < bytes; done += sizeof(Type)) REDUCE_ONE_ELEMENT(Type, operation); \
    }

/* One element is the commonest length, and takes no branch. */
#define WIDE_KERNEL(name, width, instructions, Type, operation)                                                 \
    __attribute__((target(instructions))) static SH_KERNEL(name##_##width) {                                    \
        size_t done = 0;                                                                                        \
        if (__builtin_expect_with_probability(bytes == sizeof(Type), 1, 0.6)) {                                 \
            REDUCE_ONE_ELEMENT(Type, operation);                                                                \
            return;                                                                                             \
        }                                                                                                       \
        REDUCE_WHOLE_VECTORS(width, Type, operation)                                                            \
        if (done == bytes) return;                                                                              \
        if (done) __builtin_ia32_vzeroupper(); /* gcc 12 forgets it before a tail call */                       \
        name(reducer, (char *)out + done, (const char *)left + done, (const char *)right + done, bytes - done); \
    }

#if defined(__x86_64__)
#define KERNELS(name, Type, operation)             \
    BASE_KERNEL(name, Type, operation)             \
    WIDE_KERNEL(name, 32, "avx2", Type, operation) \
    WIDE_KERNEL(name, 64, "avx512f,avx512bw,avx512dq", Type, operation)
#define LEVELS(name, ...) \
    {name, __VA_ARGS__}, {name##_32, __VA_ARGS__}, { name##_64, __VA_ARGS__ }
#else
#define KERNELS(name, Type, operation) BASE_KERNEL(name, Type, operation)
#define LEVELS(name, ...) \
    { name, __VA_ARGS__ }
#endif

/* Only order depends on the sign, so the unsigned kernels serve the other operators. */
#define INTEGER_KERNELS(bits)                         \
    KERNELS(sum_##bits, uint##bits##_t, SUM)          \
    KERNELS(product_##bits, uint##bits##_t, PRODUCT)  \
    KERNELS(bit_and_##bits, uint##bits##_t, BIT_AND)  \
    KERNELS(bit_or_##bits, uint##bits##_t, BIT_OR)    \
    KERNELS(bit_xor_##bits, uint##bits##_t, BIT_XOR)  \
    KERNELS(and_##bits, uint##bits##_t, AND)          \
    KERNELS(or_##bits, uint##bits##_t, OR)            \
    KERNELS(xor_##bits, uint##bits##_t, XOR)          \
    KERNELS(min_signed_##bits, int##bits##_t, MIN)    \
    KERNELS(max_signed_##bits, int##bits##_t, MAX)    \
    KERNELS(min_unsigned_##bits, uint##bits##_t, MIN) \
    KERNELS(max_unsigned_##bits, uint##bits##_t, MAX)

#define REAL_KERNELS(Type)                      \
    KERNELS(sum_##Type, Type, REAL_SUM)         \
    KERNELS(product_##Type, Type, REAL_PRODUCT) \
    KERNELS(min_##Type, Type, REAL_MIN)         \
    KERNELS(max_##Type, Type, REAL_MAX)

INTEGER_KERNELS(8)
INTEGER_KERNELS(16)
INTEGER_KERNELS(32)
INTEGER_KERNELS(64)
REAL_KERNELS(float)
REAL_KERNELS(double)

#define ENTRY(kind, element, name, bytes) \
    [SH_OPERATOR##kind][SH_ELEMENT_##element] = (const sh_reducer[]) { LEVELS(name, bytes, SH_OPERATOR##kind, true) }

#define BITWISE_ENTRIES(element, bits)                                                                        \
    ENTRY(_BIT_AND, element, bit_and_##bits, (bits) / 8), ENTRY(_BIT_OR, element, bit_or_##bits, (bits) / 8), \
        ENTRY(_BIT_XOR, element, bit_xor_##bits, (bits) / 8)
#define LOGICAL_ENTRIES(element, bits)                                                        \
    ENTRY(_AND, element, and_##bits, (bits) / 8), ENTRY(_OR, element, or_##bits, (bits) / 8), \
        ENTRY(_XOR, element, xor_##bits, (bits) / 8)
#define NUMBER_ENTRIES(element, arithmetic, order, bytes)                                                 \
    ENTRY(_SUM, element, sum_##arithmetic, bytes), ENTRY(_PRODUCT, element, product_##arithmetic, bytes), \
        ENTRY(_MIN, element, min_##order, bytes), ENTRY(_MAX, element, max_##order, bytes)
#define INTEGER_ENTRIES(element, sign, bits)                                                  \
    NUMBER_ENTRIES(element, bits, sign##_##bits, (bits) / 8), BITWISE_ENTRIES(element, bits), \
        LOGICAL_ENTRIES(element, bits)

/* NOLINTEND(bugprone-macro-parentheses,misc-redundant-expression) */

const sh_reducer *const sh_vector_reducers[SH_OPERATOR_KINDS][SH_ELEMENT_KINDS] = {
    BITWISE_ENTRIES(BYTE, 8),
    LOGICAL_ENTRIES(BOOL, 8),
    INTEGER_ENTRIES(INT8, signed, 8),
    INTEGER_ENTRIES(INT16, signed, 16),
    INTEGER_ENTRIES(INT32, signed, 32),
    INTEGER_ENTRIES(INT64, signed, 64),
    INTEGER_ENTRIES(UINT8, unsigned, 8),
    INTEGER_ENTRIES(UINT16, unsigned, 16),
    INTEGER_ENTRIES(UINT32, unsigned, 32),
    INTEGER_ENTRIES(UINT64, unsigned, 64),
    NUMBER_ENTRIES(FLOAT, float, float, sizeof(float)),
    NUMBER_ENTRIES(DOUBLE, double, double, sizeof(double)),
    ENTRY(_SUM, FLOAT_COMPLEX, sum_float, 2 * sizeof(float)),
    ENTRY(_SUM, DOUBLE_COMPLEX, sum_double, 2 * sizeof(double)),
};
