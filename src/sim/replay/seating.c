#include "sim/replay/seating.h"

#include "base/memory.h"

#include <string.h>
#include <unistd.h>

#define TYPICAL_LINKS "bw=10Gbps,lat=5us"

static const sh_rank_facts *facts_of(const sh_scenario *scenario, int rank) {
    return sh_recording_facts(scenario->recorded.recording, rank);
}

static shoal_status describe_recorded_hosts(sh_scenario *scenario) {
    int hosts = 1, cores = 0, ranks = scenario->source->ranks;
    const char *transport = "shm";
    for (int rank = 0; rank < ranks; rank++) {
        const sh_rank_facts *facts = facts_of(scenario, rank);
        if (!facts) continue;
        if (facts->host >= hosts && facts->host < ranks) hosts = facts->host + 1;
        if (facts->host_cpus > cores) cores = facts->host_cpus;
        if (sh_is_among(facts->transport, "tcp ucx")) transport = facts->transport;
    }
    bool shares_memory = strcmp(transport, "shm") == 0;
    scenario->model.costs.lacks_shared_memory = !shares_memory;
    scenario->assumption = sh_format("No platform was given, so this uses typical costs for %s%s. `shoal calibrate` "
                                     "measures the real ones.",
                                     shares_memory ? "shared memory" : "loopback",
                                     hosts > 1 ? " in each host, and links of 10 Gbit/s and 5 us" : " on one host");
    scenario->platform.origin = "the assumed platform";
    char *text = sh_format("hosts=%d,cores=%d,speed=1Gf," TYPICAL_LINKS, hosts, cores ? cores : ranks);
    shoal_status status = sh_platform_describe(&scenario->platform, text);
    free(text);
    return status;
}

shoal_status sh_assume_platform(sh_scenario *scenario) {
    char *path = sh_format("%s/platform.xml", scenario->recording);
    if (access(path, F_OK) != 0) {
        free(path);
        return describe_recorded_hosts(scenario);
    }
    scenario->platform.origin = scenario->found_platform = path;
    scenario->assumption = sh_format("No platform was given, so this uses %s.", path);
    return sh_platform_read(&scenario->platform, &scenario->model);
}

/* A recording of one host says nothing about where its ranks would go on several. */
static bool seat_as_recorded(sh_scenario *scenario, bool by_number) {
    bool has_several = false;
    for (int rank = 0; rank < scenario->source->ranks; rank++) {
        const sh_rank_facts *facts = facts_of(scenario, rank);
        if (!facts) return false;
        char *name = by_number ? sh_format("n%d", facts->host) : sh_duplicate_text(facts->host_name);
        shoal_status status = sh_platform_find_host(&scenario->platform, name, &scenario->hosts[rank]);
        free(name);
        if (status != SHOAL_OK) return false;
        has_several |= scenario->hosts[rank] != scenario->hosts[0];
    }
    return has_several;
}

/* Where there are too few ranks to go round, the first hosts get one each. */
static void seat_in_proportion(sh_scenario *scenario) {
    const sh_platform *platform = &scenario->platform;
    uint64_t ranks = scenario->host_count, all_cores = 0, cores = 0, rank = 0;
    for (size_t point = 0; point < platform->point_count; point++) all_cores += (uint64_t)platform->points[point].cores;
    for (size_t point = 0; point < platform->point_count && rank < ranks; point++) {
        if (!platform->points[point].cores) continue;
        cores += (uint64_t)platform->points[point].cores;
        do scenario->hosts[rank++] = (int)point;
        while (rank < ranks && (double)rank * (double)all_cores < (double)ranks * (double)cores);
    }
}

void sh_seat_recorded_ranks(sh_scenario *scenario, bool assumed) {
    scenario->host_count = scenario->host_capacity = (size_t)scenario->source->ranks;
    scenario->hosts = sh_allocate_zeroed(scenario->host_count, sizeof(int));
    if (!seat_as_recorded(scenario, assumed && !scenario->found_platform)) seat_in_proportion(scenario);
}
