/* An MPI program that checks a few collectives whose result depends on rank order, and prints what kind of job it is
 * in: "Shoal: 5 ranks on 3 hosts, the last of program 0". */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { MOST_RANKS = 64 };

static void require(int holds, const char *what) {
    if (holds) return;
    (void)fprintf(stderr, "wrong: %s\n", what);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static int count_hosts(void) {
    MPI_Comm host;
    int local_rank, hosts;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &local_rank);
    MPI_Comm_free(&host);
    MPI_Allreduce(&(int){local_rank == 0}, &hosts, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return hosts;
}

static void check_order(int rank, int size) {
    int all[MOST_RANKS], share, before;
    MPI_Gather(&rank, 1, MPI_INT, all, 1, MPI_INT, size - 1, MPI_COMM_WORLD);
    for (int i = 0; rank == size - 1 && i < size; i++) require(all[i] == i, "gather");
    MPI_Scatter(all, 1, MPI_INT, &share, 1, MPI_INT, size - 1, MPI_COMM_WORLD);
    require(share == rank, "scatter");
    MPI_Scan(&rank, &before, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    require(before == rank * (rank + 1) / 2, "scan");
}

int main(void) {
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int rank, size, length, found, *program;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    require(size <= MOST_RANKS, "size");
    check_order(rank, size);
    int hosts = count_hosts();
    MPI_Get_library_version(library, &length);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &program, &found);
    if (rank == size - 1)
        printf("%.*s: %d ranks on %d hosts, the last of program %d\n", (int)strcspn(library, " "), library, size, hosts,
               found ? *program : -1);
    return MPI_Finalize();
}
