/* Arithmetic on sequence hashes, modulo 2^61 - 1. */
#include "data/sequence.h"

static uint64_t reduce(uint64_t value) {
    value = (value & SH_SEQUENCE_PRIME) + (value >> 61);
    return value >= SH_SEQUENCE_PRIME ? value - SH_SEQUENCE_PRIME : value;
}

static uint64_t multiply(uint64_t a, uint64_t b) {
    unsigned __int128 product = (unsigned __int128)a * b;
    return reduce(((uint64_t)product & SH_SEQUENCE_PRIME) + (uint64_t)(product >> 61));
}

static uint64_t power(uint64_t base, uint64_t exponent) {
    uint64_t result = 1;
    for (; exponent; exponent >>= 1, base = multiply(base, base))
        if (exponent & 1) result = multiply(result, base);
    return result;
}

static uint64_t polynomial_with_tail(const sh_sequence *sequence) {
    uint64_t shift = power(SH_SEQUENCE_RADIX, sequence->tail_elements);
    return reduce(multiply(sequence->polynomial, shift) + multiply(sequence->tail_hash, shift - 1));
}

void sh_sequence_append(sh_sequence *sequence, uint64_t hash, size_t elements) {
    if (elements == 0) return;
    if (hash != sequence->tail_hash) {
        sequence->polynomial = polynomial_with_tail(sequence);
        sequence->tail_hash = hash;
        sequence->tail_elements = 0;
    }
    sequence->tail_elements += elements;
    sequence->elements += elements;
}

uint64_t sh_sequence_hash(const sh_sequence *sequence) {
    if (sequence->tail_elements == sequence->elements) return sequence->tail_hash;
    uint64_t divisor = power(SH_SEQUENCE_RADIX, sequence->elements) - 1;
    return multiply(polynomial_with_tail(sequence), power(divisor, SH_SEQUENCE_PRIME - 2));
}
