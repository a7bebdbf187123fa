/* MPI_THREAD_MULTIPLE: threads that block in one rank at once, and complete each other's requests. */
#include "mpi/support.h"

#include <pthread.h>

enum { THREADS = 4, ROUNDS = 100 };

static MPI_Comm comms[THREADS];

static void in_threads(void *(*work)(void *)) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) OK(MPI_Comm_dup(WORLD, &comms[i]));
    for (intptr_t i = 0; i < THREADS; i++) OK(pthread_create(&threads[i], NULL, work, (void *)i));
    for (int i = 0; i < THREADS; i++) OK(pthread_join(threads[i], NULL));
    for (int i = 0; i < THREADS; i++) OK(MPI_Comm_free(&comms[i]));
}

/* Even threads send, and the odd ones of the next rank take whatever comes. */
static void *pass_along(void *number) {
    for (int round = 0; round < ROUNDS; round++) {
        int values[ROUNDS] = {0};
        MPI_Message message;
        MPI_Status status;
        if ((intptr_t)number % 2 == 0) {
            values[round] = rank + 1;
            OK(MPI_Ssend(values, round + 1, MPI_INT, right, round, WORLD));
            continue;
        }
        OK(MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, &status));
        OK(MPI_Mrecv(values, ASK(MPI_Get_count, &status, MPI_INT), MPI_INT, &message, MPI_STATUS_IGNORE));
        assert_int_equal(values[status.MPI_TAG], left + 1);
    }
    return NULL;
}

TEST(threads_send_and_receive_at_once) { in_threads(pass_along); }

/* It makes a call of its own, as the operators of real libraries do. */
static void add(void *in, void *inout, int *count, MPI_Datatype *type) {
    assert_int_equal(ASK(MPI_Type_size, *type), sizeof(int));
    for (int i = 0; i < *count; i++) ((int *)inout)[i] += ((int *)in)[i];
}

static void *make_and_reduce(void *number) {
    int thread = (int)(intptr_t)number, is_main, sum;
    OK(MPI_Is_thread_main(&is_main));
    assert_false(is_main);
    for (int round = 0; round < ROUNDS / 10; round++) {
        MPI_Comm comm;
        MPI_Group group;
        MPI_Info info;
        MPI_Op op;
        OK(MPI_Comm_group(comms[thread], &group) || MPI_Comm_create_group(WORLD, group, thread, &comm));
        OK(MPI_Info_create(&info) || MPI_Op_create(add, true, &op));
        OK(MPI_Allreduce(INTS(thread + round), &sum, 1, MPI_INT, op, round % 2 ? comm : comms[thread]));
        assert_int_equal(sum, (thread + round) * size);
        OK(MPI_Op_free(&op) || MPI_Info_free(&info) || MPI_Group_free(&group) || MPI_Comm_free(&comm));
    }
    return NULL;
}

TEST(threads_make_communicators_and_reduce_at_once) { in_threads(make_and_reduce); }

static MPI_Request partitioned, generalized;
static int partitions[THREADS];

static void *fill_partition(void *number) {
    int thread = (int)(intptr_t)number;
    partitions[thread] = thread + 1;
    OK(MPI_Pready(thread, partitioned));
    if (thread == 0) OK(MPI_Waitall(2, (MPI_Request[]){partitioned, generalized}, MPI_STATUSES_IGNORE));
    if (thread == 1) OK(MPI_Barrier(comms[thread]) || MPI_Grequest_complete(generalized));
    return NULL;
}

TEST(one_thread_waits_for_what_the_others_complete) {
    int received[THREADS];
    MPI_Request receive;
    OK(MPI_Psend_init(partitions, THREADS, 1, MPI_INT, right, 0, WORLD, MPI_INFO_NULL, &partitioned));
    OK(MPI_Precv_init(received, THREADS, 1, MPI_INT, left, 0, WORLD, MPI_INFO_NULL, &receive));
    OK(MPI_Start(&partitioned) || MPI_Start(&receive) || MPI_Grequest_start(NULL, NULL, NULL, NULL, &generalized));
    in_threads(fill_partition);
    OK(MPI_Wait(&receive, MPI_STATUS_IGNORE) || MPI_Request_free(&receive) || MPI_Request_free(&partitioned));
    assert_ints(received, 1, 2, 3, 4);
}

static int start_threaded(__attribute__((unused)) void **state) {
    return ASK(MPI_Init_thread, NULL, NULL, MPI_THREAD_MULTIPLE) != MPI_THREAD_MULTIPLE || find_place();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_send_and_receive_at_once),
        cmocka_unit_test(threads_make_communicators_and_reduce_at_once),
        cmocka_unit_test(one_thread_waits_for_what_the_others_complete),
    };
    return cmocka_run_group_tests(tests, start_threaded, finalize);
}
