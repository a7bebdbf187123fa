/* A long fixed-point accumulator (Kulisch). All is integer arithmetic, so no rounding mode or flush-to-zero matters. */
#include "data/exact.h"

#include <math.h>
#include <string.h>

enum { SEEN_NAN = 1, SEEN_PLUS_INFINITY = 2, SEEN_MINUS_INFINITY = 4, SEEN_MINUS_ZERO = 8, SEEN_OTHER = 16 };
enum { FRACTION_BITS = 52, SPECIAL_EXPONENT = 0x7ff };

#define SIGN_BIT (UINT64_C(1) << 63)
#define HIDDEN_BIT (UINT64_C(1) << FRACTION_BITS)
#define INFINITY_BITS ((uint64_t)SPECIAL_EXPONENT << FRACTION_BITS)

/* Adds or subtracts `amount`, starting at word `at`, until nothing is left to carry. */
static void carry_in(uint64_t *words, size_t at, unsigned __int128 amount, bool subtract) {
    for (; amount && at < SH_EXACT_WORDS; at++) {
        bool carry = subtract ? __builtin_sub_overflow(words[at], (uint64_t)amount, &words[at])
                              : __builtin_add_overflow(words[at], (uint64_t)amount, &words[at]);
        amount = (amount >> 64) + carry;
    }
}

void sh_exact_add(sh_exact *sum, double term) {
    uint64_t bits;
    memcpy(&bits, &term, sizeof bits);
    uint64_t exponent = (bits & ~SIGN_BIT) >> FRACTION_BITS, digits = bits & (HIDDEN_BIT - 1);
    bool negative = bits & SIGN_BIT;
    if (exponent == SPECIAL_EXPONENT) {
        uint64_t infinity = negative ? SEEN_MINUS_INFINITY : SEEN_PLUS_INFINITY;
        sum->seen |= digits ? SEEN_NAN : infinity;
        return;
    }
    sum->seen |= bits == SIGN_BIT ? SEEN_MINUS_ZERO : SEEN_OTHER;
    size_t shift = exponent ? exponent - 1 : 0;
    if (exponent) digits |= HIDDEN_BIT;
    carry_in(sum->words, shift / 64, (unsigned __int128)digits << shift % 64, negative);
}

static bool any_bit_below(const uint64_t *words, size_t position) {
    for (size_t i = 0; i < position / 64; i++)
        if (words[i]) return true;
    return words[position / 64] & ((UINT64_C(1) << position % 64) - 1);
}

/* The bits of the double that is nearest to a magnitude. */
static uint64_t nearest_double(const uint64_t *words) {
    size_t top = SH_EXACT_WORDS - 1;
    while (top > 0 && !words[top]) top--;
    if (top == 0 && words[0] < 2 * HIDDEN_BIT) return words[0];
    size_t shift = top * 64 + 63 - (size_t)__builtin_clzll(words[top]) - FRACTION_BITS;
    if (shift + 1 >= SPECIAL_EXPONENT) return INFINITY_BITS;

    size_t half = shift - 1; /* the position of the first bit to be dropped */
    uint64_t kept = (uint64_t)(((unsigned __int128)words[half / 64 + 1] << 64 | words[half / 64]) >> half % 64);
    bool up = (kept & 1) && ((kept & 2) || any_bit_below(words, half));
    /* The hidden bit, and any carry out of the digits, add themselves to the exponent. */
    return ((uint64_t)shift << FRACTION_BITS) + (kept >> 1) + up;
}

double sh_exact_total(const sh_exact *sum) {
    uint64_t infinities = sum->seen & (SEEN_PLUS_INFINITY | SEEN_MINUS_INFINITY);
    if (sum->seen & SEEN_NAN || infinities == (SEEN_PLUS_INFINITY | SEEN_MINUS_INFINITY)) return NAN;
    if (infinities) return infinities == SEEN_PLUS_INFINITY ? INFINITY : -INFINITY;
    if (sum->seen == SEEN_MINUS_ZERO) return -0.0;

    uint64_t sign = sum->words[SH_EXACT_WORDS - 1] & SIGN_BIT, magnitude[SH_EXACT_WORDS];
    for (size_t i = 0; i < SH_EXACT_WORDS; i++) magnitude[i] = sign ? ~sum->words[i] : sum->words[i];
    carry_in(magnitude, 0, sign != 0, false);
    uint64_t bits = sign | nearest_double(magnitude);
    double total;
    memcpy(&total, &bits, sizeof total);
    return total;
}

void sh_exact_widen(sh_exact *sums, const double *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        sums[i] = (sh_exact){0};
        sh_exact_add(&sums[i], values[i]);
    }
}

void sh_exact_round(double *totals, const sh_exact *sums, size_t count) {
    for (size_t i = 0; i < count; i++) totals[i] = sh_exact_total(&sums[i]);
}

static void add_accumulators(const sh_reducer *reducer, void *out, const void *left, const void *right, size_t bytes) {
    (void)reducer;
    for (size_t done = 0; done < bytes; done += sizeof(sh_exact)) {
        sh_exact a, b;
        memcpy(&a, (const char *)left + done, sizeof a);
        memcpy(&b, (const char *)right + done, sizeof b);
        unsigned __int128 column = 0;
        for (size_t i = 0; i < SH_EXACT_WORDS; i++) {
            column = (column >> 64) + a.words[i] + b.words[i];
            a.words[i] = (uint64_t)column;
        }
        a.seen |= b.seen;
        memcpy((char *)out + done, &a, sizeof a);
    }
}

const sh_reducer sh_exact_reducer = {add_accumulators, sizeof(sh_exact), SH_OPERATOR_EXACT_SUM, true};
