/* SimGrid's --cfg options, and Shoal's own, which set the constants of the timing model. */
#include "sim/readers/platform_xml.h"

#include "base/memory.h"
#include "sim/platform/simgrid.h"
#include "sim/readers/xml.h"

#include <fnmatch.h>
#include <string.h>

typedef struct model_option model_option;

struct model_option {
    const char *name; /* a pattern, with hyphens for underscores */
    shoal_status (*set)(sh_model *model, const model_option *option, const char *value);
    size_t target; /* an offset into the model, or a kind of collective */
    const char *allowed;
};

static void *target_of(sh_model *model, const model_option *option) { return (char *)model + option->target; }

static shoal_status set_number(sh_model *model, const model_option *option, const char *value) {
    return sh_read_quantity(value, SH_PLAIN, target_of(model, option));
}

static shoal_status set_time(sh_model *model, const model_option *option, const char *value) {
    return sh_read_quantity(value, SH_TIME, target_of(model, option));
}

static shoal_status set_bandwidth(sh_model *model, const model_option *option, const char *value) {
    return sh_read_quantity(value, SH_BANDWIDTH, target_of(model, option));
}

static shoal_status set_switch(sh_model *model, const model_option *option, const char *value) {
    bool on = *(bool *)target_of(model, option) = sh_is_among(value, "1 yes on true");
    return on || sh_is_among(value, "0 no off false") ? SHOAL_OK : sh_fail(SHOAL_INVALID, "it may be yes or no");
}

static shoal_status read_piece(char *text, struct sh_piece *piece) {
    double *fields[] = {&piece->threshold, &piece->base, &piece->slope};
    size_t count = 0;
    *piece = (struct sh_piece){0};
    for (; text && count < SH_COUNT_OF(fields); count++)
        SH_TRY(sh_read_quantity(strsep(&text, ":"), count ? SH_TIME : SH_PLAIN, fields[count]));
    if (text || count < 2) return sh_fail(SHOAL_INVALID, "write threshold:factor;... or threshold:seconds:slope;...");
    return SHOAL_OK;
}

static int by_threshold(const void *left, const void *right) {
    const struct sh_piece *a = left, *b = right;
    return (a->threshold > b->threshold) - (a->threshold < b->threshold);
}

static shoal_status read_pieces(char *text, sh_pieces *pieces) {
    pieces->count = 0;
    for (char *piece; (piece = strsep(&text, ";"));) {
        if (!*piece) continue;
        if (pieces->count == SH_MOST_PIECES) return sh_fail(SHOAL_INVALID, "the limit is %d pieces", SH_MOST_PIECES);
        SH_TRY(read_piece(piece, &pieces->piece[pieces->count++]));
    }
    qsort(pieces->piece, pieces->count, sizeof *pieces->piece, by_threshold);
    return SHOAL_OK;
}

static shoal_status set_pieces(sh_model *model, const model_option *option, const char *value) {
    char *copy = sh_duplicate_text(value);
    shoal_status status = read_pieces(copy, target_of(model, option));
    free(copy);
    return status;
}

static shoal_status set_network(sh_model *model, const model_option *option, const char *value) {
    (void)option;
    for (model->network = SH_MODEL_SMPI; model->network != SH_MODEL_OF_DIALECT; model->network--)
        if (strcmp(value, sh_model_name(model)) == 0) return SHOAL_OK;
    return sh_fail(SHOAL_UNSUPPORTED, "it is not modelled; the models are CM02, LV08 and SMPI");
}

static shoal_status set_nothing(sh_model *model, const model_option *option, const char *value) {
    (void)model;
    if (!option->allowed || sh_is_among(value, option->allowed)) return SHOAL_OK;
    return sh_fail(SHOAL_UNSUPPORTED, "it is not modelled; the values that are: %s", option->allowed);
}

static shoal_status set_algorithm(sh_model *model, const model_option *option, const char *value) {
    model->algorithms[option->target] = sh_simgrid_find((sh_kind)option->target, value);
    return set_nothing(model, option, value);
}

static shoal_status set_transport(sh_model *model, const model_option *option, const char *value) {
    model->costs.lacks_shared_memory = sh_is_among(value, "tcp ucx");
    return set_nothing(model, option, value);
}

static shoal_status set_version(sh_model *model, const model_option *option, const char *value) {
    (void)option;
    int64_t version;
    model->costs.is_calibrated = true;
    SH_TRY(sh_read_integer(value, 1, INT32_MAX, &version));
    if (version <= SH_COSTS_VERSION) return SHOAL_OK;
    return sh_fail(SHOAL_UNSUPPORTED, "a later release of Shoal wrote this; this one reads up to version %d",
                   SH_COSTS_VERSION);
}

static shoal_status set_speed(sh_model *model, const model_option *option, const char *value) {
    return sh_read_quantity(value, SH_SPEED, target_of(model, option));
}

static shoal_status set_count(sh_model *model, const model_option *option, const char *value) {
    int64_t count;
    SH_TRY(sh_read_integer(value, 0, INT32_MAX, &count));
    *(double *)target_of(model, option) = (double)count;
    return SHOAL_OK;
}

/* A lone number is a curve too, which holds for no bytes. */
static shoal_status set_constant(sh_model *model, const model_option *option, const char *value) {
    sh_curve *curve = target_of(model, option);
    *curve = (sh_curve){.count = 1};
    return sh_read_quantity(value, SH_TIME, &curve->piece[0].base);
}

static shoal_status set_curve(sh_model *model, const model_option *option, const char *value) {
    SH_TRY(set_pieces(model, option, value));
    const sh_curve *curve = target_of(model, option);
    for (size_t i = 0; i < curve->count; i++)
        if (curve->piece[i].slope != 0) return sh_fail(SHOAL_INVALID, "write bytes:seconds;...");
    return SHOAL_OK;
}

#define AT(field) offsetof(sh_model, field), NULL

static const model_option OPTIONS[] = {
    {"network/model", set_network, 0, NULL},
    {"network/latency-factor", set_number, AT(latency_factor)},
    {"network/bandwidth-factor", set_number, AT(bandwidth_factor)},
    {"network/weight-S", set_number, AT(weight_bytes)},
    {"network/TCP-gamma", set_number, AT(window_bytes)},
    {"network/crosstraffic", set_switch, AT(cross_traffic)},
    {"network/loopback-bw", set_bandwidth, AT(loopback_bandwidth)},
    {"network/loopback-lat", set_time, AT(loopback_seconds)},
    {"smpi/lat-factor", set_pieces, AT(latency_factors)},
    {"smpi/bw-factor", set_pieces, AT(bandwidth_factors)},
    {"smpi/async-small-thresh", set_number, AT(eager_below_bytes)},
    {"smpi/send-is-detached-thresh", set_number, AT(detached_below_bytes)},
    {"smpi/os", set_pieces, AT(send_overhead)},
    {"smpi/ois", set_pieces, AT(start_overhead)},
    {"smpi/or", set_pieces, AT(receive_overhead)},
    {"smpi/test", set_time, AT(test_seconds)},
    {"smpi/iprobe", set_time, AT(probe_seconds)},
    {"smpi/simulate-computation", set_switch, AT(computes)},
    {"shoal/slot-bw", set_bandwidth, AT(slot_bandwidth)},
    {"shoal/slot-lat", set_time, AT(slot_seconds)},

    /* For recordings. */
    {"shoal/version", set_version, 0, NULL},
    {"shoal/transport", set_transport, 0, "auto shm tcp ucx"},
    {"shoal/recorded-speed", set_speed, AT(costs.recorded_speed)},
    {"shoal/shared-cores", set_count, AT(costs.shared_cores)},
    {"shoal/burst", set_count, AT(costs.burst_bytes)},
    {"shoal/host/send", set_curve, AT(costs.host.send)},
    {"shoal/host/receive", set_curve, AT(costs.host.receive)},
    {"shoal/host/delay", set_curve, AT(costs.host.delay)},
    {"shoal/host/stream", set_curve, AT(costs.host.stream)},
    {"shoal/host/cold", set_curve, AT(costs.host.cold)},
    {"shoal/host/poll", set_constant, AT(costs.host.poll)},
    {"shoal/host/wake", set_constant, AT(costs.host.wake)},
    {"shoal/host/fit-error", set_number, AT(costs.host.fit_error_percent)},
    {"shoal/host/oversubscribed", set_switch, AT(costs.was_oversubscribed)},
    {"shoal/network/fit-error", set_number, AT(costs.network.fit_error_percent)},
    {"shoal/network/send", set_curve, AT(costs.network.send)},
    {"shoal/network/receive", set_curve, AT(costs.network.receive)},
    {"shoal/network/delay", set_curve, AT(costs.network.delay)},
    {"shoal/network/stream", set_curve, AT(costs.network.stream)},
    {"shoal/network/cold", set_curve, AT(costs.network.cold)},
    {"shoal/network/poll", set_constant, AT(costs.network.poll)},
    {"shoal/network/wake", set_constant, AT(costs.network.wake)},
    {"shoal/copy", set_curve, AT(costs.copy)},
    {"shoal/fold", set_curve, AT(costs.reduce)},
    {"shoal/board/write", set_curve, AT(costs.slot_write)},
    {"shoal/board/read", set_curve, AT(costs.slot_read)},
    {"shoal/board/fold", set_curve, AT(costs.slot_reduce)},
    {"shoal/slice", set_constant, AT(costs.slice)},
    {"shoal/hold", set_constant, AT(costs.hold)},
    {"shoal/turn", set_constant, AT(costs.turn)},

    {"smpi/barrier", set_algorithm, SH_BARRIER, "default ompi_basic_linear"},
    {"smpi/bcast", set_algorithm, SH_BROADCAST, "default binomial_tree flattree"},
    {"smpi/reduce", set_algorithm, SH_REDUCE, "default flat_tree"},
    {"smpi/allreduce", set_algorithm, SH_ALLREDUCE, "default rdb"},
    {"smpi/allgather", set_algorithm, SH_ALLGATHER, "default ring"},
    {"smpi/alltoall", set_algorithm, SH_ALLTOALL, "default ompi basic_linear ring pair bruck"},

    /* Those that are modelled at SimGrid's own value only. */
    {"smpi/@(gather|scatter|allgatherv|alltoallv|reduce-scatter|coll-selector)", set_nothing, 0, "default"},
    {"network/optim", set_nothing, 0, "Full Lazy"},
    {"cpu/optim", set_nothing, 0, "Full Lazy TI"},
    {"cpu/model", set_nothing, 0, "Cas01"},
    {"host/model", set_nothing, 0, "default compound"},
    {"@(network|cpu)/solver", set_nothing, 0, "maxmin"},
    {"surf/precision", set_nothing, 0, "1e-9 1E-9 1e-09 0.000000001"},
    {"smpi/init", set_nothing, 0, "0"},
    {"smpi/finalization-barrier", set_nothing, 0, "0 no off false"},
    {"smpi/grow-injected-times", set_nothing, 0, "1 yes on true"},

    /* Those that have no bearing on a replay's time, or only on how SimGrid rounds. */
    {"@(tracing|tracing/*|path|contexts/*|debug/*|maxmin/precision|*/maxmin-selective-update)", set_nothing, 0, NULL},
    {"smpi/@(host-speed|running-power|cpu-threshold|wtime|privatiz*|*shared-malloc*)", set_nothing, 0, NULL},
    {"smpi/@(display-*|keep-temps|tmpdir|list-leaks|pedantic|errors-are-fatal|trace-call-*)", set_nothing, 0, NULL},
    {"plugin", set_nothing, 0, "host_energy link_energy host_load link_load"},
};

static bool matches(const char *pattern, const char *name) {
    char spelled[64] = "";
    for (size_t i = 0; name[i] && i + 1 < sizeof spelled; i++) spelled[i] = (char)(name[i] == '_' ? '-' : name[i]);
    return fnmatch(pattern, spelled, FNM_EXTMATCH) == 0;
}

static const model_option *find_option(const char *name) {
    for (size_t i = 0; i < SH_COUNT_OF(OPTIONS); i++)
        if (matches(OPTIONS[i].name, name)) return &OPTIONS[i];
    return NULL;
}

const char *sh_model_why_unused(const sh_model *model, sh_workload workload, const char *name) {
    const model_option *option = find_option(name);
    bool by_size = model->network == SH_MODEL_SMPI, is_recording = workload == SH_RECORDING;
    if (option->set == set_algorithm && model->shoal_collectives) return "Shoal chooses its own algorithms";
    if (by_size && matches("network/@(latency|bandwidth)-factor", name))
        return "the model SMPI takes smpi/lat-factor and smpi/bw-factor";
    if (!by_size && matches("smpi/@(lat|bw)-factor", name)) return "it is for network/model:SMPI";
    if (is_recording && matches("@(smpi/@(*-thresh|os|ois|or|test|iprobe)|shoal/slot-*|network/loopback-*)", name))
        return "it is for SimGrid's traces, not for recordings";
    if (!is_recording && matches("shoal/!(slot-*|transport|version)", name)) return "it is for recordings";
    if (!model->shoal_collectives && matches("shoal/@(slot-*|transport)", name)) return "it is for --collectives shoal";
    if (matches("smpi/@(host-speed|running-power)", name)) return "it is for capturing; a trace has flops already";
    return NULL;
}

shoal_status sh_model_set(sh_model *model, const char *name, const char *value) {
    const model_option *option = find_option(name);
    if (!option) return sh_fail(SHOAL_UNSUPPORTED, "the option %.100s is unknown or not modelled", name);
    shoal_status status = option->set(model, option, value);
    return status == SHOAL_OK ? status : sh_fail(status, "the option %s:%.200s: %s", name, value, sh_error_text());
}
