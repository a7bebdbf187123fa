/* soak SECONDS SEED THREADS: random MPI traffic with every result checked, and with memory, mappings and descriptors
 * that must not grow after the first quarter. A seed fixes the calls; timing decides how they interleave.
 * Time for which the job was stopped does not count, and nothing here has a time limit. */
#include "stress/soak.h"

#include "stress/footprint.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { MOST_LANES = 16, ROUNDS_AT_ONCE = 12, STAGES = 8, TICK_MS = 20, LONGEST_TICK_MS = 500 };

/* Shoal keeps the scratch of as many collectives as have run at once, and a new peak may come at any time. */
enum { SLACK_BYTES_A_LANE = MOST_PENDING << 22 };

static lane lanes[MOST_LANES];
static int lane_count, world_rank;
static uint32_t seed;
static _Atomic int64_t running_ms;

void expect(const lane *self, int64_t found, int64_t expected, const char *what, const char *file, int line) {
    if (found == expected) return;
    fprintf(stderr, "%s:%d: seed %u, rank %d, lane %d, round %" PRIu64 ": %s is %" PRId64 ", not %" PRId64 "\n", file,
            line, seed, world_rank, self->number, self->round, what, found, expected);
    abort();
}

static void *play_rounds(void *argument) {
    static void (*const kinds[])(lane *, const team *) = {
        play_messages,   play_messages,   play_cancellation, play_shift,    play_collective,
        play_collective, play_collective, play_collective,   play_new_team,
    };
    lane *self = argument;
    for (int i = 0; i < ROUNDS_AT_ONCE; i++, self->round++) {
        self->script = test_random_seeded((uint32_t)test_random_below(&self->rounds, UINT32_MAX));
        const team *among = &self->teams[pick(&self->script, 1 + pick(&self->script, TEAMS))];
        kinds[pick(&self->script, sizeof kinds / sizeof *kinds)](self, among);
    }
    finish_collectives(self);
    return NULL;
}

static void play_every_lane(void) {
    pthread_t threads[MOST_LANES];
    int count = lane_count;
    for (int i = 1; i < count; i++) assert_int_equal(pthread_create(&threads[i], NULL, play_rounds, &lanes[i]), 0);
    play_rounds(&lanes[0]);
    for (int i = 1; i < count; i++) pthread_join(threads[i], NULL);
}

static int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* A clock that leaves out the times for which the process was stopped. */
static void *tick(void *unused) {
    for (int64_t before_ms = now_ms(), gap_ms;; before_ms += gap_ms) {
        usleep(TICK_MS * 1000);
        gap_ms = now_ms() - before_ms;
        running_ms += gap_ms < LONGEST_TICK_MS ? gap_ms : TICK_MS;
    }
    return unused;
}

/* Shoal keeps a freed communicator's shared buffer until another wants one, so this leaves the same one behind each
 * time. */
static void sweep_shared_buffers(void) {
    MPI_Comm comm;
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Barrier(comm);
    MPI_Comm_free(&comm);
}

/* Plays until that time, and leaves nothing under way and no communicator behind. */
static footprint play_until(double seconds) {
    for (int i = 0; i < lane_count; i++) open_teams(&lanes[i]);
    for (int more = true; more;) {
        play_every_lane();
        more = (double)running_ms < seconds * 1000;
        MPI_Bcast(&more, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
    for (int i = 0; i < lane_count; i++) close_teams(&lanes[i]);
    sweep_shared_buffers();
    MPI_Barrier(MPI_COMM_WORLD);
    footprint held = footprint_now();
    MPI_Barrier(MPI_COMM_WORLD);
    return held;
}

/* Connections are made at their first use, and would otherwise count as growth. */
static void greet_everyone(int size) {
    for (int step = 0, nothing = 0; step < size; step++)
        MPI_Sendrecv_replace(&nothing, 1, MPI_INT, (world_rank + step) % size, 0, (world_rank + size - step) % size, 0,
                             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void report(int size, footprint warm, footprint end) {
    double sums[3] = {(double)clock() / CLOCKS_PER_SEC};
    for (int i = 0; i < lane_count; i++) sums[1] += (double)lanes[i].operations, sums[2] += (double)lanes[i].bytes;
    MPI_Allreduce(MPI_IN_PLACE, sums, 3, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (world_rank != 0) return;
    printf("seed %u, %d ranks of %d threads: %d s (%.0f s of CPU), %.0f operations, %.0f MB checked; "
           "rank 0: heap %zu -> %zu KiB, mappings %zu -> %zu, descriptors %zu -> %zu\n",
           seed, size, lane_count, (int)(running_ms / 1000), sums[0], sums[1], sums[2] / 1e6, warm.heap_bytes >> 10,
           end.heap_bytes >> 10, warm.mappings, end.mappings, warm.descriptors, end.descriptors);
    fflush(stdout);
}

/* A leak sets a record for the heap in every stage, where pools do so ever more rarely. So the soak ends once every
 * rank has had a late stage without one, and fails if that takes too long. */
static footprint play_stages(double seconds, footprint *warm) {
    size_t record_bytes = 0;
    for (int stage = 1, was_flat = false, all_were;; stage++) {
        footprint held = play_until(seconds * stage / STAGES);
        if (stage == STAGES / 4) *warm = held;
        was_flat |= stage > STAGES * 3 / 4 && held.heap_bytes <= record_bytes;
        if (held.heap_bytes > record_bytes) record_bytes = held.heap_bytes;
        if (stage == 8 * STAGES && !was_flat)
            fail_msg("the heap of rank %d keeps growing: from %zu to %zu bytes", world_rank, warm->heap_bytes,
                     record_bytes);
        MPI_Allreduce(&was_flat, &all_were, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
        if (stage >= STAGES && all_were) return held;
    }
}

static void soak(double seconds) {
    int size, level;
    MPI_Init_thread(NULL, NULL, lane_count > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    assert_in_range(size, 1, MOST_RANKS);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    for (int i = 0; i < lane_count; i++) {
        uint32_t key = word_of(seed, i << 20);
        lanes[i] = (lane){i, test_random_seeded(key), .whim = test_random_seeded(word_of(key, world_rank))};
    }
    greet_everyone(size);
    footprint warm = {0}, end = play_stages(seconds, &warm);
    report(size, warm, end);
    assert_flat(warm, end, (size_t)lane_count * SLACK_BYTES_A_LANE);
    MPI_Finalize();
}

int main(int count, char **words) {
    double seconds;
    if (count != 4 || sscanf(words[1], "%lf", &seconds) != 1 || sscanf(words[2], "%u", &seed) != 1 ||
        sscanf(words[3], "%d", &lane_count) != 1 || lane_count < 1 || lane_count > MOST_LANES) {
        fprintf(stderr, "Usage: soak SECONDS SEED THREADS, with 1 to %d threads\n", MOST_LANES);
        return 2;
    }
    setenv("CMOCKA_TEST_ABORT", "1", true);
    pthread_t clock_thread;
    assert_int_equal(pthread_create(&clock_thread, NULL, tick, NULL), 0);
    pthread_detach(clock_thread);
    soak(seconds);
    return 0;
}
