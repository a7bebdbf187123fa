/* recovery [VICTIM]: the milliseconds from a rank's death until every survivor has finished an allreduce on the
 * shrunken communicator. The victim, by default the last rank, kills itself amid allreduces at a moment that all know.
 * It is plain ULFM, so it builds against any library that has that. The ranks share one clock, so it is for one host.
 */
#include <mpi.h>

#include <mpi-ext.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static const double WARMING_MS = 100;

static double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int main(int argc, char **argv) {
    int rank, size, one = 1, count;
    MPI_Comm comm, survivors;
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    int victim = argc > 1 ? (int)strtol(argv[1], NULL, 10) : size - 1;
    MPI_Barrier(comm);
    double death_ms = now_ms() + WARMING_MS, slowest_ms;
    MPI_Bcast(&death_ms, 1, MPI_DOUBLE, 0, comm);
    do
        if (rank == victim && now_ms() >= death_ms) raise(SIGKILL);
    while (MPI_Allreduce(&one, &count, 1, MPI_INT, MPI_SUM, comm) == MPI_SUCCESS);
    MPIX_Comm_revoke(comm);
    MPIX_Comm_shrink(comm, &survivors);
    MPI_Allreduce(&one, &count, 1, MPI_INT, MPI_SUM, survivors);
    double taken_ms = now_ms() - death_ms;
    MPI_Allreduce(&taken_ms, &slowest_ms, 1, MPI_DOUBLE, MPI_MAX, survivors);
    MPI_Comm_rank(survivors, &rank);
    if (rank == 0) printf("%d survivors after %.3f ms\n", count, slowest_ms);
    fflush(stdout);
    MPI_Comm_free(&survivors);
    MPI_Comm_free(&comm);
    return MPI_Finalize();
}
