/* However many communicators there are, or have been, a reduction has the same bits, and memory stays bounded. */
#include "mpi/support.h"

#include <limits.h>
#include <math.h>
#include <mpi-ext.h>
#include <sys/resource.h>

enum { LIVE = 1000, MOST_DOUBLES = 70000, FORMS = 3 };
static const int LENGTHS[] = {1, 5, 100, 1000, 9000, MOST_DOUBLES};

static double input[MOST_DOUBLES];

typedef enum reduction { ALLREDUCE, REDUCE, SCAN, REDUCE_SCATTER, REDUCTIONS } reduction;

/* The blocking, the nonblocking or the persistent form. */
#define IN_FORM(form, request, Name, name, ...)        \
    ((form) == 0   ? MPI_##Name(__VA_ARGS__)           \
     : (form) == 1 ? MPI_I##name(__VA_ARGS__, request) \
                   : MPI_##Name##_init(__VA_ARGS__, MPI_INFO_NULL, request) || MPI_Start(request))

static uint64_t bits_of(reduction which, int form, int count, MPI_Comm comm) {
    double *sums = calloc((size_t)count, sizeof *sums);
    MPI_Request request = MPI_REQUEST_NULL;
    if (which == ALLREDUCE)
        OK(IN_FORM(form, &request, Allreduce, allreduce, input, sums, count, MPI_DOUBLE, MPI_SUM, comm));
    if (which == REDUCE) OK(IN_FORM(form, &request, Reduce, reduce, input, sums, count, MPI_DOUBLE, MPI_SUM, 1, comm));
    if (which == SCAN) OK(IN_FORM(form, &request, Scan, scan, input, sums, count, MPI_DOUBLE, MPI_SUM, comm));
    if (which == REDUCE_SCATTER)
        OK(IN_FORM(form, &request, Reduce_scatter_block, reduce_scatter_block, input, sums, count / size, MPI_DOUBLE,
                   MPI_SUM, comm));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    if (request != MPI_REQUEST_NULL) OK(MPI_Request_free(&request));
    uint64_t digest = 0, word;
    for (int at = 0; at < count; at++)
        digest = digest * 0x9e3779b97f4a7c15 + *(uint64_t *)memcpy(&word, &sums[at], sizeof word);
    free(sums);
    return digest;
}

/* It prints a digest, which must be the same in every run. */
TEST(reductions_have_the_same_bits) {
    static MPI_Comm comms[LIVE];
    /* Of very different magnitudes, so that any other grouping rounds differently. */
    test_random random = test_random_seeded((uint32_t)rank * 2654435761U);
    for (int at = 0; at < MOST_DOUBLES; at++)
        input[at] =
            ldexp((double)test_random_below(&random, 1 << 30) - (1 << 29), (int)test_random_below(&random, 20)) / 3;
    for (int at = 0; at < LIVE; at++) {
        OK(MPI_Comm_dup(WORLD, &comms[at]));
        if (at < 100 || at % 10 == 0) bits_of(ALLREDUCE, 0, 100, comms[at]);
    }
    uint64_t all = 0;
    for (reduction which = 0; which < REDUCTIONS; which++)
        for (size_t at = 0; at < sizeof LENGTHS / sizeof *LENGTHS; at++) {
            uint64_t bits = bits_of(which, 0, LENGTHS[at], WORLD);
            for (int form = 0; form < FORMS; form++) {
                assert_int_equal(bits_of(which, form, LENGTHS[at], comms[0]), bits);
                assert_int_equal(bits_of(which, form, LENGTHS[at], comms[LIVE - 1]), bits);
            }
            all = all * 31 + bits;
        }
    OK(MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_UINT64_T, MPI_SUM, WORLD));
    if (rank == 0) printf("digest %llx\n", (unsigned long long)all);
    for (int at = 0; at < LIVE; at++) OK(MPI_Comm_free(&comms[at]));
}

static long peak_kib(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

/* The ranks meet only every `apart` rounds. A sanitizer holds freed memory back, and finds leaks by itself. */
static void churn(int rounds, int apart, void (*use)(MPI_Comm comm)) {
    long before_kib = peak_kib();
#ifdef __SANITIZE_ADDRESS__
    rounds /= 20;
    before_kib = LONG_MAX / 2;
#endif
    for (int round = 1; round <= rounds; round++) {
        MPI_Comm comm;
        OK(MPI_Comm_dup(WORLD, &comm));
        use(comm);
        OK(MPI_Comm_free(&comm));
        if (round % apart == 0) OK(MPI_Barrier(WORLD));
    }
    assert_in_range(peak_kib(), 0, before_kib + 8 * 1024);
}

static void broadcast(MPI_Comm comm) { OK(MPI_Bcast(input, 16, MPI_DOUBLE, 0, comm)); }
static void revoke_at_all(MPI_Comm comm) { OK(MPIX_Comm_revoke(comm)); }

static void revoke_a_barrier(MPI_Comm comm) {
    if (rank == 0) OK(MPIX_Comm_revoke(comm));
    assert_refused(MPI_Barrier(comm), MPIX_ERR_REVOKED, "revoked");
}

static void revoke_a_message(MPI_Comm comm) {
    MPI_Send(input, 16, MPI_DOUBLE, right, 0, comm);
    OK(MPIX_Comm_revoke(comm));
}

/* In shared memory nothing in the program holds the root back. On a network its lead would fill the budget for
 * unexpected messages. */
TEST(memory_is_used_again) {
    const char *transport = getenv("SHOAL_TRANSPORT");
    churn(100000, transport && strcmp(transport, "shm") == 0 ? INT_MAX : 100, broadcast);
}

TEST(revocations_leave_nothing) {
    churn(100000, 100, revoke_at_all);
    churn(20000, 100, revoke_a_barrier);
    churn(20000, 100, revoke_a_message);
}

/* The argument chooses the tests. */
int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(memory_is_used_again),
                                       cmocka_unit_test(revocations_leave_nothing),
                                       cmocka_unit_test(reductions_have_the_same_bits)};
    if (count > 1) cmocka_set_test_filter(arguments[1]);
    return cmocka_run_group_tests(tests, start, finalize);
}
