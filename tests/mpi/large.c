/* Messages and totals past 2 GiB, between two ranks. Marks stand at a stride, and on both sides of the 2 GiB line. */
#include "mpi/support.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

#define LINE ((MPI_Count)1 << 31)
#define BYTES (LINE + (1 << 21))

enum { STRIDE = 1000003 };

static unsigned char *data;

static MPI_Count next_mark(MPI_Count at) {
    if (at == LINE - 1 || at == BYTES - 1) return at + 1;
    MPI_Count limit = at < LINE ? LINE - 1 : BYTES - 1;
    return at + STRIDE < limit ? at + STRIDE : limit;
}

static unsigned char mark_at(MPI_Count at, int salt) { return (unsigned char)(at % 101 + salt); }

static void mark(int salt) {
    for (MPI_Count at = 0; at < BYTES; at = next_mark(at)) data[at] = mark_at(at, salt);
}

TEST(a_message_has_more_bytes_than_an_int_counts) {
    MPI_Status status;
    MPI_Count count;
    mark(rank);
    if (rank == 0) {
        OK(MPI_Send_c(data, BYTES, MPI_BYTE, 1, 0, WORLD));
        return;
    }
    OK(MPI_Recv_c(data, BYTES, MPI_BYTE, 0, 0, WORLD, &status) || MPI_Get_count_c(&status, MPI_BYTE, &count));
    assert_int_equal(count, BYTES);
    assert_int_equal(ASK(MPI_Get_count, &status, MPI_BYTE), MPI_UNDEFINED);
    assert_int_equal(ASK(MPI_Get_count, &status, MPI_INT), BYTES / 4);
    for (MPI_Count at = 0; at < BYTES; at = next_mark(at)) assert_int_equal(data[at], mark_at(at, 0));
}

TEST(an_int_counts_more_bytes_than_that_in_a_broadcast) {
    mark(2 + rank);
    OK(MPI_Bcast(data, BYTES / 8, MPI_DOUBLE, 1, WORLD));
    for (MPI_Count at = 0; at < BYTES; at = next_mark(at)) assert_int_equal(data[at], mark_at(at, 3));
}

TEST(a_reduction_has_more_elements_than_an_int_counts) {
    mark(4 + rank);
    OK(MPI_Allreduce_c(MPI_IN_PLACE, data, BYTES, MPI_UINT8_T, MPI_SUM, WORLD));
    for (MPI_Count at = 0; at < BYTES; at = next_mark(at)) assert_int_equal(data[at], mark_at(at, 4) + mark_at(at, 5));
}

TEST(blocks_that_an_int_counts_add_up_to_more) {
    mark(6 + rank);
    OK(MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, data, BYTES / 2, MPI_BYTE, WORLD));
    for (MPI_Count at = 0; at < BYTES; at = next_mark(at))
        assert_int_equal(data[at], mark_at(at, at < BYTES / 2 ? 6 : 7));
}

TEST(a_block_lies_further_off_than_an_int_counts) {
    OK(MPI_Allgatherv_c(INTS(40 + rank), 1, MPI_INT, data, COUNTS(4, 4), AINTS(LINE + 8, LINE), MPI_BYTE, WORLD));
    assert_ints(data + LINE, 41);
    assert_ints(data + LINE + 8, 40);
}

static int start_large(void **state) {
    struct sysinfo machine;
    if (sysinfo(&machine) != 0 || machine.totalram * machine.mem_unit < 3 * BYTES) {
        puts("skipped: it needs a machine with 6 GiB of memory");
        exit(77);
    }
    data = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED) return 1;
    madvise(data, BYTES, MADV_HUGEPAGE);
    return start(state);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_has_more_bytes_than_an_int_counts),
        cmocka_unit_test(an_int_counts_more_bytes_than_that_in_a_broadcast),
        cmocka_unit_test(a_reduction_has_more_elements_than_an_int_counts),
        cmocka_unit_test(blocks_that_an_int_counts_add_up_to_more),
        cmocka_unit_test(a_block_lies_further_off_than_an_int_counts),
    };
    return cmocka_run_group_tests(tests, start_large, finalize);
}
