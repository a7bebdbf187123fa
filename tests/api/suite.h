/* Tests that every member of a group runs. With a number as its argument a test program runs them on so many threads,
 * and otherwise as one rank of a job. Each gets a new group of all the members, and the first is also run on the
 * default group. Assertions must abort, since cmocka can only jump out of the
 * main thread. */
#ifndef SH_TESTS_API_SUITE_H
#define SH_TESTS_API_SUITE_H

#include "support/test.h"

#include <shoal.h>

#include <stdio.h>

#define assert_status(call, expected)                                                                  \
    do {                                                                                               \
        shoal_status got_ = (call);                                                                    \
        if (got_ != (expected)) fail_msg("%s: %s: %s", #call, shoal_status_name(got_), shoal_error()); \
    } while (0)

#define assert_ok(call) assert_status(call, SHOAL_OK)

#define assert_refused(call, expected, words)  \
    do {                                       \
        assert_status(call, expected);         \
        assert_contains(shoal_error(), words); \
    } while (0)

typedef struct member_test {
    const char *name;
    void (*run)(shoal_group *group);
} member_test;

#define MEMBER_TEST(function) \
    { #function, function }

typedef struct member_suite {
    const member_test *tests;
    size_t count;
} member_suite;

static inline shoal_status run_member_tests(shoal_group *world, void *context) {
    const member_suite *suite = context;
    suite->tests[0].run(world);
    for (const member_test *test = suite->tests; test < suite->tests + suite->count; test++) {
        shoal_group *group;
        assert_ok(shoal_declare_group(world, test->name, SHOAL_GROUP(.members = NULL), &group));
        test->run(group);
        assert_ok(shoal_destroy_group(group));
        assert_ok(shoal_barrier(world, NULL));
        if (shoal_rank(world) == 0) fprintf(stderr, "[       OK ] %s\n", test->name);
    }
    return SHOAL_OK;
}

static inline int run_member_suite(int argc, char **argv, const member_test *tests, size_t count) {
    member_suite suite = {tests, count};
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    if (argc > 1) {
        assert_ok(shoal_run_threads((int)strtol(argv[1], NULL, 10), run_member_tests, &suite));
        return 0;
    }
    shoal_group *world;
    assert_ok(shoal_join(&world));
    run_member_tests(world, &suite);
    assert_ok(shoal_leave(world));
    return 0;
}

#endif
