/* `shoal bench --native`, which only Shoal's own build of the benchmark has. */
#ifndef SH_CMD_BENCH_NATIVE_CALLS_H
#define SH_CMD_BENCH_NATIVE_CALLS_H

#include "bench.h"

extern const bench_calls bench_native_calls;

#endif
