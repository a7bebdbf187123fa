/* outlive [VICTIM...]: ranks that reduce until some are lost, and then write the survivors into the file
 * survivors.RANK. The victims kill themselves; without any, the ranks wait for a link to be cut. First the last rank
 * stops itself until the test lets it go on, if the file `stop` exists. */
#include <mpi.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_RANKS = 16 };

static void write_numbers(const char *kind, int rank, const int *numbers, int count) {
    char name[64];
    snprintf(name, sizeof name, "%s.%d", kind, rank);
    FILE *file = fopen(name, "w");
    if (!file) abort();
    for (int at = 0; at < count; at++) fprintf(file, "%d%c", numbers[at], at + 1 < count ? ' ' : '\n');
    fclose(file);
}

/* Says whether the members have all gathered their ranks in the job. */
static int gather(MPI_Comm comm, int rank, int *ranks) {
    int is_well = MPI_Allgather(&rank, 1, MPI_INT, ranks, 1, MPI_INT, comm) == MPI_SUCCESS;
    return MPIX_Comm_agree(comm, &is_well) == MPI_SUCCESS && is_well;
}

int main(int argc, char **argv) {
    int rank, size, ranks[MOST_RANKS];
    MPI_Comm comm = MPI_COMM_WORLD;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    if (size > MOST_RANKS || !gather(comm, rank, ranks)) MPI_Abort(comm, 1);
    if (rank == size - 1 && access("stop", F_OK) == 0) {
        write_numbers("stopped", rank, &(int){getpid()}, 1);
        raise(SIGSTOP);
    }
    if (!gather(comm, rank, ranks)) MPI_Abort(comm, 1);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPIX_Comm_agree(comm, &(int){0});
    write_numbers("ready", rank, &size, 1);
    for (int at = 1; at < argc; at++)
        if (strtol(argv[at], NULL, 10) == rank) raise(SIGKILL);
    while (gather(comm, rank, ranks)) usleep(10000);
    do MPIX_Comm_shrink(comm, &comm);
    while (!gather(comm, rank, ranks));
    MPI_Comm_size(comm, &size);
    write_numbers("survivors", rank, ranks, size);
    return MPI_Finalize();
}
