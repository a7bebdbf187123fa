/* With SHOAL_REPRODUCIBLE=1 a floating-point reduction is the sum from the left, whatever its length or its path. */
#include "mpi/support.h"

#include <math.h>

/* Of very different magnitudes, so that any other grouping rounds differently. */
static double given(int from, int at) {
    test_random random = test_random_seeded((uint32_t)(from * 1000 + at % 1000) * 2654435761U);
    return ldexp((double)test_random_below(&random, 1 << 30) - (1 << 29), (int)test_random_below(&random, 60)) / 3;
}

static void assert_sums(const double *sums, int first, int count, int ranks) {
    for (int at = 0; at < count; at++) {
        double sum = given(0, first + at);
        for (int from = 1; from < ranks; from++) sum += given(from, first + at);
        assert_memory_equal(&sums[at], &sum, sizeof sum);
    }
}

TEST(sums_from_the_left) {
    static const int COUNTS[] = {1, 100, 5000, 70000};
    for (size_t trial = 0; trial < sizeof COUNTS / sizeof *COUNTS; trial++) {
        int count = COUNTS[trial], share = count / size, root = (int)trial % size;
        double *input = malloc((size_t)count * sizeof *input), *sums = malloc((size_t)count * sizeof *sums);
        for (int at = 0; at < count; at++) input[at] = given(rank, at);
        OK(MPI_Allreduce(input, sums, count, MPI_DOUBLE, MPI_SUM, WORLD));
        assert_sums(sums, 0, count, size);
        OK(MPI_Scan(input, sums, count, MPI_DOUBLE, MPI_SUM, WORLD));
        assert_sums(sums, 0, count, rank + 1);
        OK(MPI_Reduce_scatter_block(input, sums, share, MPI_DOUBLE, MPI_SUM, WORLD));
        assert_sums(sums, rank * share, share, size);
        OK(MPI_Reduce(input, sums, count, MPI_DOUBLE, MPI_SUM, root, WORLD));
        assert_sums(sums, 0, rank == root ? count : 0, size);
        free(input);
        free(sums);
    }
}

int main(void) {
    setenv("SHOAL_REPRODUCIBLE", "1", 1);
    const struct CMUnitTest tests[] = {cmocka_unit_test(sums_from_the_left)};
    return cmocka_run_group_tests(tests, start, finalize);
}
