/* Messages between two ranks, in every mode and form. */
#include "mpi/support.h"

enum { LONG = 1 << 18 }; /* ints that no transport sends before they are received */

static int *numbered(int count, int first) {
    int *numbers = malloc((size_t)count * sizeof *numbers);
    for (int i = 0; i < count; i++) numbers[i] = first + i;
    return numbers;
}

static bool is_complete(MPI_Request request) {
    int flag;
    OK(MPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE));
    return flag;
}

TEST(every_mode_delivers_in_every_form) {
    __typeof__(MPI_Send) *blocking[] = {MPI_Send, MPI_Rsend, MPI_Ssend, MPI_Bsend};
    __typeof__(MPI_Isend) *nonblocking[] = {MPI_Isend, MPI_Irsend, MPI_Issend, MPI_Ibsend};
    __typeof__(MPI_Send_init_c) *persistent[] = {MPI_Send_init_c, MPI_Rsend_init_c, MPI_Ssend_init_c, MPI_Bsend_init_c};
    OK(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
    for (int tag = 0; tag < 12; tag++) {
        int sent[2] = {rank, tag}, received[3] = {-1, -1, -1}, mode = tag % 4, form = tag / 4;
        MPI_Request receive, send = MPI_REQUEST_NULL;
        MPI_Status status = {.MPI_ERROR = 99};
        OK(MPI_Irecv(received, 3, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &receive));
        OK(MPI_Barrier(WORLD));
        if (form == 0) OK(blocking[mode](sent, 2, MPI_INT, right, tag, WORLD));
        if (form == 1) OK(nonblocking[mode](sent, 2, MPI_INT, right, tag, WORLD, &send));
        if (form == 2) OK(persistent[mode](sent, 2, MPI_INT, right, tag, WORLD, &send) || MPI_Start(&send));
        OK(MPI_Wait(&send, MPI_STATUS_IGNORE) || MPI_Wait(&receive, &status));
        if (form == 2) OK(MPI_Request_free(&send));
        assert_true(send == MPI_REQUEST_NULL && receive == MPI_REQUEST_NULL);
        assert_status(&status, left, tag, 2);
        assert_int_equal(status.MPI_ERROR, 99);
        assert_ints(received, left, tag, -1);
    }
    void *address;
    assert_int_equal(ASK(MPI_Buffer_detach, &address), 0);
    assert_ptr_equal(address, MPI_BUFFER_AUTOMATIC);
}

TEST(a_synchronous_send_waits_for_its_receive) {
    MPI_Request send;
    OK(MPI_Issend(&rank, 1, MPI_INT, right, 0, WORLD, &send));
    OK(MPI_Probe(left, 0, WORLD, MPI_STATUS_IGNORE) || MPI_Barrier(WORLD));
    assert_false(is_complete(send));
    OK(MPI_Barrier(WORLD) || MPI_Recv(INTS(0), 1, MPI_INT, left, 0, WORLD, MPI_STATUS_IGNORE));
    OK(MPI_Wait(&send, MPI_STATUS_IGNORE));
}

TEST(nobody_sends_nothing) {
    MPI_Status status[6];
    MPI_Request request;
    MPI_Message message;
    int value = 7;
    OK(MPI_Send(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD) || MPI_Bsend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD));
    OK(MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 3, WORLD, &status[0]));
    OK(MPI_Irecv(&value, 1, MPI_INT, MPI_PROC_NULL, 3, WORLD, &request) || MPI_Wait(&request, &status[1]));
    OK(MPI_Probe(MPI_PROC_NULL, 3, WORLD, &status[2]) || MPI_Mprobe(MPI_PROC_NULL, 3, WORLD, &message, &status[3]));
    assert_true(message == MPI_MESSAGE_NO_PROC);
    OK(MPI_Mrecv(&value, 1, MPI_INT, &message, &status[4]));
    assert_true(message == MPI_MESSAGE_NULL);
    OK(MPI_Sendrecv_replace(&value, 1, MPI_INT, MPI_PROC_NULL, 1, MPI_PROC_NULL, 2, WORLD, &status[5]));
    for (int i = 0; i < 6; i++) assert_status(&status[i], MPI_PROC_NULL, MPI_ANY_TAG, 0);
    assert_int_equal(value, 7);
    OK(MPI_Sendrecv(NULL, 0, MPI_DATATYPE_NULL, right, 0, NULL, 0, MPI_DATATYPE_NULL, left, 0, WORLD, status));
    assert_status(status, left, 0, 0);
}

TEST(a_claimed_message_is_for_its_claimant_alone) {
    MPI_Request sends[2], receive;
    MPI_Message message;
    MPI_Status status;
    int values[] = {1, 2, 3}, first[2], second, flag = false;
    OK(MPI_Isend(values, 2, MPI_INT, right, 5, WORLD, &sends[0]));
    OK(MPI_Isend(values + 2, 1, MPI_INT, right, 5, WORLD, &sends[1]));
    while (!flag) OK(MPI_Improbe(MPI_ANY_SOURCE, 5, WORLD, &flag, &message, &status));
    assert_status(&status, left, 5, 2);
    OK(MPI_Recv(&second, 1, MPI_INT, left, 5, WORLD, MPI_STATUS_IGNORE));
    MPI_Message stale = message;
    OK(MPI_Imrecv(first, 2, MPI_INT, &message, &receive) || MPI_Wait(&receive, &status));
    assert_status(&status, left, 5, 2);
    assert_ints(first, 1, 2);
    assert_int_equal(second, 3);
    assert_refused(MPI_Mrecv(first, 2, MPI_INT, &stale, &status), MPI_ERR_REQUEST, "has been freed");
    OK(MPI_Iprobe(left, 5, WORLD, &flag, &status) || MPI_Waitall(2, sends, MPI_STATUSES_IGNORE));
    assert_false(flag);
}

TEST(a_ring_shifts_through_one_buffer_or_two) {
    int *held = numbered(LONG, rank), *other = numbered(LONG, 0);
    MPI_Request request;
    MPI_Status status;
    OK(MPI_Sendrecv_replace(held, LONG, MPI_INT, right, 1, left, 1, WORLD, &status));
    assert_status(&status, left, 1, LONG);
    assert_int_equal(held[LONG - 1], left + LONG - 1);
    OK(MPI_Isendrecv_replace(held, LONG, MPI_INT, left, 2, right, 2, WORLD, &request) || MPI_Wait(&request, &status));
    assert_status(&status, right, 2, LONG);
    assert_int_equal(held[LONG - 1], rank + LONG - 1);
    OK(MPI_Isendrecv_c(held, LONG, MPI_INT, right, 3, other, LONG, MPI_INT, left, 3, WORLD, &request));
    OK(MPI_Waitall(1, &request, &status));
    OK(MPI_Sendrecv(other, LONG, MPI_INT, right, 4, held, LONG, MPI_INT, left, 4, WORLD, &status));
    assert_int_equal(held[LONG - 1], (left + size - 1) % size + LONG - 1);
    free(held), free(other);
}

TEST(a_buffer_holds_what_fits_until_it_has_left) {
    int *data = numbered(LONG, 0), bytes = LONG * sizeof(int) + MPI_BSEND_OVERHEAD;
    void *buffer = malloc((size_t)bytes), *detached;
    MPI_Request flush;
    assert_refused(MPI_Bsend(data, 1, MPI_INT, right, 0, WORLD), MPI_ERR_BUFFER, "no buffer is attached");
    OK(MPI_Comm_attach_buffer(WORLD, buffer, bytes));
    assert_refused(MPI_Comm_attach_buffer(WORLD, buffer, bytes), MPI_ERR_BUFFER, "attached already");
    for (int round = 0; round < 2; round++) {
        OK(MPI_Bsend(data, LONG, MPI_INT, right, 0, WORLD) || MPI_Comm_iflush_buffer(WORLD, &flush));
        data[LONG - 1] = -1;
        /* A send to oneself may be copied at once. */
        if (!is_complete(flush))
            assert_refused(MPI_Bsend(data, LONG, MPI_INT, right, 0, WORLD), MPI_ERR_BUFFER, "does not fit");
        OK(MPI_Barrier(WORLD) || MPI_Recv(data, LONG, MPI_INT, left, 0, WORLD, MPI_STATUS_IGNORE));
        assert_int_equal(data[LONG - 1], LONG - 1);
        OK(MPI_Wait(&flush, MPI_STATUS_IGNORE));
    }
    assert_int_equal(ASK(MPI_Comm_detach_buffer, WORLD, &detached), bytes);
    assert_ptr_equal(detached, buffer);
    free(buffer), free(data);
}

TEST(what_is_not_matched_can_be_cancelled) {
    MPI_Request requests[3];
    MPI_Status statuses[3];
    int value = 0, flag;
    OK(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
    OK(MPI_Irecv(&value, 1, MPI_INT, left, 8, WORLD, &requests[0]));
    OK(MPI_Issend(&rank, 1, MPI_INT, right, 9, WORLD, &requests[1]));
    OK(MPI_Ibsend(&rank, 1, MPI_INT, right, 9, WORLD, &requests[2]));
    for (int i = 0; i < 3; i++) OK(MPI_Cancel(&requests[i]));
    OK(MPI_Waitall(3, requests, statuses) || MPI_Barrier(WORLD));
    for (int i = 0; i < 3; i++) assert_true(ASK(MPI_Test_cancelled, &statuses[i]));
    OK(MPI_Iprobe(left, 9, WORLD, &flag, MPI_STATUS_IGNORE) || MPI_Buffer_detach(&(void *){NULL}, &value));
    assert_false(flag);
}

TEST(a_freed_send_outlives_its_datatype_and_communicator) {
    int *data = numbered(2 * LONG, 0), *received = numbered(LONG, 0);
    MPI_Comm comm;
    MPI_Datatype every_other;
    MPI_Request send, receive;
    OK(MPI_Comm_dup(WORLD, &comm) || MPI_Type_vector(LONG, 1, 2, MPI_INT, &every_other) ||
       MPI_Type_commit(&every_other));
    OK(MPI_Isend(data, 1, every_other, right, 0, comm, &send) || MPI_Request_free(&send) ||
       MPI_Type_free(&every_other));
    OK(MPI_Irecv(received, LONG, MPI_INT, left, 0, comm, &receive) || MPI_Comm_free(&comm));
    OK(MPI_Wait(&receive, MPI_STATUS_IGNORE) || MPI_Barrier(WORLD));
    assert_int_equal(received[LONG - 1], 2 * (LONG - 1));
    free(data), free(received);
}

TEST(partitioned_messages_pair_in_the_order_of_their_setting_up) {
    int sent[2][4], received[2][4];
    MPI_Request sends[2], receives[2];
    for (int k = 0; k < 2; k++) {
        OK(MPI_Psend_init(sent[k], 4, 1, MPI_INT, right, 0, WORLD, MPI_INFO_NULL, &sends[k]));
        OK(MPI_Precv_init(received[k], 2, 2, MPI_INT, left, 0, WORLD, MPI_INFO_NULL, &receives[k]));
    }
    for (int round = 0; round < 3; round++) {
        OK(MPI_Startall(2, receives) || MPI_Startall(2, sends));
        assert_false(ASK(MPI_Parrived, receives[0], 0));
        OK(MPI_Barrier(WORLD));
        for (int k = 1; k >= 0; k--) {
            for (int i = 0; i < 4; i++) sent[k][i] = 100 * round + 10 * k + i;
            OK(MPI_Pready(3, sends[k]) || MPI_Pready_range(1, 2, sends[k]));
            assert_refused(MPI_Pready(3, sends[k]), MPI_ERR_ARG, "partition 3 is ready already");
            OK(MPI_Pready_list(1, INTS(0), sends[k]));
        }
        while (!ASK(MPI_Parrived, receives[1], 1)) {
        }
        OK(MPI_Waitall(2, sends, MPI_STATUSES_IGNORE) || MPI_Waitall(2, receives, MPI_STATUSES_IGNORE));
        assert_memory_equal(received, sent, sizeof sent);
    }
    for (int k = 0; k < 2; k++) OK(MPI_Request_free(&sends[k]) || MPI_Request_free(&receives[k]));
}

TEST(bad_arguments_are_named) {
    int value[2] = {0};
    MPI_Status status;
    assert_refused(MPI_Send(value, 1, MPI_INT, size, 0, WORLD), MPI_ERR_RANK, "is not a rank of MPI_COMM_WORLD");
    assert_refused(MPI_Send(value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD), MPI_ERR_RANK, "MPI_Send: destination");
    assert_refused(MPI_Send(value, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD), MPI_ERR_TAG, "negative");
    assert_refused(MPI_Send(value, -1, MPI_INT, 0, 0, WORLD), MPI_ERR_COUNT, "negative (-1)");
    assert_refused(MPI_Send_c(value, INT64_MAX / 2, MPI_INT, 0, 0, WORLD), MPI_ERR_COUNT, "do not fit");
    assert_refused(MPI_Send(NULL, 1, MPI_INT, 0, 0, WORLD), MPI_ERR_BUFFER, "null");
    assert_refused(MPI_Send(MPI_IN_PLACE, 1, MPI_INT, 0, 0, WORLD), MPI_ERR_BUFFER, "MPI_IN_PLACE");
    assert_refused(MPI_Send(value, 1, MPI_DATATYPE_NULL, 0, 0, WORLD), MPI_ERR_TYPE, "MPI_DATATYPE_NULL");
    assert_refused(MPI_Send(value, 1, MPI_INT, 0, 0, MPI_COMM_NULL), MPI_ERR_COMM, "MPI_COMM_NULL");
    assert_refused(MPI_Isend(value, 1, MPI_INT, 0, 0, WORLD, NULL), MPI_ERR_ARG, "request is a null pointer");
    int code = MPI_Sendrecv(INTS(4, 5), 2, MPI_INT, right, 0, value, 1, MPI_INT, left, 0, WORLD, &status);
    assert_refused(code, MPI_ERR_TRUNCATE, "MPI_Sendrecv");
    assert_status(&status, left, 0, 1);
    assert_ints(value, 4, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_mode_delivers_in_every_form),
        cmocka_unit_test(a_synchronous_send_waits_for_its_receive),
        cmocka_unit_test(nobody_sends_nothing),
        cmocka_unit_test(a_claimed_message_is_for_its_claimant_alone),
        cmocka_unit_test(a_ring_shifts_through_one_buffer_or_two),
        cmocka_unit_test(a_buffer_holds_what_fits_until_it_has_left),
        cmocka_unit_test(what_is_not_matched_can_be_cancelled),
        cmocka_unit_test(a_freed_send_outlives_its_datatype_and_communicator),
        cmocka_unit_test(partitioned_messages_pair_in_the_order_of_their_setting_up),
        cmocka_unit_test(bad_arguments_are_named),
    };
    return cmocka_run_group_tests(tests, start, finalize);
}
