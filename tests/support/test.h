/* What every test program includes: cmocka with the headers that it needs first, and seeded random numbers. */
#ifndef SH_TESTS_SUPPORT_TEST_H
#define SH_TESTS_SUPPORT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

typedef struct test_random {
    unsigned short state[3];
} test_random;

static inline test_random test_random_seeded(uint32_t seed) {
    return (test_random){{0x330e, (unsigned short)seed, (unsigned short)(seed >> 16)}};
}

/* From zero up to, but not including, `bound`. */
static inline size_t test_random_below(test_random *random, size_t bound) {
    return (size_t)(erand48(random->state) * (double)bound);
}

#define assert_contains(text, part)                                                       \
    do {                                                                                  \
        if (!strstr((text), (part))) fail_msg("\"%s\" is not in \"%s\"", (part), (text)); \
    } while (0)

#endif
