/* Test data. A number is an affine map of 32-bit integers, and combining two composes them, which is associative and
 * not commutative. A row is a coded value: any number of such numbers. */
#ifndef SH_TESTS_API_ROWS_H
#define SH_TESTS_API_ROWS_H

#include "api/suite.h"

static inline uint64_t compose(uint64_t first, uint64_t second) {
    uint32_t factor = (uint32_t)(second >> 32) | 1;
    uint32_t product = ((uint32_t)(first >> 32) | 1) * factor, offset = (uint32_t)first * factor + (uint32_t)second;
    return (uint64_t)product << 32 | offset;
}

static inline void compose_arrays(void *left, const void *right, size_t count, void *context) {
    (void)context;
    for (size_t at = 0; at < count; at++)
        ((uint64_t *)left)[at] = compose(((uint64_t *)left)[at], ((const uint64_t *)right)[at]);
}

typedef struct row {
    size_t length;
    uint64_t numbers[];
} row;

static inline row *row_of(const uint64_t *numbers, size_t length) {
    row *made = calloc(1, sizeof *made + length * sizeof *numbers);
    made->length = length;
    if (numbers) memcpy(made->numbers, numbers, length * sizeof *numbers);
    return made;
}

static inline void *encode_row(const void *value, size_t *size, void *context) {
    (void)context;
    const row *given = value;
    *size = given->length * sizeof(uint64_t);
    return memcpy(malloc(*size + 1), given->numbers, *size);
}

static inline void *decode_row(const void *bytes, size_t size, void *context) {
    (void)context;
    return row_of(bytes, size / sizeof(uint64_t));
}

static inline void free_row(void *value, void *context) {
    (void)context;
    free(value);
}

static inline void *compose_rows(const void *left, const void *right, void *context) {
    const row *first = left, *second = right;
    assert_int_equal(first->length, second->length);
    row *composed = row_of(first->numbers, first->length);
    compose_arrays(composed->numbers, second->numbers, first->length, context);
    return composed;
}

static inline void *split_row(const void *value, size_t index, size_t pieces, void *context) {
    (void)context;
    const row *whole = value;
    size_t first = whole->length * index / pieces, end = whole->length * (index + 1) / pieces;
    return row_of(whole->numbers + first, end - first);
}

static inline void *join_rows(const void *const *values, size_t pieces, void *context) {
    (void)context;
    size_t length = 0;
    for (size_t at = 0; at < pieces; at++) length += ((const row *)values[at])->length;
    row *whole = row_of(NULL, length);
    for (size_t at = 0, done = 0; at < pieces; done += ((const row *)values[at++])->length)
        memcpy(whole->numbers + done, ((const row *)values[at])->numbers, ((const row *)values[at])->length * 8);
    return whole;
}

static inline shoal_codec row_codec(bool splits) {
    return *SHOAL_CODEC(.encode = encode_row, .decode = decode_row, .free = free_row, .combine = compose_rows,
                        .split = splits ? split_row : NULL, .join = splits ? join_rows : NULL);
}

#endif
