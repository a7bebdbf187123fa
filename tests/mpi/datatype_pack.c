/* Packing, natively and in external32, and strided messages between ranks. */
#include "mpi/datatype_support.h"

#include <complex.h>
#include <wchar.h>

static void packed_units_follow_each_other(void **state) {
    (void)state;
    char packed[14];
    struct {
        short value;
        int index;
    } pair = {7, 8}, pair_out = {0};
    double number = 0.5, number_out = 0;
    int position = 0, size;
    OK(MPI_Pack_size(2, MPI_SHORT_INT, MPI_COMM_SELF, &size));
    assert_int_equal(size, 12);
    OK(MPI_Pack_size(1 << 30, MPI_INT, MPI_COMM_SELF, &size));
    assert_int_equal(size, MPI_UNDEFINED);
    OK(MPI_Pack(&pair, 1, MPI_SHORT_INT, packed, sizeof packed, &position, MPI_COMM_SELF));
    OK(MPI_Pack(&number, 1, MPI_DOUBLE, packed, sizeof packed, &position, MPI_COMM_SELF));
    assert_refused(MPI_Pack("x", 1, MPI_CHAR, packed, sizeof packed, &position, MPI_COMM_SELF), MPI_ERR_TRUNCATE,
                   "position 14");

    MPI_Aint addresses[2];
    MPI_Datatype both;
    MPI_Count at = 0;
    OK(MPI_Get_address(&pair_out, &addresses[0]));
    OK(MPI_Get_address(&number_out, &addresses[1]));
    OK(MPI_Type_create_struct(2, INTS(1, 1), addresses, TYPES(MPI_SHORT_INT, MPI_DOUBLE), &both));
    assert_refused(MPI_Unpack_c(packed, 14, &at, MPI_BOTTOM, 1, both, MPI_COMM_SELF), MPI_ERR_TYPE, "committed");
    OK(MPI_Type_commit(&both));
    OK(MPI_Unpack_c(packed, 14, &at, MPI_BOTTOM, 1, both, MPI_COMM_SELF));
    assert_true(at == 14 && pair_out.value == 7 && pair_out.index == 8 && number_out == 0.5);
    OK(MPI_Type_free(&both));
}

/* One item packs to the expected bytes, and `unpacked` receives what they unpack to. */
static void check_external(MPI_Datatype type, const void *item, const char *expected, MPI_Aint bytes, void *unpacked) {
    char packed[64];
    MPI_Aint size, position = 1;
    OK(MPI_Pack_external_size("external32", 1, type, &size));
    assert_int_equal(size, bytes);
    OK(MPI_Pack_external("external32", item, 1, type, packed, 1 + bytes, &position));
    assert_int_equal(position, 1 + bytes);
    assert_memory_equal(packed + 1, expected, (size_t)bytes);
    position = 1;
    OK(MPI_Unpack_external("external32", packed, 1 + bytes, &position, unpacked, 1, type));
}

#define EXTERNAL(type, Type, value, bytes)                                \
    do {                                                                  \
        Type item = (value), unpacked = 0;                                \
        check_external(type, &item, bytes, sizeof(bytes) - 1, &unpacked); \
        assert_true(unpacked == item);                                    \
    } while (0)

static void external32_is_as_the_standard_says(void **state) {
    (void)state;
    EXTERNAL(MPI_SHORT, short, 0x0102, "\1\2");
    EXTERNAL(MPI_LONG, long, -2, "\xff\xff\xff\xfe");
    EXTERNAL(MPI_UNSIGNED_LONG, unsigned long, 0xfffffffe, "\xff\xff\xff\xfe");
    EXTERNAL(MPI_LONG_LONG, long long, 258, "\0\0\0\0\0\0\1\2");
    EXTERNAL(MPI_WCHAR, wchar_t, 0xac00, "\xac\0");
    EXTERNAL(MPI_DOUBLE, double, -2.5, "\xc0\4\0\0\0\0\0\0");
    EXTERNAL(MPI_C_FLOAT_COMPLEX, float complex, 1 + 2 * I, "\x3f\x80\0\0\x40\0\0\0");
    EXTERNAL(MPI_LONG_DOUBLE, long double, 1 + 0x1p-60L, "\x3f\xff\0\0\0\0\0\0\0\x10\0\0\0\0\0\0");

    char packed[8];
    MPI_Aint position = 0;
    assert_refused(MPI_Pack_external("external32", &(long){1L << 31}, 1, MPI_LONG, packed, 8, &position),
                   MPI_ERR_CONVERSION, "MPI_LONG");
    assert_refused(MPI_Pack_external("xdr", "x", 1, MPI_CHAR, packed, 8, &position), MPI_ERR_UNSUPPORTED_DATAREP,
                   "xdr");
}

static void external32_follows_a_derived_type(void **state) {
    (void)state;
    struct record {
        short shorts[3];
        long value;
        int index;
    } record = {{1, 99, 2}, -3, 4}, unpacked = {0};
    MPI_Datatype ends, type;
    OK(MPI_Type_vector(2, 1, 2, MPI_SHORT, &ends));
    OK(MPI_Type_create_struct(2, INTS(1, 1), AINTS(offsetof(struct record, value), 0), TYPES(MPI_LONG_INT, ends),
                              &type));
    OK(MPI_Type_commit(&type));
    check_external(type, &record, "\xff\xff\xff\xfd\0\0\0\4\0\1\0\2", 12, &unpacked);
    assert_memory_equal(unpacked.shorts, ((short[]){1, 0, 2}), sizeof unpacked.shorts);
    assert_true(unpacked.value == -3 && unpacked.index == 4);
    OK(MPI_Type_free(&ends));
    OK(MPI_Type_free(&type));
}

/* Rank r's int i is r + 7i. It sends three of every five, and the next rank receives them backwards. */
static void check_ring(int blocks) {
    int rank, size, *sent = malloc(5 * (size_t)blocks * sizeof(int)),
                    *received = malloc(3 * (size_t)blocks * sizeof(int));
    OK(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
    OK(MPI_Comm_size(MPI_COMM_WORLD, &size));
    for (int i = 0; i < 5 * blocks; i++) sent[i] = rank + 7 * i;
    MPI_Datatype gappy, backwards;
    OK(MPI_Type_vector(blocks, 3, 5, MPI_INT, &gappy));
    OK(MPI_Type_create_resized(MPI_INT, 0, -4, &backwards));
    OK(MPI_Type_commit(&gappy));
    OK(MPI_Type_commit(&backwards));
    MPI_Request requests[2];
    int source = (rank + size - 1) % size, last = 3 * blocks - 1;
    OK(MPI_Irecv(&received[last], 3 * blocks, backwards, source, 0, MPI_COMM_WORLD, &requests[0]));
    OK(MPI_Isend(sent, 1, gappy, (rank + 1) % size, 0, MPI_COMM_WORLD, &requests[1]));
    OK(MPI_Type_free(&gappy));
    OK(MPI_Type_free(&backwards));
    OK(MPI_Waitall(2, requests, (MPI_Status[2]){0}));
    for (int i = 0; i <= last; i++) assert_int_equal(received[last - i], source + 7 * (i / 3 * 5 + i % 3));
    free(sent);
    free(received);
}

static void the_ends_of_a_message_may_differ_in_layout(void **state) {
    (void)state;
    for (int blocks = 1; blocks < 200000; blocks *= 7) check_ring(blocks);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packed_units_follow_each_other),
        cmocka_unit_test(external32_is_as_the_standard_says),
        cmocka_unit_test(external32_follows_a_derived_type),
        cmocka_unit_test(the_ends_of_a_message_may_differ_in_layout),
    };
    return cmocka_run_group_tests(tests, start_with_errors_returned, finalize);
}
