/* Counts the primes below a limit. The numbers are cut into segments, which the ranks sieve in turn.
 *
 *     mpicc -O2 primes.c -o primes && mpiexec -n 4 ./primes 100000000 */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SEGMENT = 1 << 18, ROOT = 0 };

static const long LARGEST_LIMIT = (long)SEGMENT * SEGMENT; /* so that the first segment holds every divisor */

static bool small_composite[SEGMENT];

/* Marks the composites among the numbers from `start` up to `end`. The first segment serves as its own divisors. */
static void sieve(bool *composite, long start, long end) {
    memset(composite, false, SEGMENT);
    for (long divisor = 2; divisor * divisor < end; divisor++) {
        if (small_composite[divisor]) continue;
        long multiple = divisor * divisor >= start ? divisor * divisor : (start + divisor - 1) / divisor * divisor;
        for (; multiple < end; multiple += divisor) composite[multiple - start] = true;
    }
}

static long count_share(long limit, int rank, int size) {
    static bool composite[SEGMENT];
    long primes = 0;
    for (long start = (long)rank * SEGMENT; start < limit; start += (long)size * SEGMENT) {
        long end = start + SEGMENT < limit ? start + SEGMENT : limit;
        sieve(composite, start, end);
        for (long number = start < 2 ? 2 : start; number < end; number++) primes += !composite[number - start];
    }
    return primes;
}

static void count_primes(long limit, int rank, int size) {
    double start = MPI_Wtime();
    if (rank == ROOT) sieve(small_composite, 0, SEGMENT);
    MPI_Bcast(small_composite, SEGMENT, MPI_C_BOOL, ROOT, MPI_COMM_WORLD);

    long mine = count_share(limit, rank, size), all;
    MPI_Reduce(&mine, &all, 1, MPI_LONG, MPI_SUM, ROOT, MPI_COMM_WORLD);
    if (rank == ROOT) printf("%d ranks found %ld primes below %ld in %.3f s\n", size, all, limit, MPI_Wtime() - start);
}

int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    char *rest = NULL;
    long limit = argc == 2 ? strtol(argv[1], &rest, 10) : 0;
    bool good = limit > 0 && limit <= LARGEST_LIMIT && !*rest;
    if (good) count_primes(limit, rank, size);
    if (!good && rank == ROOT) fprintf(stderr, "Usage: primes LIMIT, a whole number from 1 to %ld\n", LARGEST_LIMIT);

    MPI_Finalize();
    return good ? EXIT_SUCCESS : EXIT_FAILURE;
}
