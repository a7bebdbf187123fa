/* ULFM's calls, on seven ranks under --survive. Most tests kill one rank, and leave a shrunken communicator to the
 * next. ulfm.sh checks that no other rank has ended. */
#include "mpi/support.h"

#include <mpi-ext.h>

#include <signal.h>

enum { LONG_INTS = 1 << 20, FLOOD = 3000 };

static MPI_Comm comm;
static int last;
static int long_message[LONG_INTS];

#define FAILED(call) assert_int_equal(call, MPIX_ERR_PROC_FAILED)

static int take_place(void **state) {
    (void)state;
    int code = MPI_Comm_rank(comm, &rank) || MPI_Comm_size(comm, &size);
    last = size - 1;
    return code;
}

/* By then the others have done all that the test has put before this. */
static void kill_rank(int victim) {
    OK(MPIX_Comm_agree(comm, &(int){0}));
    if (rank == victim) raise(SIGKILL);
}

static void shrink_by_one(void) {
    MPI_Comm old = comm;
    int sum;
    OK(MPIX_Comm_shrink(old, &comm));
    OK(MPI_Comm_free(&old));
    OK(MPI_Allreduce(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, comm));
    assert_int_equal(sum, size - 1);
}

/* It frees the group. */
static void assert_only(MPI_Group group, int member) {
    MPI_Group all;
    OK(MPI_Comm_group(comm, &all));
    assert_int_equal(ASK(MPI_Group_size, group), 1);
    assert_int_equal(ASK(MPI_Group_translate_ranks, group, 1, INTS(0), all), member);
    OK(MPI_Group_free(&group));
    OK(MPI_Group_free(&all));
}

TEST(agreements_overlap_and_need_no_death) {
    int flags[2] = {~(1 << rank), rank == last ? 5 : 7};
    MPI_Request requests[2];
    for (int at = 0; at < 2; at++) OK(MPIX_Comm_iagree(comm, &flags[at], &requests[at]));
    OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    assert_ints(flags, ~((1 << size) - 1), 5);
    assert_int_equal(ASK(MPIX_Comm_ack_failed, comm, size), 0);
    assert_int_equal(MPIX_Comm_agree(comm, NULL), MPI_ERR_ARG);
}

TEST(calls_with_the_dead_fail_and_others_go_on) {
    int got = 0;
    if (rank == last) OK(MPI_Send(INTS(42), 1, MPI_INT, 0, 0, comm));
    kill_rank(last);
    FAILED(MPI_Recv(&got, 1, MPI_INT, last, 1, comm, MPI_STATUS_IGNORE));
    if (rank == 0) {
        OK(MPI_Recv(&got, 1, MPI_INT, last, 0, comm, MPI_STATUS_IGNORE));
        assert_int_equal(got, 42);
    }
    FAILED(MPI_Send(&got, 1, MPI_INT, last, 0, comm));
    FAILED(MPI_Probe(last, 0, comm, MPI_STATUS_IGNORE));
    FAILED(MPI_Iprobe(last, 0, comm, &got, MPI_STATUS_IGNORE));
    FAILED(MPI_Bcast(&got, 1, MPI_INT, 0, comm));
    int before = (rank + last - 1) % last;
    OK(MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % last, 2, &got, 1, MPI_INT, before, 2, comm, MPI_STATUS_IGNORE));
    assert_int_equal(got, before);
    MPI_Group dead;
    OK(MPIX_Comm_get_failed(comm, &dead));
    assert_only(dead, last);
    shrink_by_one();
}

TEST(transfers_under_way_fail) {
    static MPI_Request requests[FLOOD + 2];
    if (rank == last) OK(MPI_Issend(long_message, LONG_INTS, MPI_INT, 0, 3, comm, &requests[0]));
    OK(MPI_Irecv(NULL, 0, MPI_INT, last, 0, comm, &requests[FLOOD]));
    OK(MPI_Issend(long_message, LONG_INTS, MPI_INT, last, 1, comm, &requests[FLOOD + 1]));
    kill_rank(last);
    for (int at = 0; at < FLOOD; at++) OK(MPI_Isend(long_message, 1000, MPI_INT, last, 2, comm, &requests[at]));
    FAILED(MPI_Wait(&requests[FLOOD], MPI_STATUS_IGNORE));
    FAILED(MPI_Wait(&requests[FLOOD + 1], MPI_STATUS_IGNORE));
    for (int at = 0; at < FLOOD; at++) {
        int code = MPI_Wait(&requests[at], MPI_STATUS_IGNORE);
        if (code != MPI_SUCCESS) FAILED(code);
    }
    FAILED(MPI_Recv(long_message, LONG_INTS, MPI_INT, last, 3, comm, MPI_STATUS_IGNORE));
    shrink_by_one();
}

TEST(a_wildcard_is_interrupted_until_the_death_is_acknowledged) {
    int got = -1, index, done, indices[2];
    MPI_Request requests[2];
    MPI_Status statuses[2];
    OK(MPI_Irecv(NULL, 0, MPI_INT, rank, 1, comm, &requests[0]));
    OK(MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &requests[1]));
    kill_rank(last);
    assert_int_equal(MPI_Wait(&requests[1], statuses), MPIX_ERR_PROC_FAILED_PENDING);
    assert_int_equal(MPI_Test(&requests[1], &done, statuses), MPIX_ERR_PROC_FAILED_PENDING);
    assert_int_equal(MPI_Waitany(2, requests, &index, statuses), MPIX_ERR_PROC_FAILED_PENDING);
    assert_int_equal(index, 1);
    assert_int_equal(MPI_Waitsome(2, requests, &done, indices, statuses), MPI_ERR_IN_STATUS);
    assert_ints(INTS(done, indices[0], statuses[0].MPI_ERROR), 1, 1, MPIX_ERR_PROC_FAILED_PENDING);
    assert_int_equal(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);
    assert_ints(INTS(statuses[0].MPI_ERROR, statuses[1].MPI_ERROR), MPI_ERR_PENDING, MPIX_ERR_PROC_FAILED_PENDING);
    FAILED(MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 2, comm, MPI_STATUS_IGNORE));
    FAILED(MPI_Probe(MPI_ANY_SOURCE, 2, comm, MPI_STATUS_IGNORE));

    assert_int_equal(ASK(MPIX_Comm_ack_failed, comm, size), 1);
    OK(MPIX_Comm_agree(comm, &(int){0}));
    OK(MPI_Send(&rank, 1, MPI_INT, (rank + 1) % last, 0, comm));
    OK(MPI_Send(NULL, 0, MPI_INT, rank, 1, comm));
    OK(MPI_Waitall(2, requests, statuses));
    assert_int_equal(got, (rank + last - 1) % last);
    shrink_by_one();
}

TEST(an_agreement_fails_alike_until_all_have_acknowledged) {
    kill_rank(0);
    int flag = ~(1 << rank);
    FAILED(MPIX_Comm_agree(comm, &flag));
    assert_int_equal(flag, ~((1 << size) - 2));
    if (rank != last) OK(MPIX_Comm_failure_ack(comm));
    FAILED(MPIX_Comm_agree(comm, &flag));
    OK(MPIX_Comm_failure_ack(comm));
    OK(MPIX_Comm_agree(comm, &flag));
    MPI_Group acknowledged;
    OK(MPIX_Comm_failure_get_acked(comm, &acknowledged));
    assert_only(acknowledged, 0);
    shrink_by_one();
}

TEST(a_revocation_ends_waits_but_not_agreement) {
    MPI_Comm doomed, whole;
    MPI_Request request;
    OK(MPI_Comm_dup(comm, &doomed));
    if (rank == last) OK(MPIX_Comm_revoke(doomed));
    assert_int_equal(MPI_Recv(NULL, 0, MPI_INT, last, 0, doomed, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
    assert_int_equal(MPI_Barrier(doomed), MPIX_ERR_REVOKED);
    assert_int_equal(MPI_Comm_dup(doomed, &whole), MPIX_ERR_REVOKED);
    assert_ints(INTS(ASK(MPIX_Comm_is_revoked, doomed), ASK(MPIX_Comm_is_revoked, comm)), true, false);
    OK(MPIX_Comm_ishrink(doomed, &whole, &request));
    OK(MPI_Comm_free(&doomed));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    assert_int_equal(ASK(MPI_Comm_compare, whole, comm), MPI_CONGRUENT);
    OK(MPI_Barrier(whole));
    OK(MPI_Comm_free(&whole));
}

TEST(each_side_of_an_intercommunicator_gets_the_flag_of_the_other) {
    MPI_Comm side, both, shrunken;
    OK(MPI_Comm_split(comm, rank > 0, 0, &side));
    OK(MPI_Intercomm_create(side, 0, comm, rank == 0, 0, &both));
    int flag = ~(1 << rank);
    OK(MPIX_Comm_agree(both, &flag));
    assert_int_equal(flag, rank ? ~1 : ~((1 << size) - 2));
    kill_rank(last);
    OK(MPIX_Comm_shrink(both, &shrunken));
    assert_int_equal(ASK(MPI_Comm_size, shrunken) + ASK(MPI_Comm_remote_size, shrunken), last);
    OK(MPI_Barrier(shrunken));
    OK(MPI_Comm_free(&shrunken) || MPI_Comm_free(&both) || MPI_Comm_free(&side));
}

int main(void) {
    if (MPI_Init(NULL, NULL) || MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN) || MPI_Comm_dup(WORLD, &comm))
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(agreements_overlap_and_need_no_death, take_place),
        cmocka_unit_test_setup(calls_with_the_dead_fail_and_others_go_on, take_place),
        cmocka_unit_test_setup(transfers_under_way_fail, take_place),
        cmocka_unit_test_setup(a_wildcard_is_interrupted_until_the_death_is_acknowledged, take_place),
        cmocka_unit_test_setup(an_agreement_fails_alike_until_all_have_acknowledged, take_place),
        cmocka_unit_test_setup(a_revocation_ends_waits_but_not_agreement, take_place),
        cmocka_unit_test_setup(each_side_of_an_intercommunicator_gets_the_flag_of_the_other, take_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) || MPI_Comm_free(&comm) || MPI_Finalize();
}
