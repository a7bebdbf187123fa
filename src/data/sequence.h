/* The hash behind a signature. A sequence x of elements has the polynomial hash H(x) in the radix r, modulo a prime.
 * Since H(xx) = H(x) (r^n + 1) for n elements, H(x) / (r^n - 1) is the same for x and for any repetition of x. */
#ifndef SH_DATA_SEQUENCE_H
#define SH_DATA_SEQUENCE_H

#include "base/compiler.h"

#define SH_SEQUENCE_PRIME ((UINT64_C(1) << 61) - 1)
#define SH_SEQUENCE_RADIX UINT64_C(0x9e3779b97f4aa) /* a primitive root, so that r^n - 1 is not zero */

/* The hash of two elements, and so of one if they are equal. Element e is given the digit e (r^2 - 1), which makes
 * this a constant expression. */
#define SH_SEQUENCE_HASH(first, second) ((uint64_t)(first)*SH_SEQUENCE_RADIX + (uint64_t)(second))

/* A sequence being put together. A zeroed one is empty. */
typedef struct sh_sequence {
    uint64_t polynomial; /* of all but the tail */
    size_t elements;     /* with the tail */
    uint64_t tail_hash;  /* the last stretch of one hash, which costs nothing to lengthen */
    size_t tail_elements;
} sh_sequence;

void sh_sequence_append(sh_sequence *sequence, uint64_t hash, size_t elements);
uint64_t sh_sequence_hash(const sh_sequence *sequence);

#endif
