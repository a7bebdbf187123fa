/* A user's MPI program, which names the library that it runs on. */
#include <mpi.h>
#include <stdio.h>

int main(void) {
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int rank, sum, length;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Get_library_version(library, &length);
    int mine = rank + 1;
    MPI_Allreduce(&mine, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) printf("%s: the sum is %d\n", library, sum);
    return MPI_Finalize();
}
