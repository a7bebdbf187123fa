/* Reductions over packed elements. */
#ifndef SH_DATA_REDUCER_H
#define SH_DATA_REDUCER_H

#include "data/element.h"

/* The numbers travel in fingerprints. */
typedef enum sh_operator {
    SH_OPERATOR_USER,
    SH_OPERATOR_SUM,
    SH_OPERATOR_PRODUCT,
    SH_OPERATOR_MIN,
    SH_OPERATOR_MAX,
    SH_OPERATOR_BIT_AND,
    SH_OPERATOR_BIT_OR,
    SH_OPERATOR_BIT_XOR,
    SH_OPERATOR_AND,
    SH_OPERATOR_OR,
    SH_OPERATOR_XOR,
    SH_OPERATOR_MIN_INDEX,
    SH_OPERATOR_MAX_INDEX,
    SH_OPERATOR_EXACT_SUM,
    SH_OPERATOR_KINDS
} sh_operator;

/* A user's operator embeds this in a struct of its own, and finds that from `reducer`. */
typedef struct sh_reducer {
    /* out = left op right, element by element, where `left` comes from the earlier members. `out` is exactly `left`,
     * exactly `right`, or apart from both, and nothing else is written. The pointers need no alignment. */
    void (*apply)(const struct sh_reducer *reducer, void *out, const void *left, const void *right, size_t bytes);
    size_t element_bytes;
    uint8_t operator_kind; /* an sh_operator */
    bool commutative;
} sh_reducer;

/* The fastest kernel that this processor runs, or null where the operator does not apply to the element. All kernels
 * for one pair give the same bits, whatever the length. */
const sh_reducer *sh_reducer_find(sh_operator operator_kind, sh_element element);

const char *sh_operator_name(sh_operator operator_kind);

#endif
