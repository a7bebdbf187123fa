/* So many objects of each kind that a scan for each would outlast the time limit, where the test takes a moment. */
#include "mpi/support.h"

enum { MANY = 300000 };

static int numbers[MANY];

TEST(attributes) {
    MPI_Comm comm, copy;
    int *value;
    OK(MPI_Comm_dup(WORLD, &comm));
    for (int *key = numbers; key < numbers + MANY; key++)
        OK(MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, key, NULL) ||
           MPI_Comm_set_attr(comm, *key, key));
    OK(MPI_Comm_dup(comm, &copy) || MPI_Comm_free(&comm));
    for (int *key = numbers; key < numbers + MANY; key++) {
        assert_true(ASK(MPI_Comm_get_attr, copy, *key, &value) && value == key);
        OK(MPI_Comm_delete_attr(copy, *key) || MPI_Comm_free_keyval(key));
    }
    OK(MPI_Comm_free(&copy));
}

TEST(info_keys) {
    MPI_Info info, copy;
    char key[MPI_MAX_INFO_KEY];
    OK(MPI_Info_create(&info));
    for (int i = 0; i < MANY; i++) OK(sprintf(key, "%d", i) < 0 || MPI_Info_set(info, key, key));
    OK(MPI_Info_dup(info, &copy));
    for (int i = 0; i < MANY; i++) {
        OK(MPI_Info_get_nthkey(info, i, key) || strtol(key, NULL, 10) != i);
        OK(MPI_Info_get_nthkey(copy, 0, key) || strtol(key, NULL, 10) != i || MPI_Info_delete(copy, key));
    }
    OK(ASK(MPI_Info_get_nkeys, copy) || MPI_Info_free(&copy) || MPI_Info_free(&info));
}

TEST(error_classes) {
    for (int i = 0; i < MANY; i++) OK(MPI_Add_error_class(&numbers[i]));
    for (int i = 0; i < MANY; i++) OK(MPI_Remove_error_class(numbers[i]));
    assert_int_equal(ASK(MPI_Error_class, MPI_ERR_LASTCODE), MPI_ERR_LASTCODE);
}

TEST(disconnects_beside_requests) {
    static MPI_Request requests[MANY];
    for (int i = 0; i < MANY; i++) OK(MPI_Recv_init(&numbers[i], 1, MPI_INT, 0, 0, WORLD, &requests[i]));
    for (int i = 0; i < MANY / 3; i++) {
        MPI_Comm comm;
        OK(MPI_Comm_dup(WORLD, &comm) || MPI_Comm_disconnect(&comm));
    }
    OK(MPI_Startall(MANY, requests) || MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
    for (int i = 0; i < MANY; i++) OK(MPI_Bsend(&i, 1, MPI_INT, 0, 0, WORLD));
    OK(MPI_Waitall(MANY, requests, MPI_STATUSES_IGNORE));
    for (int i = 0; i < MANY; i++) OK(numbers[i] != i || MPI_Request_free(&requests[i]));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(attributes),
        cmocka_unit_test(info_keys),
        cmocka_unit_test(error_classes),
        cmocka_unit_test(disconnects_beside_requests),
    };
    return cmocka_run_group_tests(tests, start, finalize);
}
