/* What the tests that run as a job share. Errors are returned, so a test sees their classes. */
#ifndef SH_TESTS_MPI_SUPPORT_H
#define SH_TESTS_MPI_SUPPORT_H

#include "mpi/datatype_support.h"

#include <stdbool.h>

#define WORLD MPI_COMM_WORLD
#define TEST(name) static void name(__attribute__((unused)) void **state)

/* This rank, and its neighbours on a ring of all. */
static int rank, size, left, right;

static inline int find_place(void) {
    int code = MPI_Comm_rank(WORLD, &rank) || MPI_Comm_size(WORLD, &size);
    left = (rank + size - 1) % size;
    right = (rank + 1) % size;
    return code;
}

static inline int start(void **state) { return start_with_errors_returned(state) || find_place(); }

static inline void assert_status(const MPI_Status *status, int source, int tag, int ints) {
    int count, cancelled;
    OK(MPI_Get_count(status, MPI_INT, &count));
    OK(MPI_Test_cancelled(status, &cancelled));
    assert_int_equal(status->MPI_SOURCE, source);
    assert_int_equal(status->MPI_TAG, tag);
    assert_int_equal(count, ints);
    assert_false(cancelled);
}

#define assert_ints(found, ...) assert_memory_equal(found, INTS(__VA_ARGS__), sizeof INTS(__VA_ARGS__))

/* What a call answers through its last argument. */
#define ASK(function, ...)                   \
    ({                                       \
        int answer_;                         \
        OK(function(__VA_ARGS__, &answer_)); \
        answer_;                             \
    })

#endif
