#include "sim/platform/network.h"

#include "base/memory.h"

#include <math.h>

/* The load of a flow's acknowledgements on the way back. */
#define CROSS_TRAFFIC 0.05

enum { PAGE_WIRES = 64 };

typedef struct sh_wire {
    const sh_cables *cables; /* null until it is used */
    double bytes;
    double clear_at; /* when it would have carried all that it was given, at its bandwidth */
    sh_resource resource;
} wire;

static size_t page_count(const sh_network *network) { return sh_divide_up(network->platform->link_count, PAGE_WIRES); }

static wire *wire_of(sh_network *network, sh_hop hop) {
    wire **page = &network->pages[hop.link / PAGE_WIRES];
    if (!*page) *page = sh_allocate_zeroed(PAGE_WIRES, sizeof(wire));
    wire *found = &(*page)[hop.link % PAGE_WIRES];
    if (!found->cables) {
        found->cables = hop.cables;
        found->clear_at = -INFINITY;
        sh_resource_init(&found->resource, hop.cables->bandwidth);
    }
    return found;
}

/* A fat pipe limits each flow by itself, so it is only a cap. */
static void load_route(sh_network *network, double load, sh_work *work) {
    for (size_t i = 0; i < network->route.count; i++) {
        wire *wire = wire_of(network, network->route.hops[i]);
        if (wire->cables->policy != SH_FATPIPE)
            sh_sharing_load(network->sharing, &wire->resource, load);
        else if (work->cap * load > wire->cables->bandwidth)
            work->cap = wire->cables->bandwidth / load;
    }
}

static sh_work work_on_route(const sh_model *model, const sh_route *route, double bytes) {
    double latency = 0, slowness = 0;
    for (size_t i = 0; i < route->count; i++) {
        latency += route->hops[i].cables->latency;
        slowness += 1 / route->hops[i].cables->bandwidth;
    }
    return (sh_work){.amount = bytes,
                     .penalty = latency > 0 ? latency + model->weight_bytes * slowness : 1,
                     .cap = latency > 0 && model->window_bytes > 0 ? model->window_bytes / (2 * latency) : INFINITY,
                     .factor = sh_factor_at(&model->bandwidth_factors, bytes),
                     .delay = latency * sh_factor_at(&model->latency_factors, bytes)};
}

static shoal_status fail_to_route(const sh_network *network, int from, int to) {
    const sh_platform *platform = network->platform;
    const char *hint = from == to ? " (a cluster's loopback_bw gives one)" : "";
    if (network->route.legs + network->route.count > SH_MOST_HOPS) hint = " within the limit of 2^20 hops";
    return sh_fail(SHOAL_NOT_FOUND, "no route from %s to %s in %s%s", platform->points[from].name,
                   platform->points[to].name, platform->origin, hint);
}

/* Finds the route, and counts the bytes on its links. */
static shoal_status set_out(sh_network *network, int from, int to, size_t payload_bytes, sh_work *work) {
    sh_platform_route(network->platform, from, to, &network->route);
    if (network->route.broken) return fail_to_route(network, from, to);
    *work = work_on_route(network->model, &network->route, (double)payload_bytes + network->model->envelope_bytes);
    for (size_t i = 0; i < network->route.count; i++) wire_of(network, network->route.hops[i])->bytes += work->amount;
    return SHOAL_OK;
}

static sh_flow *add_flow(sh_network *network, int from, int to, sh_work *work) {
    load_route(network, 1, work);
    if (network->model->cross_traffic) {
        sh_platform_route(network->platform, to, from, &network->route);
        load_route(network, CROSS_TRAFFIC, work);
    }
    return sh_sharing_add(network->sharing, work);
}

shoal_status sh_network_send(sh_network *network, int from, int to, size_t payload_bytes, sh_flow **flow) {
    sh_work work;
    SH_TRY(set_out(network, from, to, payload_bytes, &work));
    *flow = add_flow(network, from, to, &work);
    return SHOAL_OK;
}

/* Each link is a token bucket that starts full. Returns how many of the bytes all of them have tokens for. */
static double spend_tokens(sh_network *network, double bytes) {
    double now = network->sharing->clock->now, burst = network->model->costs.burst_bytes, covered = bytes;
    for (size_t i = 0; i < network->route.count; i++) {
        wire *wire = wire_of(network, network->route.hops[i]);
        double bandwidth = wire->cables->bandwidth, from = fmax(wire->clear_at, now - burst / bandwidth);
        covered = fmin(covered, fmax(now - from, 0) * bandwidth);
        wire->clear_at = from + bytes / bandwidth;
    }
    return covered;
}

shoal_status sh_network_carry(sh_network *network, int from, int to, size_t payload_bytes, sh_flow **flow,
                              double *delay) {
    sh_work work;
    SH_TRY(set_out(network, from, to, payload_bytes, &work));
    *delay += work.delay;
    work.delay = 0;
    if (network->model->costs.burst_bytes > 0) work.amount -= spend_tokens(network, work.amount);
    *flow = work.amount > 0 ? add_flow(network, from, to, &work) : NULL;
    return SHOAL_OK;
}

sh_link_outcome *sh_network_traffic(const sh_network *network, size_t *count) {
    sh_link_outcome *links = NULL;
    size_t capacity = *count = 0;
    for (size_t page = 0; page < page_count(network); page++) {
        for (size_t i = 0; network->pages[page] && i < PAGE_WIRES; i++) {
            const wire *wire = &network->pages[page][i];
            if (wire->bytes == 0) continue;
            links = sh_grow(links, &capacity, *count + 1, sizeof *links);
            links[(*count)++] = (sh_link_outcome){{wire->cables, page * PAGE_WIRES + i}, wire->bytes};
        }
    }
    return links;
}

void sh_network_init(sh_network *network, sh_platform *platform, const sh_model *model, sh_sharing *sharing) {
    *network = (sh_network){.platform = platform, .model = model, .sharing = sharing};
    network->pages = sh_allocate_zeroed(page_count(network), sizeof(void *));
}

void sh_network_destroy(sh_network *network) {
    for (size_t page = 0; page < page_count(network); page++) free(network->pages[page]);
    free(network->pages);
    free(network->route.hops);
}
