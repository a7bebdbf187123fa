/* The inputs of `shoal replay`. Each target varies one, and replays what loads unless it is large. */
#include "fuzz/fuzz.h"
#include "sim/replay/scenario.h"
#include "trace/format.h"
#include "trace/reader.h"

#include <math.h>

enum { MOST_RANKS = 32, MOST_POINTS = 1000 };

#define PLATFORM                                                                                                    \
    "<platform version='4.1'><cluster id='c' prefix='n' suffix='' radical='0-7' speed='1Gf' bw='1GBps' lat='1us'/>" \
    "</platform>"
#define TRACE "0 send 3 0 99999\n3 recv 0 0 99999\n1 send 2 0 8\n2 recv 1 0 8\n2 compute 1e6\n"
#define LEGACY_TRACE "p0 send p1 1000\np1 recv p0\n"

static shoal_status replay(sh_inputs inputs, const char *trace) {
    sh_scenario scenario;
    sh_outcome outcome = {0};
    inputs.traces = &trace;
    inputs.trace_count = trace != NULL;
    shoal_status status = sh_scenario_load(&scenario, &inputs);
    if (status == SHOAL_OK && scenario.source->ranks <= MOST_RANKS && scenario.platform.point_count <= MOST_POINTS)
        status = sh_scenario_run(&scenario, NULL, NULL, &outcome);
    fuzz_require(status != SHOAL_OK || (isfinite(outcome.makespan) && outcome.makespan >= 0), "the time is a time");
    sh_outcome_destroy(&outcome);
    sh_scenario_destroy(&scenario);
    return status;
}

static const char *platform_file(void) { return fuzz_file("platform", fuzz_text(PLATFORM)); }
static const char *trace_file(void) { return fuzz_file("trace", fuzz_text(TRACE)); }

/* Of either dialect, gzipped or not; or a list of traces, which can name "trace". */
shoal_status fuzz_trace(fuzz_input input) {
    trace_file();
    return replay((sh_inputs){.platform = platform_file()}, fuzz_file("input", input));
}

shoal_status fuzz_platform(fuzz_input input) {
    return replay((sh_inputs){.platform = fuzz_file("input", input)}, trace_file());
}

/* The value of --cluster, and on a second line that of --cfg. */
shoal_status fuzz_cluster(fuzz_input input) {
    char *copy = sh_duplicate_text(input.data), *rest = copy;
    const char *cluster = strsep(&rest, "\n"), *option = rest;
    shoal_status status =
        replay((sh_inputs){.cluster = cluster, .options = &option, .option_count = option != NULL}, trace_file());
    free(copy);
    return status;
}

shoal_status fuzz_replay_hosts(fuzz_input input) {
    return replay((sh_inputs){.platform = platform_file(), .hostfile = fuzz_file("input", input)}, trace_file());
}

/* Its processes can name "trace". */
shoal_status fuzz_deployment(fuzz_input input) {
    fuzz_file("trace", fuzz_text(LEGACY_TRACE));
    return replay((sh_inputs){.platform = platform_file(), .deployment = fuzz_file("input", input)}, NULL);
}

static shoal_status read_through(sh_recording *recording) {
    for (int rank = 0; rank < sh_recording_ranks(recording) && rank < MOST_RANKS; rank++)
        for (sh_event event = {.type = SH_EVENT_CALL}; event.type != SH_EVENT_END && event.type != SH_EVENT_CUT;)
            SH_TRY(sh_recording_next(recording, rank, &event));
    return SHOAL_OK;
}

/* The files of up to three ranks, end to end. */
shoal_status fuzz_recording(fuzz_input input) {
    static const char *const NAMES[] = {"rank-0.shoal", "rank-1.shoal", "rank-2.shoal"};
    const char *start = input.data, *end = start + input.bytes;
    for (size_t rank = 0; rank < SH_COUNT_OF(NAMES) && start < end; rank++) {
        const char *next =
            memmem(start + 1, (size_t)(end - start) - 1, SH_RECORDING_MAGIC, strlen(SH_RECORDING_MAGIC)) ?: end;
        fuzz_file(NAMES[rank], (fuzz_input){start, (size_t)(next - start)});
        start = next;
    }
    sh_recording *recording;
    SH_TRY(sh_recording_open(fuzz_folder(), &recording));
    shoal_status status = read_through(recording);
    bool is_small = sh_recording_ranks(recording) <= MOST_RANKS;
    sh_recording_close(recording);
    return status == SHOAL_OK && is_small ? replay((sh_inputs){0}, fuzz_folder()) : status;
}
