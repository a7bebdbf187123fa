#include "sim/replay/scenario.h"

#include "base/memory.h"
#include "sim/readers/lines.h"
#include "sim/readers/platform_xml.h"
#include "sim/replay/placement.h"

#include <string.h>
#include <sys/stat.h>

typedef shoal_status option_visitor(sh_scenario *scenario, const char *name, const char *value);

static shoal_status visit_pairs(sh_scenario *scenario, char *text, option_visitor *visit) {
    for (char *value; (value = strsep(&text, " \t\n,"));) {
        const char *name = strsep(&value, ":");
        if (value) SH_TRY(visit(scenario, name, value));
        if (*name && !value) return sh_fail(SHOAL_INVALID, "--cfg=%.100s has no value; write --cfg=NAME:VALUE", name);
    }
    return SHOAL_OK;
}

static shoal_status visit_options(sh_scenario *scenario, const sh_inputs *inputs, option_visitor *visit) {
    for (size_t i = 0; i < inputs->option_count; i++) {
        char *copy = sh_duplicate_text(inputs->options[i]);
        shoal_status status = visit_pairs(scenario, copy, visit);
        free(copy);
        SH_TRY(status);
    }
    return SHOAL_OK;
}

static shoal_status set_option(sh_scenario *scenario, const char *name, const char *value) {
    return sh_model_set(&scenario->model, name, value);
}

static sh_workload workload_of(const sh_scenario *scenario) {
    if (scenario->recording) return SH_RECORDING;
    return scenario->source->legacy ? SH_MSG_TRACE : SH_SMPI_TRACE;
}

static shoal_status warn_if_unused(sh_scenario *scenario, const char *name, const char *value) {
    (void)value;
    const char *reason = sh_model_why_unused(&scenario->model, workload_of(scenario), name);
    if (reason) sh_warn(&scenario->warnings, sh_format("--cfg=%s has no effect: %s", name, reason));
    return SHOAL_OK;
}

static shoal_status read_platform(sh_scenario *scenario, const sh_inputs *inputs) {
    sh_platform *platform = &scenario->platform;
    if (inputs->cluster)
        SH_TRY(sh_platform_describe(platform, inputs->cluster, &scenario->warnings));
    else if (inputs->platform)
        SH_TRY(sh_platform_read(platform, &scenario->model));
    else if (scenario->recording)
        SH_TRY(sh_assume_platform(scenario));
    else
        return sh_fail(SHOAL_INVALID,
                       "give either --platform FILE or --cluster hosts=64,speed=10Gf,bw=100Gbps,lat=2us");
    SH_TRY(visit_options(scenario, inputs, set_option));
    platform->loopback->bandwidth = scenario->model.loopback_bandwidth;
    platform->loopback->latency = scenario->model.loopback_seconds;
    return SHOAL_OK;
}

static shoal_status load_traces(sh_scenario *scenario, const sh_inputs *inputs) {
    SH_TRY(read_platform(scenario, inputs));
    if (inputs->deployment)
        SH_TRY(sh_read_deployment(scenario, inputs->deployment));
    else if (inputs->hostfile)
        SH_TRY(sh_read_hostfile(scenario, inputs->hostfile));
    else
        sh_use_all_hosts(scenario, inputs->cluster);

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
    if (inputs->simgrid_collectives)
        sh_warn(&scenario->warnings, sh_format("--collectives simgrid has no effect: a recording uses Shoal's own"));
    if (inputs->hostfile) return sh_read_hostfile(scenario, inputs->hostfile);
    sh_place_recorded_ranks(scenario, inputs);
    return SHOAL_OK;
}

/* A recording has seconds of computing, and no flops. */
static void choose_recorded_speed(sh_scenario *scenario, const sh_inputs *inputs) {
    const double usual = 1e9, speed = scenario->platform.points[scenario->hosts[0]].speed;
    double *recorded = &scenario->model.costs.recorded_speed;
    if (*recorded > 0) return;
    *recorded = inputs->cluster ? usual : speed;
    if (speed == usual) return;
    sh_warn(&scenario->warnings, inputs->cluster
                                     ? sh_format("the recorded host counts as 1Gf, so these compute %.3g times as "
                                                 "fast; --cfg=shoal/recorded-speed:SPEED changes that",
                                                 speed / usual)
                                     : sh_format("rank 0's host is taken to compute as fast as the recorded one, "
                                                 "whatever its speed; --cfg=shoal/recorded-speed:SPEED changes that"));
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
        sh_add_hosts(scenario, scenario->hosts[turn], 1);
    if (scenario->recording) choose_recorded_speed(scenario, inputs);
    SH_TRY(sh_model_complete(&scenario->model, workload_of(scenario)));
    return visit_options(scenario, inputs, warn_if_unused);
}

bool sh_scenario_spans_hosts(const sh_scenario *scenario) {
    for (int rank = 1; rank < scenario->source->ranks; rank++)
        if (scenario->hosts[rank] != scenario->hosts[0]) return true;
    return false;
}

static bool shares_a_host(const sh_scenario *scenario) {
    bool *taken = sh_allocate_zeroed(scenario->platform.point_count, sizeof *taken), shares = false;
    for (int rank = 0; rank < scenario->source->ranks; taken[scenario->hosts[rank++]] = true)
        shares |= taken[scenario->hosts[rank]];
    free(taken);
    return shares;
}

static void warn_of_calibration(const sh_costs *costs, const sh_way *way, sh_warnings *warnings) {
    const char *where = way == &costs->host ? "within a host" : "between hosts";
    if (way->fit_error_percent > 0)
        sh_warn(warnings, sh_format("the calibration fitted badly %s, with a median error of %.0f%%, and so may this "
                                    "prediction; calibrate again while the machines are idle",
                                    where, way->fit_error_percent));
    if (way == &costs->host && costs->was_oversubscribed)
        sh_warn(warnings,
                sh_format("the calibration timed two ranks on one core, so its costs within a host are too high"));
    if (costs->is_calibrated && way->is_typical)
        sh_warn(warnings, sh_format("the calibration measured nothing %s, so typical costs stand in", where));
}

static void warn_of_gaps(const sh_scenario *scenario, sh_warnings *warnings) {
    unsigned gaps = scenario->traces.dialect.gaps;
    bool chooses = scenario->model.shoal_collectives;
    for (sh_kind kind = 0; kind < SH_KINDS; kind++) chooses |= scenario->model.algorithms[kind] != NULL;
    if (!chooses) gaps &= ~(unsigned)SH_GAP_NONBLOCKING_ALGORITHMS;
    for (; gaps; gaps &= gaps - 1)
        sh_warn(warnings, sh_duplicate_text(sh_trace_gap_text((sh_trace_gap)(gaps & -gaps))));
}

static bool leaves_network_unused(const sh_scenario *scenario, const sh_outcome *outcome) {
    if (scenario->source->ranks == 1 || scenario->platform.host_count == 1 || sh_scenario_spans_hosts(scenario))
        return false;
    for (size_t i = 0; i < outcome->link_count; i++)
        if (!sh_is_loopback(outcome->links[i].hop.cables)) return false;
    return true;
}

static void warn_of_outcome(const sh_scenario *scenario, const sh_outcome *outcome, sh_warnings *warnings) {
    if (outcome->cut_short)
        sh_warn(warnings,
                sh_format("the recording ends before its job did, so the replay went only as far as it could"));
    if (outcome->unreceived_messages)
        sh_warn(warnings, sh_format("messages that were sent and never received: %llu",
                                    (unsigned long long)outcome->unreceived_messages));
    if (outcome->has_cut_waits)
        sh_warn(warnings, sh_format("a waitall was given only some of the pending requests, and the trace does not say "
                                    "which; it was held until no other rank could go on"));
    if (leaves_network_unused(scenario, outcome))
        sh_warn(warnings,
                sh_format(
                    "all ranks are on the host %s, so the links between hosts have no effect; --hostfile spreads them",
                    scenario->platform.points[scenario->hosts[0]].name));
}

sh_warnings sh_scenario_warnings(const sh_scenario *scenario, const sh_outcome *outcome) {
    const sh_costs *costs = &scenario->model.costs;
    sh_warnings warnings = {0};
    warn_of_gaps(scenario, &warnings);
    if (outcome) warn_of_outcome(scenario, outcome, &warnings);
    if (scenario->recording && shares_a_host(scenario)) warn_of_calibration(costs, &costs->host, &warnings);
    if (scenario->recording && sh_scenario_spans_hosts(scenario))
        warn_of_calibration(costs, &costs->network, &warnings);
    for (size_t i = 0; i < scenario->warnings.count; i++)
        sh_warn(&warnings, sh_duplicate_text(scenario->warnings.items[i]));
    return warnings;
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
    sh_warnings_destroy(&scenario->warnings);
    free(scenario->assumption);
    free(scenario->found_platform);
    sh_recorded_destroy(&scenario->recorded);
    sh_traces_destroy(&scenario->traces);
    sh_platform_destroy(&scenario->platform);
}
