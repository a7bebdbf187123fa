/* MPI_THREAD_MULTIPLE: threads that block in one rank at once, and complete each other's requests. */
#include "mpi/support.h"

#include <pthread.h>
#include <stdlib.h>

#define UNUSED __attribute__((unused))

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

static void *take_the_lock(void *unused) {
    OK(MPI_Barrier(MPI_COMM_SELF));
    return unused;
}

/* As a callback does that needs an interpreter's lock, which a thread inside MPI holds. */
static int await_thread(void *(*work)(void *)) {
    pthread_t thread;
    return pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL);
}

static int callbacks;

static int call_back(void) { return callbacks++, await_thread(take_the_lock); }
static void on_error(UNUSED MPI_Comm *comm, UNUSED int *code, ...) { OK(call_back()); }
static int on_delete(UNUSED MPI_Comm comm, UNUSED int key, UNUSED void *value, UNUSED void *state) {
    return call_back();
}
static int on_query(UNUSED void *state, UNUSED MPI_Status *status) { return call_back(); }
static int on_free(UNUSED void *state) { return call_back(); }
static int on_cancel(UNUSED void *state, UNUSED int is_complete) { return call_back(); }
static void on_reduce(UNUSED void *in, UNUSED void *inout, UNUSED int *count, UNUSED MPI_Datatype *type) {
    OK(call_back());
}

static int on_copy(UNUSED MPI_Comm comm, UNUSED int key, UNUSED void *state, UNUSED void *in, UNUSED void *out,
                   int *flag) {
    *flag = false;
    return call_back();
}

TEST(callbacks_run_without_the_lock) {
    MPI_Comm comm, copy;
    MPI_Errhandler handler;
    MPI_Request request;
    MPI_Op op;
    int key;
    OK(MPI_Comm_dup(WORLD, &comm) || MPI_Comm_create_errhandler(on_error, &handler) ||
       MPI_Comm_set_errhandler(comm, handler));
    assert_int_equal(MPI_Comm_rank(comm, NULL), MPI_ERR_ARG);
    OK(MPI_Comm_create_keyval(on_copy, on_delete, &key, NULL) || MPI_Comm_set_attr(comm, key, NULL));
    OK(MPI_Comm_dup(comm, &copy) || MPI_Comm_free(&copy) || MPI_Comm_free(&comm));
    OK(MPI_Grequest_start(on_query, on_free, on_cancel, NULL, &request) || MPI_Cancel(&request));
    OK(MPI_Grequest_complete(request) || MPI_Wait(&request, MPI_STATUS_IGNORE));
    OK(MPI_Op_create(on_reduce, true, &op) || MPI_Reduce_local(&rank, &key, 1, MPI_INT, op) || MPI_Op_free(&op));
    assert_int_equal(callbacks, 7);
}

static void *talk_to_self(void *unused) {
    OK(MPI_Sendrecv(NULL, 0, MPI_INT, 0, 0, NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE));
    return unused;
}

/* It waits for another thread's call, which even moves data. */
static void add_after_a_call(void *in, void *inout, int *count, MPI_Datatype *type) {
    OK(await_thread(talk_to_self));
    add(in, inout, count, type);
}

static MPI_Datatype shared_type;

static void *reduce_in_every_way(void *number) {
    enum { LONG_INTS = 50000, WAYS = 5 };
    MPI_Comm comm = comms[(intptr_t)number];
    MPI_Request request;
    MPI_Op op;
    int *ones = malloc(sizeof(int[2][LONG_INTS])), *sums = ones + LONG_INTS;
    OK(MPI_Op_create(add_after_a_call, (intptr_t)number % 2 == 0, &op));
    for (int turn = 0; turn < 2 * WAYS; turn++) {
        int way = turn % WAYS, count = turn < WAYS ? 1 : LONG_INTS, done = false;
        for (int i = 0; i < count; i++) ones[i] = 1, sums[i] = size - 1;
        if (way == 0) OK(MPI_Allreduce(ones, sums, count, shared_type, op, comm));
        if (way == 1) OK(MPI_Scan(ones, sums, count, shared_type, op, comm));
        if (way == 2) OK(MPI_Iallreduce(ones, sums, count, shared_type, op, comm, &request));
        while (way == 2 && !done) OK(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
        if (way == 3) OK(MPI_Allreduce_init(ones, sums, count, shared_type, op, comm, MPI_INFO_NULL, &request));
        if (way == 3) OK(MPI_Start(&request) || MPI_Wait(&request, MPI_STATUS_IGNORE) || MPI_Request_free(&request));
        if (way == 4) OK(MPI_Reduce_local(ones, sums, count, shared_type, op));
        for (int i = 0; i < count; i++) assert_int_equal(sums[i], way == 1 ? rank + 1 : size);
    }
    OK(MPI_Op_free(&op));
    free(ones);
    return NULL;
}

TEST(an_operator_may_wait_for_the_call_of_another_thread) {
    OK(MPI_Type_dup(MPI_INT, &shared_type));
    in_threads(reduce_in_every_way);
    MPI_Datatype stale = shared_type;
    OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN) || MPI_Type_free(&shared_type));
    assert_int_equal(MPI_Type_size(stale, &(int){0}), MPI_ERR_TYPE);
}

/* The others grow the table of handles meanwhile. */
static void *ask_or_make(void *number) {
    MPI_Datatype types[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        assert_int_equal(ASK(MPI_Comm_rank, comms[(intptr_t)number]), rank);
        OK(MPI_Type_contiguous(round, MPI_SHORT, &types[round]));
        assert_int_equal(ASK(MPI_Type_size, types[round / 2]), round / 2 * ASK(MPI_Type_size, MPI_SHORT));
    }
    for (int round = 0; round < ROUNDS; round++) OK(MPI_Type_free(&types[round]));
    return NULL;
}

TEST(calls_that_only_read_run_beside_those_that_make_objects) { in_threads(ask_or_make); }

static int start_threaded(__attribute__((unused)) void **state) {
    return ASK(MPI_Init_thread, NULL, NULL, MPI_THREAD_MULTIPLE) != MPI_THREAD_MULTIPLE || find_place();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_send_and_receive_at_once),
        cmocka_unit_test(threads_make_communicators_and_reduce_at_once),
        cmocka_unit_test(one_thread_waits_for_what_the_others_complete),
        cmocka_unit_test(callbacks_run_without_the_lock),
        cmocka_unit_test(an_operator_may_wait_for_the_call_of_another_thread),
        cmocka_unit_test(calls_that_only_read_run_beside_those_that_make_objects),
    };
    return cmocka_run_group_tests(tests, start_threaded, finalize);
}
