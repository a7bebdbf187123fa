#include "sim/platform/network.h"

#include "base/memory.h"

#include <math.h>

/* The load of a flow's acknowledgements on the way back. */
#define CROSS_TRAFFIC 0.05

enum { PAGE_WIRES = 64, MOST_PROFILE_STEPS = 10000000 };

typedef struct sh_wire {
    const sh_cables *cables; /* null until it is used */
    double bytes;
    double clear_at; /* when it would have carried all that it was given, at its bandwidth */
    sh_resource resource;
} wire;

/* A flow that depends on profiles. Its timer is set for their next step. */
typedef struct varying_flow {
    sh_sim_timer timer;
    sh_flow *flow;
    int from, to, steps;
    sh_resource *processor; /* null for a message */
    double bytes;
    double bound; /* as in SimGrid, a message never goes faster than its slowest link did when it was sent */
} varying_flow;

static double now_of(const sh_sim_network *network) { return network->sharing->clock->now; }

static double bandwidth_of(const sh_sim_network *network, const sh_cables *cables) {
    const sh_profile *profile = cables->bandwidth_profile;
    return profile ? sh_profile_at(profile, now_of(network), cables->bandwidth) : cables->bandwidth;
}

static double latency_of(const sh_sim_network *network, const sh_cables *cables) {
    const sh_profile *profile = cables->latency_profile;
    return profile ? sh_profile_at(profile, now_of(network), cables->latency) : cables->latency;
}

static size_t page_count(const sh_sim_network *network) {
    return sh_divide_up(network->platform->link_count, PAGE_WIRES);
}

static inline wire *wire_of(sh_sim_network *network, sh_hop hop) {
    wire **page = &network->pages[hop.link / PAGE_WIRES];
    if (!*page) *page = sh_allocate_zeroed(PAGE_WIRES, sizeof(wire));
    wire *found = &(*page)[hop.link % PAGE_WIRES];
    if (!found->cables) {
        found->cables = hop.cables;
        found->clear_at = -INFINITY;
        sh_resource_init(&found->resource, hop.cables->bandwidth);
    }
    if (hop.cables->bandwidth_profile) found->resource.capacity = bandwidth_of(network, hop.cables);
    return found;
}

/* A fat pipe limits each flow by itself, so it is only a cap. Other links are loaded only for a new flow. */
static inline void load_route(sh_sim_network *network, double load, bool is_new, sh_work *work) {
    for (size_t i = 0; i < network->route.count; i++) {
        wire *wire = wire_of(network, network->route.hops[i]);
        if (wire->cables->policy == SH_FATPIPE)
            work->cap = fmin(work->cap, wire->resource.capacity / load);
        else if (is_new)
            sh_sharing_load(network->sharing, &wire->resource, load);
    }
}

/* A route of Vivaldi's may have no links, and then costs only its latency. */
static inline sh_work work_on_route(const sh_sim_network *network, double bytes) {
    const sh_model *model = network->model;
    const sh_route *route = &network->route;
    double latency = route->distance * network->platform->seconds_a_distance, slowness = 0;
    for (size_t i = 0; i < route->count; i++) {
        latency += latency_of(network, route->hops[i].cables);
        slowness += 1 / bandwidth_of(network, route->hops[i].cables);
    }
    sh_work work = {.amount = bytes,
                    .penalty = latency > 0 ? latency + model->weight_bytes * slowness : 1,
                    .cap = latency > 0 && model->window_bytes > 0 ? model->window_bytes / (2 * latency) : INFINITY,
                    .factor = sh_factor_at(&model->bandwidth_factors, bytes),
                    .delay = latency * sh_factor_at(&model->latency_factors, bytes)};
    return route->count ? work : (sh_work){.penalty = 1, .cap = 1, .factor = 1, .delay = work.delay};
}

static shoal_status check_link(const sh_sim_network *network, const sh_cables *cables) {
    if (cables->policy == SH_WIFI)
        return sh_fail(SHOAL_UNSUPPORTED, "the route crosses the link %.100s, and Wi-Fi is not modelled", cables->name);
    if (bandwidth_of(network, cables) > 0 && sh_profile_at(cables->state_profile, now_of(network), 1) > 0)
        return SHOAL_OK;
    return sh_fail(SHOAL_UNSUPPORTED,
                   "the link %.100s is down at %g s while a message needs it; a replay cannot go on after a failure",
                   cables->name, now_of(network));
}

static inline shoal_status check_route(const sh_sim_network *network) {
    for (size_t i = 0; network->platform->links_vary && i < network->route.count; i++)
        SH_TRY(check_link(network, network->route.hops[i].cables));
    return SHOAL_OK;
}

static inline double next_step_on_route(const sh_sim_network *network) {
    double next = INFINITY, now = now_of(network);
    for (size_t i = 0; network->platform->links_vary && i < network->route.count; i++) {
        const sh_cables *cables = network->route.hops[i].cables;
        next = fmin(next, sh_profile_next(cables->bandwidth_profile, now));
        next = fmin(next, sh_profile_next(cables->latency_profile, now));
        next = fmin(next, sh_profile_next(cables->state_profile, now));
    }
    return next;
}

static double least_bandwidth(const sh_sim_network *network) {
    double least = INFINITY;
    for (size_t i = 0; network->platform->links_vary && i < network->route.count; i++)
        least = fmin(least, bandwidth_of(network, network->route.hops[i].cables));
    return least;
}

static shoal_status fail_to_route(const sh_sim_network *network, int from, int to) {
    const sh_platform *platform = network->platform;
    const char *hint = from == to ? " (a cluster's loopback_bw gives one)" : "";
    if (network->route.legs + network->route.count > SH_MOST_HOPS) hint = " within the limit of 2^20 hops";
    return sh_fail(SHOAL_NOT_FOUND, "no route from %s to %s in %s%s", platform->points[from].name,
                   platform->points[to].name, platform->origin, hint);
}

/* Finds the route, and counts the bytes on its links. */
static inline shoal_status set_out(sh_sim_network *network, int from, int to, size_t payload_bytes, sh_work *work) {
    sh_platform_route(network->platform, from, to, &network->route);
    if (network->route.broken) return fail_to_route(network, from, to);
    SH_TRY(check_route(network));
    *work = work_on_route(network, (double)payload_bytes + network->model->envelope_bytes);
    for (size_t i = 0; i < network->route.count; i++) wire_of(network, network->route.hops[i])->bytes += work->amount;
    return SHOAL_OK;
}

/* Loads the route that was last found, and the way back. Gives the time of the next step of their profiles. */
static inline shoal_status load_both_ways(sh_sim_network *network, const varying_flow *message, sh_work *work,
                                          double *next) {
    load_route(network, 1, !message->flow, work);
    if (message->bound < work->cap) work->cap = message->bound;
    *next = next_step_on_route(network);
    if (!network->model->cross_traffic) return SHOAL_OK;
    sh_platform_route(network->platform, message->to, message->from, &network->route);
    load_route(network, CROSS_TRAFFIC, !message->flow, work);
    if (!network->platform->links_vary) return SHOAL_OK;
    *next = fmin(*next, next_step_on_route(network));
    return check_route(network);
}

static inline sh_flow *start_flow(sh_sim_network *network, const varying_flow *like, const sh_work *work, double next) {
    sh_flow *flow = sh_sharing_add(network->sharing, work);
    if (isinf(next)) return flow;
    varying_flow *varying = sh_duplicate(like, sizeof *like);
    varying->flow = flow;
    sh_map_put(&network->varying, (uintptr_t)flow, varying);
    sh_clock_set(network->sharing->clock, &varying->timer, next, SH_TIMER_PROFILE);
    return flow;
}

static inline shoal_status add_flow(sh_sim_network *network, int from, int to, size_t payload_bytes, sh_work *work,
                                    sh_flow **flow) {
    varying_flow message = {.from = from,
                            .to = to,
                            .bytes = (double)payload_bytes + network->model->envelope_bytes,
                            .bound = least_bandwidth(network)};
    double next;
    SH_TRY(load_both_ways(network, &message, work, &next));
    *flow = start_flow(network, &message, work, next);
    return SHOAL_OK;
}

shoal_status sh_sim_network_send(sh_sim_network *network, int from, int to, size_t payload_bytes, sh_flow **flow) {
    sh_work work;
    SH_TRY(set_out(network, from, to, payload_bytes, &work));
    return add_flow(network, from, to, payload_bytes, &work, flow);
}

static shoal_status fail_stopped(const sh_point *host) {
    return sh_fail(SHOAL_INVALID, "the speed of %s falls to zero for good, so its computing never ends", host->name);
}

static shoal_status load_processor(const sh_sim_network *network, const varying_flow *computing, sh_work *work,
                                   double *next) {
    const sh_point *host = &network->platform->points[computing->from];
    if (sh_profile_has_stopped(host->speed_profile, now_of(network))) return fail_stopped(host);
    work->cap = host->speed * sh_profile_at(host->speed_profile, now_of(network), 1);
    computing->processor->capacity = work->cap * host->cores;
    *next = sh_profile_next(host->speed_profile, now_of(network));
    return SHOAL_OK;
}

shoal_status sh_sim_network_compute(sh_sim_network *network, int host, sh_resource *processor, double flops,
                                    sh_flow **flow) {
    varying_flow computing = {.from = host, .processor = processor};
    sh_work work = {.amount = flops, .penalty = 1, .factor = 1};
    double next;
    SH_TRY(load_processor(network, &computing, &work, &next));
    sh_sharing_load(network->sharing, processor, 1);
    *flow = start_flow(network, &computing, &work, next);
    return SHOAL_OK;
}

shoal_status sh_sim_network_time_compute(const sh_sim_network *network, int host, double flops, double *seconds) {
    const sh_point *point = &network->platform->points[host];
    *seconds = flops / point->speed;
    if (point->speed_profile) *seconds = sh_profile_stretch(point->speed_profile, now_of(network), *seconds);
    return isinf(*seconds) ? fail_stopped(point) : SHOAL_OK;
}

shoal_status sh_sim_network_step_profiles(sh_sim_network *network, sh_sim_timer *timer) {
    varying_flow *varying = SH_CONTAINER_OF(timer, varying_flow, timer);
    sh_work work = {.penalty = 1, .factor = 1};
    double next;
    if (varying->steps++ == MOST_PROFILE_STEPS)
        return sh_fail(SHOAL_INVALID, "an action on %s lasts longer than the limit of %d steps of a profile",
                       network->platform->points[varying->from].name, MOST_PROFILE_STEPS);
    if (varying->processor) {
        SH_TRY(load_processor(network, varying, &work, &next));
    } else {
        sh_platform_route(network->platform, varying->from, varying->to, &network->route);
        SH_TRY(check_route(network));
        work = work_on_route(network, varying->bytes);
        SH_TRY(load_both_ways(network, varying, &work, &next));
    }
    sh_sharing_revise(network->sharing, varying->flow, &work);
    if (isfinite(next)) sh_clock_set(network->sharing->clock, timer, next, SH_TIMER_PROFILE);
    return SHOAL_OK;
}

void sh_sim_network_end_flow(sh_sim_network *network, sh_flow *flow) {
    varying_flow *varying = network->varying.count ? sh_map_remove(&network->varying, (uintptr_t)flow) : NULL;
    if (varying) sh_clock_cancel(network->sharing->clock, &varying->timer);
    free(varying);
    sh_sharing_end(network->sharing, flow);
}

/* Each link is a token bucket that starts full. Returns how many of the bytes all of them have tokens for. */
static double spend_tokens(sh_sim_network *network, double bytes) {
    double now = network->sharing->clock->now, burst = network->model->costs.burst_bytes, covered = bytes;
    for (size_t i = 0; i < network->route.count; i++) {
        wire *wire = wire_of(network, network->route.hops[i]);
        double bandwidth = wire->resource.capacity, from = fmax(wire->clear_at, now - burst / bandwidth);
        covered = fmin(covered, fmax(now - from, 0) * bandwidth);
        wire->clear_at = from + bytes / bandwidth;
    }
    return covered;
}

shoal_status sh_sim_network_carry(sh_sim_network *network, int from, int to, size_t payload_bytes, sh_flow **flow,
                                  double *delay) {
    sh_work work;
    SH_TRY(set_out(network, from, to, payload_bytes, &work));
    *delay += work.delay;
    work.delay = 0;
    if (network->model->costs.burst_bytes > 0) work.amount -= spend_tokens(network, work.amount);
    *flow = NULL;
    return work.amount > 0 ? add_flow(network, from, to, payload_bytes, &work, flow) : SHOAL_OK;
}

sh_link_outcome *sh_sim_network_traffic(const sh_sim_network *network, size_t *count) {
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

void sh_sim_network_init(sh_sim_network *network, sh_platform *platform, const sh_model *model, sh_sharing *sharing) {
    *network = (sh_sim_network){.platform = platform, .model = model, .sharing = sharing};
    network->pages = sh_allocate_zeroed(page_count(network), sizeof(void *));
}

void sh_sim_network_destroy(sh_sim_network *network) {
    for (size_t page = 0; page < page_count(network); page++) free(network->pages[page]);
    sh_map_destroy(&network->varying, free);
    free(network->pages);
    free(network->route.hops);
}
