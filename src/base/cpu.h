/* What this processor can compute with, learnt at run time so that one package runs on all. */
#ifndef SH_BASE_CPU_H
#define SH_BASE_CPU_H

#include "base/compiler.h"

#include <stdatomic.h>

/* The base level is what every processor of the architecture has: SSE2, or NEON. Each level includes those below. */
typedef enum sh_vector_level { SH_VECTORS_BASE, SH_VECTORS_AVX2, SH_VECTORS_AVX512 } sh_vector_level;

/* IEEE binary128. */
#if defined(__x86_64__)
typedef __float128 sh_quad;
#else
typedef long double sh_quad;
#endif

SH_COLD sh_vector_level sh_cpu_probe_vectors(void);

/* Asks at the first use rather than at start-up, since a hypervisor traps the question. */
static inline sh_vector_level sh_cpu_vectors(void) {
    static _Atomic int known = -1; /* relaxed: every writer stores the same value */
    int level = atomic_load_explicit(&known, memory_order_relaxed);
    if (level < 0) {
        level = (int)sh_cpu_probe_vectors();
        atomic_store_explicit(&known, level, memory_order_relaxed);
    }
    return (sh_vector_level)level;
}

#endif
