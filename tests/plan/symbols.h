/* Symbolic memory. A byte holds no number but an expression over the members' inputs, with a lane: the offset in those
 * inputs that it came from. Bytes are kept in runs, so a buffer of any length costs only as much as it has been cut. */
#ifndef SH_TESTS_PLAN_SYMBOLS_H
#define SH_TESTS_PLAN_SYMBOLS_H

#include "base/compiler.h"

typedef struct expression {
    uint64_t tree;   /* a hash of its whole shape: equal trees give equal bits */
    uint64_t tokens; /* the sum of a random number for each operand, which tells how often each occurs */
    int operands, first_place, last_place;
    bool in_order;  /* its operands' places are consecutive from left to right */
    bool left_fold; /* ((a op b) op c) ... */
} expression;

typedef struct extent {
    size_t offset, bytes, lane;
    expression value;
} extent;

/* Sorted and disjoint; what lies between them was never written. A zeroed one is empty. */
typedef struct symbols {
    extent *extents;
    size_t count, capacity;
} symbols;

expression expression_of_input(int member, int place);
expression expression_fold(expression left, expression right);

void symbols_write(symbols *memory, extent written);

/* The first run of the range. It has no bytes where the range starts with one that was never written. */
extent symbols_read(const symbols *memory, size_t offset, size_t bytes);

#endif
