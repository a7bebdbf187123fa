/* The tables of kernels behind sh_reducer_find. No operator and element are in both.
 *
 * Integers wrap. The logical operators give 0 or 1. A minimum or a maximum, with or without an index, is a NaN if
 * either value is; without an index it takes -0 to be less than +0. */
#ifndef SH_DATA_KERNELS_H
#define SH_DATA_KERNELS_H

#include "base/cpu.h"
#include "data/reducer.h"

/* Each entry is null, or an array with a reducer for each sh_vector_level of the architecture. */
extern const sh_reducer *const sh_vector_reducers[SH_OPERATOR_KINDS][SH_ELEMENT_KINDS];

/* Each entry is null, or one reducer. */
extern const sh_reducer *const sh_scalar_reducers[SH_OPERATOR_KINDS][SH_ELEMENT_KINDS];

#define SH_KERNEL(name) \
    void name(const sh_reducer *reducer, void *out, const void *left, const void *right, size_t bytes)

#endif
