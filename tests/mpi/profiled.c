/* A program with a profiler of its own, in C89 that is also C++, and with calls that MPI has since removed. */
#include <mpi-ext.h>
#include <mpi.h>
#include <stdio.h>

static int barriers;

int MPI_Barrier(MPI_Comm comm) {
    barriers++;
    return PMPI_Barrier(comm);
}

int main(int argc, char **argv) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length, size, ones[2] = {1, 1};
    MPI_Aint places[2] = {0, 8}, extent;
    MPI_Datatype type;
    MPI_Comm copy;
    MPI_Init(&argc, &argv);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Barrier(MPI_Comm_f2c(MPI_Comm_c2f(copy)));
    MPI_Allreduce(ones, &size, 1, MPI_INT, MPI_SUM, copy);
    MPI_Comm_free(&copy);
    MPI_Type_hindexed(2, ones, places, MPI_INT, &type);
    MPI_Type_extent(type, &extent);
    MPI_Type_free(&type);
    MPI_Get_library_version(version, &length);
    MPI_Finalize();
    printf("%d barrier, %d ranks, extent %d, %.5s\n", barriers, size, (int)extent, version);
    return 0;
}
