/* One program uses both APIs, and either may start or end first. */
#include "api/suite.h"

#include <mpi.h>
#include <sys/wait.h>
#include <unistd.h>

static void assert_both_work(shoal_group *world) {
    int rank, size, one = 1, native_sum, mpi_sum;
    MPI_Request request;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    assert_int_equal(shoal_rank(world), rank);
    MPI_Iallreduce(&rank, &mpi_sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    assert_ok(shoal_allreduce(world, &one, &native_sum, 1, SHOAL_INT, SHOAL_SUM, NULL));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    assert_int_equal(native_sum, size);
    assert_int_equal(mpi_sum, size * (size - 1) / 2);
}

static void leave_in_a_child(shoal_group *world) {
    int ending;
    pid_t child = fork();
    if (child == 0) _exit((int)shoal_leave(world));
    assert_int_equal(waitpid(child, &ending, 0), child);
    assert_int_equal(ending, 0);
}

int main(void) {
    shoal_group *world, *again;
    assert_ok(shoal_join(&world));
    MPI_Init(NULL, NULL);
    assert_both_work(world);
    assert_ok(shoal_leave(world));

    assert_ok(shoal_join(&world));
    assert_ok(shoal_join(&again));
    assert_ptr_equal(again, world);
    assert_ok(shoal_leave(again));
    assert_both_work(world);
    MPI_Finalize();
    if (shoal_rank(world) == 0) leave_in_a_child(world);
    assert_ok(shoal_barrier(world, NULL));
    assert_ok(shoal_leave(world));
    assert_refused(shoal_join(&world), SHOAL_INVALID, "cannot join it again");
}
