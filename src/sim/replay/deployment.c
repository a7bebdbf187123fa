/* The deployment file of an MSG trace: its actors, their hosts and at will their traces. */
#include "sim/replay/placement.h"

#include "base/memory.h"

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
    {"platform", "/", sh_xml_open_root, NULL, NULL},
    {"process actor", "platform", open_process, NULL, NULL},
    {"argument", "process", open_argument, NULL, NULL},
    {"prop", "process", NULL, NULL, NULL},
    {"config", "platform", open_option, NULL, NULL},
    /* One file may be both the platform and the deployment. */
    {"zone AS cluster trace trace_connect", "platform", NULL, NULL, NULL},
    {0},
};

static shoal_status place_process(sh_scenario *scenario, const sh_process *process, int rank) {
    scenario->actor_names[rank] = process->name;
    scenario->hosts[rank] = process->host;
    if (sh_names_add(&scenario->actors, process->name, rank)) return SHOAL_OK;
    return sh_fail(SHOAL_INVALID, "there is already a process \"%.60s\"", process->name);
}

/* pN is rank N, since collectives go by those names. Other actors fill the gaps, in order. */
static shoal_status place_processes(sh_scenario *scenario, const char *path) {
    const sh_process *end = scenario->processes + scenario->process_count;
    sh_dialect numbered = {.legacy = true, .ranks = (int)scenario->process_count};
    int rank, gap = 0;
    for (const sh_process *process = scenario->processes; process < end; process++)
        if (sh_read_actor(&numbered, process->name, &rank) == SHOAL_OK && !scenario->actor_names[rank])
            SH_TRY(sh_at_place(place_process(scenario, process, rank), path, process->line));
    for (const sh_process *process = scenario->processes; process < end; process++) {
        rank = sh_names_find(&scenario->actors, process->name);
        if (rank != SH_NO_INDEX && scenario->actor_names[rank] == process->name) continue;
        while (scenario->actor_names[gap]) gap++;
        SH_TRY(sh_at_place(place_process(scenario, process, gap), path, process->line));
    }
    return SHOAL_OK;
}

shoal_status sh_read_deployment(sh_scenario *scenario, const char *path) {
    SH_TRY(sh_xml_read(path, DEPLOYMENT, scenario));
    size_t count = scenario->process_count;
    if (count == 0) return sh_fail(SHOAL_INVALID, "%s has no <process>", path);
    sh_add_hosts(scenario, 0, count);
    scenario->actor_names = sh_allocate_zeroed(count, sizeof(char *));
    SH_TRY(place_processes(scenario, path));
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
