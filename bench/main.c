/* The benchmark as an ordinary MPI program, for any library's mpicc and mpiexec. */
#include "bench.h"

int main(int argc, char **argv) {
    bench_options options;
    bench_parse(&options, argc, argv);
    return bench_run(&options, &bench_mpi_calls);
}
