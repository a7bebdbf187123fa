/* Who gives what to whom in a trial: what setting one up and judging it share. */
#ifndef SH_TESTS_PLAN_ROLES_H
#define SH_TESTS_PLAN_ROLES_H

#include "plan/scenario.h"

typedef struct roll {
    const int *ranks;
    int count;
} roll;

bool has_root(sh_kind kind);
bool gathers(sh_kind kind);
bool in_first_side(const trial *run, int rank);

/* The contributors on a side, in order; all of them where there is one side. */
roll side(const trial *run, bool first);

/* The members that a rank takes from or, in a scatter, that the root gives to. */
roll facing(const trial *run, int rank);

int own_place(const trial *run, int rank);

/* Of the block that goes from one member to another. */
size_t pair_bytes(const trial *run, int from, int to);

/* The block of its source that arrives as a neighbour's block. */
int block_sent(const trial *run, int block);

bool overwrites_input(const member *self);
size_t start_of(const member *self, const buffer *whole, int block);

void forget_run(member *self);
void fill_input(const trial *run, member *self);

#endif
