/* MPI_PACKED matches anything in a collective, so the ranks that face it may each have a type of their own. */
#include "mpi/support.h"

enum { MOST_RANKS = 8, LONGEST = 40000, REPEATS = 50 };

static uint32_t own[MOST_RANKS * LONGEST], all[MOST_RANKS * LONGEST];
static int bytes[MOST_RANKS], places[MOST_RANKS], counts[MOST_RANKS], starts[MOST_RANKS];

static MPI_Datatype own_type(void) { return TYPES(MPI_INT, MPI_FLOAT, MPI_UNSIGNED)[rank % 3]; }

/* Checks the last word of each block, and clears it. */
static void assert_blocks(int blocks, int count, int first) {
    for (int i = 0; i < blocks; i++) {
        assert_int_equal(all[(i + 1) * count - 1], first + i + 1);
        all[(i + 1) * count - 1] = 0;
    }
}

static void exchange_blocks(MPI_Comm comm, int count, int root) {
    MPI_Datatype type = own_type();
    int block = count * (int)sizeof *own;
    for (int i = 0; i < size; i++) {
        own[(i + 1) * count - 1] = (uint32_t)rank + 1;
        bytes[i] = block, places[i] = i * block, counts[i] = count, starts[i] = i * count;
    }
    OK(MPI_Gather(own, count, type, all, block, MPI_PACKED, root, comm));
    if (rank == root) assert_blocks(size, count, 0);
    OK(MPI_Gatherv(own, count, type, all, bytes, places, MPI_PACKED, root, comm));
    if (rank == root) assert_blocks(size, count, 0);
    OK(MPI_Scatter(own, block, MPI_PACKED, all, count, type, root, comm));
    assert_blocks(1, count, root);
    OK(MPI_Scatterv(own, bytes, places, MPI_PACKED, all, count, type, root, comm));
    assert_blocks(1, count, root);
    OK(MPI_Allgather(own, count, type, all, block, MPI_PACKED, comm));
    assert_blocks(size, count, 0);
    OK(MPI_Allgatherv(own, count, type, all, bytes, places, MPI_PACKED, comm));
    assert_blocks(size, count, 0);
    OK(MPI_Alltoall(own, count, type, all, block, MPI_PACKED, comm));
    assert_blocks(size, count, 0);
    OK(MPI_Alltoall(own, block, MPI_PACKED, all, count, type, comm));
    assert_blocks(size, count, 0);
    OK(MPI_Alltoallv(own, counts, starts, type, all, bytes, places, MPI_PACKED, comm));
    assert_blocks(size, count, 0);
}

/* Short blocks are repeated until the communicator has its shared buffers. */
TEST(each_rank_may_have_its_own_type) {
    MPI_Comm comm;
    OK(MPI_Comm_dup(WORLD, &comm));
    for (int i = 0; i < REPEATS; i++) exchange_blocks(comm, 2, i % size);
    exchange_blocks(comm, 500, 0);
    exchange_blocks(comm, LONGEST, size - 1);
    OK(MPI_Comm_free(&comm));
}

TEST(so_may_the_other_side_of_an_intercommunicator) {
    MPI_Comm side, both;
    int root = rank ? 0 : MPI_ROOT;
    OK(MPI_Comm_split(WORLD, rank > 0, 0, &side) || MPI_Intercomm_create(side, 0, WORLD, !rank, 0, &both));
    OK(MPI_Gather(INTS(rank), 1, own_type(), all, sizeof *all, MPI_PACKED, root, both));
    OK(MPI_Scatter(all, sizeof *all, MPI_PACKED, own, 1, own_type(), root, both));
    if (rank) assert_int_equal(*own, rank);
    OK(MPI_Comm_free(&both) || MPI_Comm_free(&side));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_rank_may_have_its_own_type),
        cmocka_unit_test(so_may_the_other_side_of_an_intercommunicator),
    };
    return cmocka_run_group_tests(tests, start, finalize);
}
