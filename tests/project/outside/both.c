/* A user's program for both APIs: MPI numbers the ranks, and the native API adds them up. */
#include <mpi.h>
#include <shoal.h>
#include <stdio.h>

int main(void) {
    int one = 1, mine, sum;
    shoal_group *world;
    MPI_Init(NULL, NULL);
    shoal_check(shoal_join(&world));
    MPI_Scan(&one, &mine, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    shoal_check(shoal_allreduce(world, &mine, &sum, 1, SHOAL_INT, SHOAL_SUM, NULL));
    if (shoal_rank(world) == 0) printf("Both of Shoal's APIs: the sum is %d\n", sum);
    shoal_check(shoal_leave(world));
    return MPI_Finalize();
}
