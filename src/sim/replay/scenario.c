#include "sim/replay/scenario.h"

#include "base/hostfile.h"
#include "base/memory.h"
#include "sim/readers/config.h"
#include "sim/readers/lines.h"
#include "sim/replay/seating.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static void add_hosts(sh_scenario *scenario, int point, size_t count) {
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
    add_hosts(scenario, point, (size_t)entry->slots);
    return SHOAL_OK;
}

static ssize_t read_unzipped(void *lines, char *bytes, size_t room) {
    size_t count;
    errno = EBADMSG; /* unless the system has another cause */
    return sh_lines_read(lines, bytes, room, &count) == SHOAL_OK ? (ssize_t)count : -1;
}

static shoal_status read_hostfile(sh_scenario *scenario, const char *path) {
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

/* A described cluster is filled core by core. A platform file's hosts go by name, one rank each, as under smpirun. */
static void use_all_hosts(sh_scenario *scenario, bool described) {
    const sh_platform *platform = &scenario->platform;
    for (size_t point = 0; point < platform->point_count; point++) {
        size_t cores = (size_t)platform->points[point].cores;
        add_hosts(scenario, (int)point, described ? cores : sh_min(cores, 1));
    }
    if (!described) qsort_r(scenario->hosts, scenario->host_count, sizeof(int), by_name, platform->points);
}

static shoal_status open_process(void *context, sh_tag *tag) {
    sh_scenario *scenario = context;
    sh_process process = {.line = tag->line};
    const char *host, *name;
    SH_TRY(sh_tag_text(tag, "host", &host));
    SH_TRY(sh_tag_text(tag, "function", &name));
    SH_TRY(sh_platform_find_host(&scenario->platform, host, &process.host));
    sh_tag_allow(tag, "start_time", "-1 -1.0 0 0.0");
    sh_tag_allow(tag, "kill_time", "-1 -1.0");
    sh_tag_find(tag, "on_failure");
    if (scenario->process_count == SH_MOST_RANKS)
        return sh_fail(SHOAL_INVALID, "there are more processes than the limit of %d", SH_MOST_RANKS);
    process.name = sh_duplicate_text(name);
    scenario->processes =
        sh_grow(scenario->processes, &scenario->process_capacity, scenario->process_count + 1, sizeof process);
    scenario->processes[scenario->process_count++] = process;
    return SHOAL_OK;
}

static shoal_status open_argument(void *context, sh_tag *tag) {
    sh_scenario *scenario = context;
    sh_process *process = &scenario->processes[scenario->process_count - 1];
    const char *value;
    SH_TRY(sh_tag_text(tag, "value", &value));
    if (process->trace)
        return sh_fail(SHOAL_UNSUPPORTED, "a second <argument> is not modelled; the first is the trace");
    process->trace = sh_duplicate_text(value);
    return SHOAL_OK;
}

static shoal_status open_option(void *context, sh_tag *tag) {
    (void)context;
    return sh_fail(SHOAL_UNSUPPORTED, "<%s> belongs in the platform, not in the deployment", tag->name);
}

static const sh_xml_rule DEPLOYMENT[] = {
    {"platform", "/", sh_xml_open_root, NULL},
    {"process actor", "platform", open_process, NULL},
    {"argument", "process", open_argument, NULL},
    {"prop", "process", NULL, NULL},
    {"config", "platform", open_option, NULL},
    /* One file may be both the platform and the deployment. */
    {"zone AS cluster", "platform", NULL, NULL},
    {0},
};

static shoal_status seat(sh_scenario *scenario, const sh_process *process, int rank) {
    scenario->actor_names[rank] = process->name;
    scenario->hosts[rank] = process->host;
    if (sh_names_add(&scenario->actors, process->name, rank)) return SHOAL_OK;
    return sh_fail(SHOAL_INVALID, "there is already a process \"%.60s\"", process->name);
}

/* pN is rank N, since collectives go by those names. Other actors fill the gaps, in order. */
static shoal_status seat_processes(sh_scenario *scenario, const char *path) {
    const sh_process *end = scenario->processes + scenario->process_count;
    sh_dialect numbered = {.legacy = true, .ranks = (int)scenario->process_count};
    int rank, gap = 0;
    for (const sh_process *process = scenario->processes; process < end; process++)
        if (sh_read_actor(&numbered, process->name, &rank) == SHOAL_OK && !scenario->actor_names[rank])
            SH_TRY(sh_at_place(seat(scenario, process, rank), path, process->line));
    for (const sh_process *process = scenario->processes; process < end; process++) {
        rank = sh_names_find(&scenario->actors, process->name);
        if (rank != SH_NO_INDEX && scenario->actor_names[rank] == process->name) continue;
        while (scenario->actor_names[gap]) gap++;
        SH_TRY(sh_at_place(seat(scenario, process, gap), path, process->line));
    }
    return SHOAL_OK;
}

static shoal_status read_deployment(sh_scenario *scenario, const char *path) {
    SH_TRY(sh_xml_read(path, DEPLOYMENT, scenario));
    size_t count = scenario->process_count;
    if (count == 0) return sh_fail(SHOAL_INVALID, "%s has no <process>", path);
    add_hosts(scenario, 0, count);
    scenario->actor_names = sh_allocate_zeroed(count, sizeof(char *));
    SH_TRY(seat_processes(scenario, path));
    sh_traces_init(&scenario->traces, (int)count, &scenario->actors, scenario->actor_names);
    for (size_t i = 0; i < count; i++) {
        if (!scenario->processes[i].trace) continue;
        char *trace = sh_path_named_in(path, scenario->processes[i].trace);
        shoal_status status = sh_traces_add(&scenario->traces, trace);
        free(trace);
        SH_TRY(status);
    }
    return SHOAL_OK;
}

static shoal_status set_options(sh_model *model, char *text) {
    for (char *value; (value = strsep(&text, " \t\n,"));) {
        const char *name = strsep(&value, ":");
        if (value) SH_TRY(sh_model_set(model, name, value));
        if (*name && !value) return sh_fail(SHOAL_INVALID, "--cfg=%.100s has no value; write --cfg=NAME:VALUE", name);
    }
    return SHOAL_OK;
}

static shoal_status read_platform(sh_scenario *scenario, const sh_inputs *inputs) {
    sh_platform *platform = &scenario->platform;
    if (inputs->cluster)
        SH_TRY(sh_platform_describe(platform, inputs->cluster));
    else if (inputs->platform)
        SH_TRY(sh_platform_read(platform, &scenario->model));
    else if (scenario->recording)
        SH_TRY(sh_assume_platform(scenario));
    else
        return sh_fail(SHOAL_INVALID,
                       "give either --platform FILE or --cluster hosts=64,speed=10Gf,bw=100Gbps,lat=2us");
    for (size_t i = 0; i < inputs->option_count; i++) {
        char *copy = sh_duplicate_text(inputs->options[i]);
        shoal_status status = set_options(&scenario->model, copy);
        free(copy);
        SH_TRY(status);
    }
    platform->loopback->bandwidth = scenario->model.loopback_bandwidth;
    platform->loopback->latency = scenario->model.loopback_seconds;
    return SHOAL_OK;
}

static shoal_status load_traces(sh_scenario *scenario, const sh_inputs *inputs) {
    SH_TRY(read_platform(scenario, inputs));
    if (inputs->deployment)
        SH_TRY(read_deployment(scenario, inputs->deployment));
    else if (inputs->hostfile)
        SH_TRY(read_hostfile(scenario, inputs->hostfile));
    else
        use_all_hosts(scenario, inputs->cluster);

    for (size_t i = 0; i < inputs->trace_count; i++) SH_TRY(sh_traces_add(&scenario->traces, inputs->traces[i]));
    SH_TRY(sh_traces_check(&scenario->traces, inputs->hostfile ? scenario->host_count : 0));
    scenario->traces.keeps_text = inputs->keeps_text;
    scenario->model.shoal_collectives = inputs->shoal_collectives;
    return SHOAL_OK;
}

static shoal_status load_recording(sh_scenario *scenario, const sh_inputs *inputs) {
    if (inputs->trace_count > 1 || inputs->deployment)
        return sh_fail(SHOAL_INVALID, "%s is a recording, which is replayed by itself", scenario->recording);
    SH_TRY(sh_recorded_open(&scenario->recorded, scenario->recording));
    scenario->source = &scenario->recorded.source;
    if (inputs->ranks && inputs->ranks != scenario->source->ranks)
        return sh_fail(SHOAL_INVALID, "%s has %d ranks, and cannot be replayed on %d", scenario->recording,
                       scenario->source->ranks, inputs->ranks);
    SH_TRY(read_platform(scenario, inputs));
    scenario->model.shoal_collectives = true;
    if (inputs->hostfile) return read_hostfile(scenario, inputs->hostfile);
    if (inputs->cluster)
        use_all_hosts(scenario, true);
    else
        sh_seat_recorded_ranks(scenario, !inputs->platform);
    return SHOAL_OK;
}

/* Any folder is, and so is a missing path that comes with no platform, so that the reader says what is wrong. */
static bool is_meant_as_recording(const sh_inputs *inputs, const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 ? S_ISDIR(facts.st_mode) : !inputs->platform && !inputs->cluster;
}

shoal_status sh_scenario_load(sh_scenario *scenario, const sh_inputs *inputs) {
    *scenario = (sh_scenario){.source = &scenario->traces.source};
    sh_platform_init(&scenario->platform, inputs->cluster ? "--cluster" : inputs->platform);
    sh_model_init(&scenario->model);
    sh_traces_init(&scenario->traces, inputs->ranks, NULL, NULL);
    for (size_t i = 0; i < inputs->trace_count; i++)
        if (is_meant_as_recording(inputs, inputs->traces[i])) scenario->recording = inputs->traces[i];
    SH_TRY(scenario->recording ? load_recording(scenario, inputs) : load_traces(scenario, inputs));
    for (size_t turn = 0; scenario->host_count < (size_t)scenario->source->ranks; turn++)
        add_hosts(scenario, scenario->hosts[turn], 1);
    double *speed = &scenario->model.costs.recorded_speed;
    if (*speed == 0) *speed = scenario->platform.points[scenario->hosts[0]].speed;
    sh_workload trace = scenario->source->legacy ? SH_MSG_TRACE : SH_SMPI_TRACE;
    return sh_model_settle(&scenario->model, scenario->recording ? SH_RECORDING : trace);
}

void sh_scenario_destroy(sh_scenario *scenario) {
    for (size_t i = 0; i < scenario->process_count; i++) {
        free(scenario->processes[i].name);
        free(scenario->processes[i].trace);
    }
    free(scenario->processes);
    free(scenario->actor_names);
    free(scenario->hosts);
    sh_names_destroy(&scenario->actors);
    free(scenario->assumption);
    free(scenario->found_platform);
    sh_recorded_destroy(&scenario->recorded);
    sh_traces_destroy(&scenario->traces);
    sh_platform_destroy(&scenario->platform);
}
