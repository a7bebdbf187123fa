#include "sim/replay/placement.h"

#include "base/hostfile.h"
#include "base/memory.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define TYPICAL_LINKS "bw=10Gbps,lat=5us"

void sh_add_hosts(sh_scenario *scenario, int point, size_t count) {
    count = sh_min(count, SH_MOST_RANKS - scenario->host_count);
    scenario->hosts = sh_grow(scenario->hosts, &scenario->host_capacity, scenario->host_count + count, sizeof point);
    while (count--) scenario->hosts[scenario->host_count++] = point;
}

static bool is_host(void *scenario, const char *name) {
    return sh_names_find(&((sh_scenario *)scenario)->platform.point_names, name) != SH_NO_INDEX;
}

static shoal_status add_entry(void *context, const sh_host_entry *entry) {
    sh_scenario *scenario = context;
    int point;
    SH_TRY(sh_platform_find_host(&scenario->platform, entry->name, &point));
    sh_add_hosts(scenario, point, (size_t)entry->slots);
    return SHOAL_OK;
}

static ssize_t read_unzipped(void *lines, char *bytes, size_t room) {
    size_t count;
    errno = EBADMSG; /* unless the system has another cause */
    return sh_lines_read(lines, bytes, room, &count) == SHOAL_OK ? (ssize_t)count : -1;
}

shoal_status sh_read_hostfile(sh_scenario *scenario, const char *path) {
    sh_lines lines;
    shoal_status status =
        sh_lines_open(&lines, path)
            ?: sh_hostfile_read(fopencookie(&lines, "r", (cookie_io_functions_t){.read = read_unzipped}), path,
                                &(sh_host_visitor){add_entry, is_host, scenario});
    sh_lines_close(&lines);
    return status ?: scenario->host_count ? SHOAL_OK : sh_fail(SHOAL_INVALID, "%s names no host", path);
}

static int by_name(const void *left, const void *right, void *points) {
    return strcmp(((sh_point *)points)[*(const int *)left].name, ((sh_point *)points)[*(const int *)right].name);
}

void sh_use_all_hosts(sh_scenario *scenario, bool described) {
    const sh_platform *platform = &scenario->platform;
    for (size_t point = 0; point < platform->point_count; point++) {
        size_t cores = (size_t)platform->points[point].cores;
        sh_add_hosts(scenario, (int)point, described ? cores : sh_min(cores, 1));
    }
    if (!described) qsort_r(scenario->hosts, scenario->host_count, sizeof(int), by_name, platform->points);
}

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
    shoal_status status = sh_platform_describe(&scenario->platform, text, &scenario->warnings);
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
static bool place_as_recorded(sh_scenario *scenario, bool by_number) {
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
static void place_in_proportion(sh_scenario *scenario) {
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

void sh_place_recorded_ranks(sh_scenario *scenario, const sh_inputs *inputs) {
    if (inputs->cluster) {
        sh_use_all_hosts(scenario, true);
        if (scenario->source->ranks > scenario->platform.points[scenario->hosts[0]].cores) return;
    }
    scenario->host_count = (size_t)scenario->source->ranks;
    scenario->hosts = sh_grow(scenario->hosts, &scenario->host_capacity, scenario->host_count, sizeof(int));
    if (inputs->cluster || !place_as_recorded(scenario, !inputs->platform && !scenario->found_platform))
        place_in_proportion(scenario);
}
