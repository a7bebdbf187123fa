/* What the tests of datatypes, packing and operators share. */
#ifndef SH_TESTS_MPI_DATATYPE_SUPPORT_H
#define SH_TESTS_MPI_DATATYPE_SUPPORT_H

#include "support/test.h"

#include <mpi.h>
#include <stdio.h>

#define OK(call) ((call) ? report_failure(#call, __FILE__, __LINE__) : (void)0)
#define INTS(...) ((int[]){__VA_ARGS__})
#define AINTS(...) ((MPI_Aint[]){__VA_ARGS__})
#define COUNTS(...) ((MPI_Count[]){__VA_ARGS__})
#define TYPES(...) ((MPI_Datatype[]){__VA_ARGS__})

static inline _Noreturn void report_failure(const char *call, const char *file, int line) {
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, call);
    abort();
}

static inline void assert_refused(int code, int expected_class, const char *words) {
    char text[MPI_MAX_ERROR_STRING];
    int length, error_class;
    OK(MPI_Error_string(code, text, &length));
    OK(MPI_Error_class(code, &error_class));
    assert_int_equal(error_class, expected_class);
    assert_contains(text, words);
}

static inline int start_with_errors_returned(void **state) {
    (void)state;
    return MPI_Init(NULL, NULL) || MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN) ||
           MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

static inline int finalize(void **state) {
    (void)state;
    return MPI_Finalize();
}

#endif
