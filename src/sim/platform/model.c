#include "sim/platform/model.h"

#include "sim/engine/clock.h"
#include "sim/platform/simgrid.h"

static const char *const NETWORKS[] = {[SH_MODEL_CM02] = "CM02", [SH_MODEL_LV08] = "LV08", [SH_MODEL_SMPI] = "SMPI"};

static const sh_pieces SMPI_LATENCY = {9,
                                       {{0, 2.01467, 0},
                                        {257, 1.95341, 0},
                                        {732, 1.9503, 0},
                                        {1426, 1.61075, 0},
                                        {3484, 1.88101, 0},
                                        {5776, 2.18796, 0},
                                        {9376, 2.59299, 0},
                                        {15424, 3.48845, 0},
                                        {65472, 11.6436, 0}}};
static const sh_pieces SMPI_BANDWIDTH = {9,
                                         {{0, 0.812084, 0},
                                          {257, 0.338112, 0},
                                          {732, 0.341987, 0},
                                          {1426, 0.608902, 0},
                                          {3484, 0.77493, 0},
                                          {5776, 1.08739, 0},
                                          {9376, 0.58729, 0},
                                          {15424, 0.697866, 0},
                                          {65472, 0.940694, 0}}};

void sh_model_init(sh_model *model) {
    *model = (sh_model){.latency_factor = -1,
                        .bandwidth_factor = -1,
                        .weight_bytes = -1,
                        .latency_factors = SMPI_LATENCY,
                        .bandwidth_factors = SMPI_BANDWIDTH,
                        .window_bytes = 4194304,
                        .detached_below_bytes = 65536,
                        .loopback_bandwidth = 10e9,
                        .test_seconds = 1e-4,
                        .probe_seconds = 1e-4,
                        .slot_bandwidth = 10e9,
                        .slot_seconds = 100e-9,
                        .cross_traffic = true,
                        .computes = true};
}

static double chosen_or(double chosen, double usual) { return chosen < 0 ? usual : chosen; }
static sh_pieces constant(double factor) { return (sh_pieces){1, {{-1, factor, 0}}}; }

shoal_status sh_model_complete(sh_model *model, sh_workload workload) {
    bool legacy = workload == SH_MSG_TRACE, recording = workload == SH_RECORDING;
    sh_costs_complete(&model->costs);
    if (model->network == SH_MODEL_OF_DIALECT && recording) model->network = SH_MODEL_CM02;
    if (model->network == SH_MODEL_OF_DIALECT) model->network = legacy ? SH_MODEL_LV08 : SH_MODEL_SMPI;
    bool smpi = model->network == SH_MODEL_SMPI, lv08 = model->network == SH_MODEL_LV08;
    model->weight_bytes = chosen_or(model->weight_bytes, smpi ? 8775 : lv08 ? 20537 : 0);
    if (!smpi) model->latency_factors = constant(chosen_or(model->latency_factor, lv08 ? 13.01 : 1));
    if (!smpi) model->bandwidth_factors = constant(chosen_or(model->bandwidth_factor, lv08 ? 0.97 : 1));
    model->envelope_bytes = recording ? SH_PACKET_ENVELOPE_BYTES : legacy ? 0 : 16;
    if (legacy && !model->algorithms[SH_BROADCAST])
        model->algorithms[SH_BROADCAST] = sh_simgrid_find(SH_BROADCAST, "flattree");

    for (size_t i = 0; i < model->bandwidth_factors.count; i++)
        if (model->bandwidth_factors.piece[i].base == 0) return sh_fail(SHOAL_INVALID, "a bandwidth factor is zero");
    if (model->probe_seconds < SH_INSTANT_SECONDS) return sh_fail(SHOAL_INVALID, "smpi/iprobe is less than 1e-9");
    if (model->eager_below_bytes > model->detached_below_bytes)
        return sh_fail(SHOAL_INVALID, "smpi/async-small-thresh (%g) exceeds smpi/send-is-detached-thresh (%g)",
                       model->eager_below_bytes, model->detached_below_bytes);
    return SHOAL_OK;
}

const char *sh_model_name(const sh_model *model) { return NETWORKS[model->network]; }

static size_t pieces_below(const sh_pieces *pieces, double bytes) {
    size_t count = 0;
    while (count < pieces->count && pieces->piece[count].threshold < bytes) count++;
    return count;
}

double sh_factor_at(const sh_pieces *factors, double bytes) {
    size_t count = pieces_below(factors, bytes);
    return count ? factors->piece[count - 1].base : 1;
}

double sh_overhead_at(const sh_pieces *overheads, size_t bytes) {
    if (overheads->count == 0) return 0;
    const struct sh_piece *piece = &overheads->piece[sh_max(pieces_below(overheads, (double)bytes), 1) - 1];
    return piece->base + piece->slope * (double)bytes;
}
