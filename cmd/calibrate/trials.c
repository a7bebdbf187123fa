/* The timed trials. Each round tries everything for a moment, so that every figure samples the same stretch of time: a
 * virtual machine's cores may be near each other in one second and far apart in the next. */
#include "calibration.h"

#include "base/limits.h"
#include "base/memory.h"
#include "base/platform.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define BATCH_SECONDS 5e-4
#define LONG_WAIT_SECONDS 10e-3
#define WORKING_SET_BYTES SH_MIB

/* Between hosts, no message is tried that would take longer. */
#define LONGEST_MESSAGE_SECONDS 0.03

enum { COLD_REPETITIONS = 4, MOST_REPETITIONS = 2000 };

const sh_size SH_SIZE_TABLE[SH_SIZES] = {
    {0, true},       {8, true},       {64, true},       {256, true},     {600, false},     {1024, true},
    {2048, true},    {4096, true},    {8192, true},     {12000, false},  {16384, true},    {32768, true},
    {65536, true},   {100000, false}, {131072, true},   {262144, true},  {524288, true},   {800000, false},
    {1 << 20, true}, {2 << 20, true}, {3 << 20, false}, {4 << 20, true}, {16 << 20, true},
};

double sh_seconds_now(void) { return 1e-9 * (double)sh_now_ns(); }

void sh_spin(double seconds) {
    for (double end = sh_seconds_now() + seconds; sh_seconds_now() < end;) sh_cpu_relax();
}

static void send_bytes(const sh_pair *pair, size_t bytes) {
    MPI_Send(pair->out, (int)bytes, MPI_BYTE, pair->leads, 0, pair->comm);
}

static void receive_bytes(const sh_pair *pair, size_t bytes) {
    MPI_Recv(pair->in, (int)bytes, MPI_BYTE, pair->leads, 0, pair->comm, MPI_STATUS_IGNORE);
}

void sh_round_trip(const sh_pair *pair, size_t bytes) {
    (pair->leads ? send_bytes : receive_bytes)(pair, bytes);
    (pair->leads ? receive_bytes : send_bytes)(pair, bytes);
}

static void exchange(const sh_pair *pair, size_t bytes) {
    MPI_Request requests[2];
    MPI_Irecv(pair->in, (int)bytes, MPI_BYTE, pair->leads, 0, pair->comm, &requests[0]);
    MPI_Isend(pair->out, (int)bytes, MPI_BYTE, pair->leads, 0, pair->comm, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

int sh_stream_length(size_t bytes) { return (int)sh_clamp(128 * SH_KIB / sh_max(bytes, 1), 8, 64); }

static void stream(const sh_pair *pair, size_t bytes) {
    for (int left = sh_stream_length(bytes); left > 0; left--) (pair->leads ? send_bytes : receive_bytes)(pair, bytes);
    (pair->leads ? receive_bytes : send_bytes)(pair, 0);
}

static void allreduce(const sh_pair *pair, size_t bytes) {
    if (bytes)
        MPI_Allreduce(pair->out, pair->in, (int)(bytes / sizeof(double)), MPI_DOUBLE, MPI_SUM, pair->comm);
    else
        MPI_Barrier(pair->comm);
}

static void allgather(const sh_pair *pair, size_t bytes) {
    MPI_Allgather(pair->out, (int)bytes, MPI_BYTE, pair->in, (int)bytes, MPI_BYTE, pair->comm);
}

static void alltoall(const sh_pair *pair, size_t bytes) {
    MPI_Alltoall(pair->out, (int)bytes, MPI_BYTE, pair->in, (int)bytes, MPI_BYTE, pair->comm);
}

static void broadcast(const sh_pair *pair, size_t bytes) {
    MPI_Bcast(pair->leads ? pair->out : pair->in, (int)bytes, MPI_BYTE, 0, pair->comm);
}

static void copy(const sh_pair *pair, size_t bytes) { memcpy(pair->in, pair->out, bytes); }

static void reduce(const sh_pair *pair, size_t bytes) {
    MPI_Reduce_local(pair->out, pair->in, (int)(bytes / sizeof(double)), MPI_DOUBLE, MPI_SUM);
}

typedef void action(const sh_pair *pair, size_t bytes);

/* Reading the clock takes as long as a short send, so that is taken off. */
static double time_call(action *call, const sh_pair *pair, size_t bytes) {
    uint64_t before = sh_now_ns(), start = sh_now_ns();
    call(pair, bytes);
    return 1e-9 * ((double)(sh_now_ns() - start) - (double)(start - before));
}

/* Goes through memory, as a program does between its calls. */
static void work(const sh_pair *pair, size_t nanoseconds) {
    enum { STEP_BYTES = 2048 };
    uint64_t end = sh_now_ns() + nanoseconds;
    for (size_t at = 0; sh_now_ns() < end; at = (at + STEP_BYTES) % WORKING_SET_BYTES)
        for (size_t i = at; i < at + STEP_BYTES; i += SH_LINE_BYTES) ((volatile char *)pair->out)[i] = pair->in[i];
}

static double processor_seconds(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

/* The processor time that the leader spends on a long wait. */
static double time_polling(const sh_pair *pair) {
    double start = processor_seconds();
    if (!pair->leads) sh_spin(LONG_WAIT_SECONDS);
    (pair->leads ? receive_bytes : send_bytes)(pair, 0);
    return processor_seconds() - start;
}

/* One repetition of a trial that times a part of what it does. */
static double time_part(const sh_pair *pair, sh_trial trial, size_t bytes, double round_trip) {
    double seconds = 0;
    if (trial == SH_POLLING) return time_polling(pair);
    if (trial == SH_COLD_EXCHANGE) {
        work(pair, bytes);
        return time_call(exchange, pair, SH_COLD_BYTES);
    }
    if (trial == SH_WAKING_TRIP) {
        if (pair->leads) sh_spin(LONG_WAIT_SECONDS);
        return time_call(sh_round_trip, pair, 0);
    }
    if (trial == SH_ROOT_CALL) {
        seconds = time_call(broadcast, pair, bytes);
        MPI_Barrier(pair->comm);
    } else if (!pair->leads) {
        sh_round_trip(pair, bytes);
    } else if (trial == SH_SEND_CALL) {
        seconds = time_call(send_bytes, pair, bytes);
        receive_bytes(pair, bytes);
    } else {
        send_bytes(pair, bytes);
        sh_spin(1.5 * round_trip);
        seconds = time_call(receive_bytes, pair, bytes);
    }
    return seconds;
}

/* The mean of so many repetitions. */
static double time_batch(const sh_pair *pair, sh_trial trial, size_t bytes, int repetitions, double round_trip) {
    static action *const ACTIONS[SH_TRIALS] = {
        [SH_ROUND_TRIP] = sh_round_trip,  [SH_EXCHANGE] = exchange,         [SH_STREAM] = stream,
        [SH_TRIAL_ALLREDUCE] = allreduce, [SH_TRIAL_ALLGATHER] = allgather, [SH_TRIAL_ALLTOALL] = alltoall,
        [SH_LOCAL_COPY] = copy,           [SH_LOCAL_REDUCE] = reduce};
    if (trial == SH_TURN || trial == SH_SLICE)
        return !pair->leads ? 0 : trial == SH_TURN ? sh_time_turn() : sh_time_slice();
    if (trial == SH_HOLD) return sh_time_hold(pair);
    double start = sh_seconds_now(), parts = 0;
    for (int i = 0; i < repetitions; i++)
        if (ACTIONS[trial])
            ACTIONS[trial](pair, bytes);
        else
            parts += time_part(pair, trial, bytes, round_trip);
    return (ACTIONS[trial] ? sh_seconds_now() - start : parts) / repetitions;
}

/* A call that times a processor's work must not have to wait for a link or for its receiver. */
static bool applies(const sh_pair *pair, const sh_links *links, sh_trial trial, sh_size size) {
    double link_seconds = links->bandwidth > 0 ? (double)size.bytes / links->bandwidth : 0;
    bool goes_at_once = size.bytes <= (link_seconds > BATCH_SECONDS ? SH_PACKET_BYTES : SH_HOST_EAGER_BYTES);
    if (trial == SH_LOCAL_COPY || trial == SH_LOCAL_REDUCE) return size.is_fitted;
    if (trial == SH_COLD_EXCHANGE) return size.bytes == 4096 || size.bytes == 32768 || size.bytes == 262144;
    if (link_seconds > LONGEST_MESSAGE_SECONDS) return false;
    switch (trial) {
    case SH_STREAM: return size.bytes <= SH_PACKET_BYTES;
    case SH_TRIAL_ALLGATHER: return pair->has_buffers && size.bytes;
    case SH_TRIAL_ALLTOALL: return !size.is_fitted || !(pair->has_buffers || pair->is_routed);
    case SH_SEND_CALL:
    case SH_LATE_RECEIVE: return size.is_fitted && goes_at_once;
    case SH_ROOT_CALL: return pair->has_buffers && size.is_fitted && size.bytes && goes_at_once;
    case SH_HOLD: return size.bytes == 0 && pair->shares_cores;
    default: return trial < SH_WAKING_TRIP || size.bytes == 0;
    }
}

/* A first repetition warms up, and shows how many fit in a batch. That is kept short, since ranks that exchange with no
 * work between drift apart, which programs do not. Links that let a burst through rest first, and it keeps within that.
 */
static double sample(const sh_pair *pair, const sh_links *links, sh_trial trial, size_t bytes, double round_trip,
                     int *repetitions) {
    if (trial >= SH_WAKING_TRIP) {
        MPI_Barrier(pair->comm);
        return time_batch(pair, trial, bytes, 1, round_trip);
    }
    double start = sh_seconds_now();
    time_batch(pair, trial, bytes, 1, round_trip);
    double count = fmin(BATCH_SECONDS / (sh_seconds_now() - start), MOST_REPETITIONS);
    double load = (double)(bytes + SH_PACKET_ENVELOPE_BYTES) * (trial == SH_STREAM ? sh_stream_length(bytes) : 1);
    if (trial == SH_COLD_EXCHANGE) load = SH_COLD_BYTES + SH_PACKET_ENVELOPE_BYTES;
    if (trial == SH_COLD_EXCHANGE) count = fmax(count, COLD_REPETITIONS);
    bool rests = links->burst_bytes > 0 && trial < SH_LOCAL_COPY;
    *repetitions = (int)fmax(rests ? fmin(count, links->burst_bytes / load / 2) : count, 1);
    MPI_Bcast(repetitions, 1, MPI_INT, 0, pair->comm);
    if (rests)
        sh_spin(fmin(links->burst_bytes, 2 * load * (*repetitions + 1)) / links->bandwidth);
    else /* a socket and the caches take longer than one repetition to forget the trial before */
        time_batch(pair, trial, bytes, 2 * *repetitions, round_trip);
    MPI_Barrier(pair->comm);
    return time_batch(pair, trial, bytes, *repetitions, round_trip);
}

typedef double round_samples[SH_TRIALS][SH_SIZES];

static void run_round(const sh_pair *pair, sh_results *results, round_samples samples) {
    memset(samples, 0, sizeof(round_samples));
    for (size_t size = 0; size < SH_SIZES; size++)
        for (sh_trial trial = 0; trial < SH_TRIALS; trial++)
            if (applies(pair, &results->links, trial, SH_SIZE_TABLE[size]))
                samples[trial][size] = fmax(sample(pair, &results->links, trial, SH_SIZE_TABLE[size].bytes,
                                                   samples[SH_ROUND_TRIP][size], &results->of[trial][size].repetitions),
                                            1e-9);
}

int sh_by_value(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) - (*(const double *)left < *(const double *)right);
}

/* The mean without the fastest and slowest fifth, which follows a machine with two speeds better than a median. */
static void summarise(double *samples, size_t count, sh_result *result) {
    size_t first = count / 5, end = count - first;
    qsort(samples, count, sizeof *samples, sh_by_value);
    for (size_t i = first; i < end; i++) result->seconds += samples[i] / (double)(end - first);
    result->spread = samples[first] > 0 ? samples[end - 1] / samples[first] : 0;
}

/* A terminal gets one line that is rewritten, and a log a line for each fifth. */
static void show_progress(const sh_pair *pair, double before, double done) {
    if (!pair->progress || !pair->leads) return;
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "shoal: measuring %s: %d%%%c", pair->progress, (int)(100 * done), done < 1 ? '\r' : '\n');
    else if ((int)(5 * done) > (int)(5 * before) || done == 0)
        sh_say("measuring %s: %d%%", pair->progress, (int)(100 * done));
}

void sh_run_trials(const sh_pair *pair, double seconds, sh_results *results) {
    round_samples *rounds = NULL;
    size_t count = 0, capacity = 0;
    show_progress(pair, 0, 0);
    for (double start = sh_seconds_now(), done = 0; done < 1; count++) {
        rounds = sh_grow(rounds, &capacity, count + 1, sizeof *rounds);
        run_round(pair, results, rounds[count]);
        double before = done;
        done = fmin((sh_seconds_now() - start) / fmax(seconds, 1e-9), 1);
        MPI_Bcast(&done, 1, MPI_DOUBLE, 0, pair->comm);
        show_progress(pair, before, done);
    }
    double *samples = sh_allocate_zeroed(count, sizeof *samples);
    for (size_t cell = 0; cell < (size_t)SH_TRIALS * SH_SIZES; cell++) {
        for (size_t round = 0; round < count; round++) samples[round] = rounds[round][cell / SH_SIZES][cell % SH_SIZES];
        summarise(samples, count, &results->of[cell / SH_SIZES][cell % SH_SIZES]);
    }
    results->rounds = (int)count;
    free(samples);
    free(rounds);
}
