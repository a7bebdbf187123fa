/* Timing one case. A sample is the slowest rank's mean over a number of rounds; best, mean and worst are over samples.
 * Every round has new data and its result is read, as in an application: with one unchanging buffer, a library that
 * copies straight from the sender would only ever read its own cache. */
#include "bench.h"

#include <math.h>
#include <time.h>

enum { SAMPLES = 20, FEWEST_SAMPLES = 3, SMALL_BYTES = 1024 };

typedef struct sample {
    double timed_seconds, whole_seconds;
} sample;

static double now_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void line_up(const bench_case *test) { test->calls->collective(&(bench_call){.kind = BENCH_BARRIER}); }

static void run_round(bench_case *test, bool thorough) {
    bench_fill(test, thorough);
    bench_operate(test);
    bench_check(test, thorough);
}

/* For small data, where reading the clock and lining up would cost more than writing and checking. */
static double time_together(bench_case *test, long rounds) {
    double start = now_seconds();
    for (long i = 0; i < rounds; i++) run_round(test, false);
    return now_seconds() - start;
}

/* Leaves the writing and checking out of the figure. */
static double time_apart(bench_case *test, long rounds) {
    double seconds = 0;
    for (long i = 0; i < rounds; i++) {
        bench_fill(test, false);
        line_up(test);
        double start = now_seconds();
        bench_operate(test);
        seconds += now_seconds() - start;
        line_up(test); /* a rank that shares its core must not check while another is still being timed */
        bench_check(test, false);
    }
    return seconds;
}

static bool is_small(const bench_case *test) {
    bool streams = test->unit != BENCH_MICROSECONDS;
    return !streams && test->block_bytes * (test->in_blocks + test->out_blocks) <= 2 * SMALL_BYTES;
}

static sample take_sample(bench_case *test, long rounds) {
    line_up(test);
    double start = now_seconds();
    double timed = is_small(test) ? time_together(test, rounds) : time_apart(test, rounds);
    double whole = now_seconds() - start;
    timed = test->calls->maximum(timed);
    return (sample){timed, test->calls->maximum(whole)};
}

/* Warms up while it finds how many rounds fill a sample. One slow sample may be a disturbance, so it takes two. */
static long rounds_for(bench_case *test, double seconds) {
    long rounds = 1;
    for (int long_enough = 0; long_enough < 2;) {
        long_enough = take_sample(test, rounds).whole_seconds < seconds / 1.5 ? 0 : long_enough + 1;
        if (!long_enough) rounds *= 2;
    }
    return rounds;
}

bench_result bench_measure(bench_case *test, double seconds) {
    run_round(test, true);
    long rounds = rounds_for(test, seconds / SAMPLES), samples = 0;
    bench_result result = {.best_seconds = INFINITY};
    double spent = 0, total = 0;
    for (; samples < FEWEST_SAMPLES || spent < seconds; samples++) {
        sample taken = take_sample(test, rounds);
        double each = taken.timed_seconds / (double)(rounds * test->messages);
        if (each < result.best_seconds) result.best_seconds = each;
        if (each > result.worst_seconds) result.worst_seconds = each;
        total += each;
        spent += taken.whole_seconds;
    }
    run_round(test, true);
    run_round(test, true); /* with another root, which has another part to play */
    result.mean_seconds = total / (double)samples;
    result.rounds = rounds * samples;
    return result;
}
