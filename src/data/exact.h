/* Sums of doubles without rounding on the way. The total is the true sum rounded once, to nearest with ties to even,
 * so it depends neither on the order of the terms nor on how they were grouped. */
#ifndef SH_DATA_EXACT_H
#define SH_DATA_EXACT_H

#include "data/reducer.h"

/* The 2,098 bits that doubles span, and enough more for 2^77 terms. */
enum { SH_EXACT_WORDS = 34 };

/* An accumulator. A zeroed one is empty. It holds no pointer or padding, and travels as bytes. */
typedef struct sh_exact {
    uint64_t words[SH_EXACT_WORDS]; /* a multiple of 2^-1074 in two's complement, the least word first */
    uint64_t seen;                  /* what the words cannot say: infinities, NaNs and the sign of a zero */
} sh_exact;

void sh_exact_add(sh_exact *sum, double term);

/* A NaN if a term was one, or if there were infinities of both signs. Otherwise infinite only if a term was, or if the
 * total itself is too large. It is -0 only if every term was. */
double sh_exact_total(const sh_exact *sum);

/* The same for arrays: makes each value an accumulator of one term, and each accumulator its total. */
void sh_exact_widen(sh_exact *sums, const double *values, size_t count);
void sh_exact_round(double *totals, const sh_exact *sums, size_t count);

/* Adds arrays of accumulators. It reduces no sh_element, so sh_reducer_find does not know it. */
extern const sh_reducer sh_exact_reducer;

#endif
