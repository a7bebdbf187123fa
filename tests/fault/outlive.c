/* outlive [VICTIM | A-B]...: ranks that reduce until some are lost or the file `enough` exists, and then write the
 * survivors into the file survivors.RANK. The victims kill themselves, and each rank A breaks its connection to B;
 * without either, the ranks wait for a link to be cut. First the last rank stops itself until the test lets it go on,
 * if the file `stop` exists. */
#include <mpi.h>

#include <netinet/in.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_RANKS = 16, DESCRIPTORS = 128 };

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

/* By rank and descriptor: its own port and its peer's. */
static uint16_t ports[MOST_RANKS][DESCRIPTORS][2];

static void connect_all(int rank) {
    int sent[MOST_RANKS] = {0}, received[MOST_RANKS], size;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int step = 1; step < size; step++)
        MPI_Sendrecv(sent, 1, MPI_INT, (rank + step) % size, 0, received, 1, MPI_INT, (rank + size - step) % size, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int socket = 0; socket < DESCRIPTORS; socket++) {
        struct sockaddr_in6 own = {0}, peer = {0};
        if (getsockname(socket, (void *)&own, &(socklen_t){sizeof own}) != 0 || own.sin6_family == AF_UNIX ||
            getpeername(socket, (void *)&peer, &(socklen_t){sizeof peer}) != 0)
            continue;
        ports[rank][socket][0] = own.sin6_port;
        ports[rank][socket][1] = peer.sin6_port;
    }
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, ports, sizeof *ports, MPI_BYTE, MPI_COMM_WORLD);
}

static void break_connection(int rank, int peer) {
    for (int socket = 0; socket < DESCRIPTORS; socket++)
        for (int other = 0; other < DESCRIPTORS; other++) {
            const uint16_t *own = ports[rank][socket], *its = ports[peer][other];
            if (own[0] && own[0] == its[1] && own[1] == its[0]) shutdown(socket, SHUT_RDWR);
        }
}

/* With the connection 0-1 broken, 0 gives up a broadcast and then waits for 2, which waits in that broadcast. That
 * looks like a deadlock for as long as 1 computes. */
static void wait_in_a_circle(int rank) {
    int data = 0;
    if (rank == 1) sleep(2);
    if (rank == 0 && MPI_Recv(&data, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE) != MPIX_ERR_PROC_FAILED)
        abort();
    if (MPI_Bcast(&data, 1, MPI_INT, 0, MPI_COMM_WORLD) != MPIX_ERR_PROC_FAILED) abort();
    if (rank == 0 && MPI_Recv(&data, 1, MPI_INT, 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE) != MPI_SUCCESS) abort();
    if (rank == 2 && MPI_Send(&data, 1, MPI_INT, 0, 0, MPI_COMM_WORLD) != MPI_SUCCESS) abort();
}

static bool goes_on(MPI_Comm comm) {
    int wants_more = access("enough", F_OK) != 0;
    return MPIX_Comm_agree(comm, &wants_more) == MPI_SUCCESS && wants_more;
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
    if (strchr(argv[argc - 1], '-') && argc > 1) connect_all(rank);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPIX_Comm_agree(comm, &(int){0});
    write_numbers("ready", rank, &size, 1);
    for (int at = 1; at < argc; at++) {
        char *rest;
        if (strtol(argv[at], &rest, 10) != rank) continue;
        if (!*rest) raise(SIGKILL);
        break_connection(rank, (int)strtol(rest + 1, NULL, 10));
    }
    if (access("circle", F_OK) == 0) wait_in_a_circle(rank);
    while (gather(comm, rank, ranks) && goes_on(comm)) usleep(10000);
    do MPIX_Comm_shrink(comm, &comm);
    while (!gather(comm, rank, ranks));
    MPI_Comm_size(comm, &size);
    write_numbers("survivors", rank, ranks, size);
    return MPI_Finalize();
}
