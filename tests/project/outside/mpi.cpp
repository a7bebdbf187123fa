// A user's MPI program in C++, which links only with the C++ library.
#include <mpi.h>

#include <cstdio>

int main() {
    int rank, sum, length;
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int mine = rank + 1;
    MPI_Reduce(&mine, &sum, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    char *library = new char[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(library, &length);
    if (rank == 0) std::printf("%s: the sum is %d\n", library, sum);
    delete[] library;
    return MPI_Finalize();
}
