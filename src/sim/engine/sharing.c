/* A solve is one sweep of the level upwards, which replays the filling only where it departs from the last one.
 *
 * A resource is "open" once it may behave differently: it is a bottleneck and one of its flows has changed, or its
 * flows have booked more than it has. A closed one is never looked at. Flows on open resources are tracked to their
 * old level, where they freeze again if their bottleneck is still closed, and otherwise come loose. A loose flow books
 * higher levels by stages, so that it opens no resource that has room to spare. */
#include "sim/engine/sharing.h"

#include "base/memory.h"

#include <math.h>

#define ROUNDING 1e-12 /* levels that are relatively closer than this are the same */
#define FIRST_STAGE 1.25
#define LATER_STAGES 2.0
#define LEAST_HEADROOM 1.02 /* of a cohort's member: with less it would leave again at once */
#define MOST_HEADROOM 4.0

enum { COHORT_FLOWS = 8 };

/* The many flows that one resource holds to the same level, moved as one: when that level changes, as it does at each
 * arrival on a busy backbone, none of them is touched. Their ends are kept in the cohort's own time, the integral of
 * its level, and only the first to end has its timer set.
 *
 * A member has booked a level, at least the cohort's, that all its other resources have room for; none of those is a
 * bottleneck. Its own level and remaining work are stale until it leaves. A cohort exists while it has members. */
typedef struct sh_cohort {
    sh_link link;
    double level, weight;
    double progress, since; /* the cohort's own time, at that virtual time */
    sh_heap ends, bookings;
    sh_flow *armed;
} sh_cohort;

static bool is_in_cohort(const sh_flow *flow) { return flow->end_position != 0; }

static void cohort_free(sh_cohort *cohort) {
    sh_list_remove(&cohort->link);
    sh_heap_destroy(&cohort->ends);
    sh_heap_destroy(&cohort->bookings);
    free(cohort);
}

static sh_use *use_of_bottleneck(sh_flow *flow) {
    sh_use *use = flow->uses;
    while (use->resource != flow->bottleneck) use++;
    return use;
}

static void catch_up(sh_cohort *cohort, double now) {
    cohort->progress += cohort->level * (now - cohort->since);
    cohort->since = now;
}

static void arm(sh_clock *clock, sh_cohort *cohort) {
    sh_heap_entry first = sh_heap_first(&cohort->ends);
    if (cohort->armed) sh_clock_cancel(clock, &cohort->armed->timer);
    cohort->armed = SH_CONTAINER_OF(first.position, sh_flow, end_position);
    sh_clock_set(clock, &cohort->armed->timer, cohort->since + (first.key - cohort->progress) / cohort->level,
                 SH_TIMER_FLOW_ENDS);
}

/* The cohort is that of the flow's bottleneck. */
static void cohort_join(sh_sharing *sharing, sh_flow *flow) {
    double now = sharing->clock->now;
    sh_cohort *cohort = flow->bottleneck->cohort;
    if (!cohort) {
        cohort = flow->bottleneck->cohort =
            sh_duplicate(&(sh_cohort){.level = flow->level, .since = now}, sizeof *cohort);
        sh_list_append(&sharing->cohorts, &cohort->link);
    }
    sh_use *use = use_of_bottleneck(flow);
    sh_list_remove(&use->link);
    cohort->weight += use->weight;
    catch_up(cohort, now);
    double ahead = flow->remaining / flow->speed - flow->level * (now - flow->since);
    sh_heap_push(&cohort->ends, &flow->end_position, cohort->progress + ahead);
    sh_heap_push(&cohort->bookings, &flow->booking_position, flow->booked_level);
    sh_clock_cancel(sharing->clock, &flow->timer);
    if (flow->end_position == 1) arm(sharing->clock, cohort);
}

/* It has no timer afterwards. */
static void cohort_leave(sh_sharing *sharing, sh_flow *flow) {
    sh_cohort *cohort = flow->bottleneck->cohort;
    sh_use *use = use_of_bottleneck(flow);
    sh_list_append(&use->resource->uses, &use->link);
    cohort->weight -= use->weight;
    catch_up(cohort, sharing->clock->now);
    flow->remaining = (sh_heap_remove(&cohort->ends, &flow->end_position) - cohort->progress) * flow->speed;
    flow->since = cohort->since;
    flow->level = cohort->level;
    sh_heap_remove(&cohort->bookings, &flow->booking_position);
    if (cohort->ends.count == 0) {
        sh_clock_cancel(sharing->clock, &flow->timer);
        cohort_free(cohort);
        use->resource->cohort = NULL;
    } else if (cohort->armed == flow) {
        arm(sharing->clock, cohort);
    }
}

static void cohort_set_level(sh_sharing *sharing, sh_cohort *cohort, double level) {
    catch_up(cohort, sharing->clock->now);
    cohort->level = level;
    arm(sharing->clock, cohort);
}

static double lesser(double a, double b) { return a < b ? a : b; }
static double greater(double a, double b) { return a > b ? a : b; }

static void remember(sh_pointers *list, void *item) {
    if (list->count == list->capacity)
        list->items = sh_grow(list->items, &list->capacity, list->count + 1, sizeof(void *));
    list->items[list->count++] = item;
}

static size_t flow_bytes(size_t use_count) { return sizeof(sh_flow) + use_count * sizeof(sh_use); }
static bool takes_part(const sh_sharing *sharing, const sh_sweep_mark *mark) { return mark->sweep == sharing->sweep; }

static void expect(sh_sharing *sharing, sh_sweep_mark *mark, double level) {
    sh_heap_push(&sharing->events, &mark->position, greater(level, sharing->level));
}

static void book(sh_flow *flow, double level) {
    double more = level - flow->booked_level;
    for (size_t i = 0; i < flow->use_count; i++) flow->uses[i].resource->booked += flow->uses[i].weight * more;
    flow->booked_level = level;
}

static void set_level(sh_sharing *sharing, sh_flow *flow, double level) {
    double now = sharing->clock->now;
    flow->remaining -= flow->level * flow->speed * (now - flow->since);
    flow->since = now;
    flow->level = level;
    sh_clock_set(sharing->clock, &flow->timer, now + flow->remaining / (level * flow->speed), SH_TIMER_FLOW_ENDS);
}

/* Makes an ordinary flow of a cohort's member, in the state that the sweep has brought the cohort to. */
static void single_out(sh_sharing *sharing, sh_flow *flow) {
    cohort_leave(sharing, flow);
    set_level(sharing, flow, flow->level);
    if (!takes_part(sharing, &flow->bottleneck->mark)) return;
    flow->mark.sweep = sharing->sweep;
    flow->state = flow->bottleneck->rising ? SH_FLOW_LOOSE : SH_FLOW_FROZEN;
    if (flow->state == SH_FLOW_LOOSE) expect(sharing, &flow->mark, flow->booked_level);
}

static void track(sh_sharing *sharing, sh_flow *flow) {
    if (is_in_cohort(flow)) single_out(sharing, flow);
    if (takes_part(sharing, &flow->mark)) return;
    flow->mark.sweep = sharing->sweep;
    flow->state = flow->level < sharing->level ? SH_FLOW_FROZEN : SH_FLOW_TRACKED;
    /* A little late, so that a bottleneck which fills at the same level as before comes first. */
    if (flow->state == SH_FLOW_TRACKED) expect(sharing, &flow->mark, flow->level * (1 + ROUNDING));
}

static void measure(sh_sharing *sharing, sh_resource *resource) {
    double room = resource->capacity, weight = resource->cohort ? resource->cohort->weight : 0;
    size_t rising = resource->cohort ? resource->cohort->ends.count : 0;
    SH_LIST_EACH (link, &resource->uses) {
        const sh_use *use = SH_CONTAINER_OF(link, sh_use, link);
        track(sharing, use->flow);
        if (use->flow->state == SH_FLOW_FROZEN) {
            room -= use->weight * use->flow->level;
        } else {
            weight += use->weight;
            rising++;
        }
    }
    resource->room = room;
    resource->weight = resource->measured_weight = weight;
    resource->rising = rising;
}

/* Where the resource fills, unless a member of its cohort outgrows its booking first. It never falls in a sweep. */
static double next_level(const sh_resource *resource) {
    double full = resource->room / resource->weight;
    return resource->cohort ? lesser(full, sh_heap_first(&resource->cohort->bookings).key) : full;
}

static void open_resource(sh_sharing *sharing, sh_resource *resource) {
    if (takes_part(sharing, &resource->mark)) return;
    resource->mark.sweep = sharing->sweep;
    measure(sharing, resource);
    if (resource->rising) expect(sharing, &resource->mark, next_level(resource));
}

static void loosen(sh_sharing *sharing, sh_flow *flow, double level) {
    flow->state = SH_FLOW_LOOSE;
    book(flow, lesser(level, flow->cap_level));
    bool stopped_sooner = false;
    for (size_t i = 0; i < flow->use_count; i++) {
        sh_resource *resource = flow->uses[i].resource;
        if (!resource->holds && resource->booked <= resource->capacity * (1 + ROUNDING)) continue;
        open_resource(sharing, resource);
        stopped_sooner |= flow->uses[i].weight * flow->booked_level >= resource->capacity * (1 - ROUNDING);
    }
    if (!stopped_sooner) expect(sharing, &flow->mark, flow->booked_level);
}

static void freeze(sh_sharing *sharing, sh_flow *flow, double level, sh_resource *bottleneck) {
    bool changed = fabs(level - flow->level) > 4 * ROUNDING * level;
    if (changed) set_level(sharing, flow, level);
    if (flow->bottleneck) flow->bottleneck->holds--;
    if (bottleneck) bottleneck->holds++;
    flow->bottleneck = bottleneck;
    flow->state = SH_FLOW_FROZEN;
    book(flow, flow->level);
    for (size_t i = 0; i < flow->use_count; i++) {
        sh_resource *resource = flow->uses[i].resource;
        if (!takes_part(sharing, &resource->mark)) {
            if (changed && resource->holds) open_resource(sharing, resource);
        } else if (resource->rising) {
            resource->room -= flow->uses[i].weight * flow->level;
            resource->weight -= flow->uses[i].weight;
            resource->rising--;
        }
    }
}

static void fill(sh_sharing *sharing, sh_resource *resource) {
    resource->rising = 0;
    if (resource->cohort) cohort_set_level(sharing, resource->cohort, sharing->level);
    SH_LIST_EACH (link, &resource->uses) {
        sh_flow *flow = SH_CONTAINER_OF(link, sh_use, link)->flow;
        if (flow->state != SH_FLOW_FROZEN) freeze(sharing, flow, sharing->level, resource);
    }
    if (resource->holds >= COHORT_FLOWS) remember(&sharing->congested, resource);
}

static void reach_resource(sh_sharing *sharing, sh_resource *resource) {
    if (!resource->rising) return;
    /* Subtraction has by now cost the weight too many digits. */
    if (resource->weight < resource->measured_weight * 1e-4) measure(sharing, resource);
    if (resource->room / resource->weight <= sharing->level) {
        fill(sharing, resource);
        return;
    }
    while (resource->cohort && sh_heap_first(&resource->cohort->bookings).key <= sharing->level)
        single_out(sharing,
                   SH_CONTAINER_OF(sh_heap_first(&resource->cohort->bookings).position, sh_flow, booking_position));
    expect(sharing, &resource->mark, next_level(resource));
}

static void reach_flow(sh_sharing *sharing, sh_flow *flow) {
    if (flow->state == SH_FLOW_FROZEN) return;
    if (flow->state == SH_FLOW_TRACKED && !(flow->bottleneck && takes_part(sharing, &flow->bottleneck->mark)))
        freeze(sharing, flow, flow->level, flow->bottleneck);
    else if (flow->state == SH_FLOW_TRACKED)
        loosen(sharing, flow, flow->level * FIRST_STAGE);
    else if (flow->booked_level < flow->cap_level)
        loosen(sharing, flow, flow->booked_level * LATER_STAGES);
    else
        freeze(sharing, flow, flow->cap_level, NULL);
}

/* By how much the flow's level may rise before its other resources need to know. It leaves half of their room. */
static double headroom(const sh_flow *flow) {
    double factor = lesser(MOST_HEADROOM, flow->cap_level / flow->level);
    for (size_t i = 0; i < flow->use_count; i++) {
        const sh_resource *resource = flow->uses[i].resource;
        if (resource == flow->bottleneck) continue;
        if (resource->holds) return 1;
        factor = lesser(factor, (1 + resource->capacity / resource->booked) / 2);
    }
    return factor;
}

static void gather_cohort(sh_sharing *sharing, sh_resource *resource) {
    SH_LIST_EACH (link, &resource->uses) {
        sh_flow *flow = SH_CONTAINER_OF(link, sh_use, link)->flow;
        double factor = flow->bottleneck == resource ? headroom(flow) : 1;
        if (factor < LEAST_HEADROOM) continue;
        book(flow, lesser(flow->level * factor, flow->cap_level));
        cohort_join(sharing, flow);
    }
}

/* A flow that meets a cohort will most likely end at its level. */
static double first_booking(const sh_flow *flow) {
    double level = flow->cap_level;
    for (size_t i = 0; i < flow->use_count; i++)
        if (flow->uses[i].resource->cohort) level = lesser(level, flow->uses[i].resource->cohort->level * FIRST_STAGE);
    return level;
}

void sh_sharing_solve(sh_sharing *sharing) {
    sh_pointers *arrivals = &sharing->arrivals, *relieved = &sharing->relieved, *congested = &sharing->congested;
    for (size_t i = 0; i < arrivals->count; i++) loosen(sharing, arrivals->items[i], first_booking(arrivals->items[i]));
    for (size_t i = 0; i < relieved->count; i++)
        if (((sh_resource *)relieved->items[i])->holds) open_resource(sharing, relieved->items[i]);
    while (sharing->events.count) {
        sh_sweep_mark *mark = SH_CONTAINER_OF(sh_heap_first(&sharing->events).position, sh_sweep_mark, position);
        sharing->level = sh_heap_remove(&sharing->events, &mark->position);
        if (mark->of_flow)
            reach_flow(sharing, SH_CONTAINER_OF(mark, sh_flow, mark));
        else
            reach_resource(sharing, SH_CONTAINER_OF(mark, sh_resource, mark));
    }
    for (size_t i = 0; i < congested->count; i++) gather_cohort(sharing, congested->items[i]);
    arrivals->count = relieved->count = congested->count = 0;
    sharing->level = 0;
    sharing->sweep++;
}

void sh_sharing_start(sh_sharing *sharing, sh_flow *flow) {
    if (flow->cap_level == 0) return;
    for (size_t i = 0; i < flow->use_count; i++) sh_list_append(&flow->uses[i].resource->uses, &flow->uses[i].link);
    flow->mark.sweep = sharing->sweep;
    flow->state = SH_FLOW_LOOSE;
    remember(&sharing->arrivals, flow);
}

static inline void withdraw(sh_sharing *sharing, sh_flow *flow) {
    if (is_in_cohort(flow)) cohort_leave(sharing, flow);
    if (flow->bottleneck) flow->bottleneck->holds--;
    book(flow, 0);
    for (size_t i = 0; i < flow->use_count; i++) {
        sh_resource *resource = flow->uses[i].resource;
        sh_list_remove(&flow->uses[i].link);
        if (resource->holds)
            remember(&sharing->relieved, resource);
        else if (sh_list_is_empty(&resource->uses))
            resource->booked = 0;
    }
}

void sh_sharing_end(sh_sharing *sharing, sh_flow *flow) {
    withdraw(sharing, flow);
    sh_pool_give(sharing->pool, flow, flow_bytes(flow->use_count));
}

static void stop(sh_sharing *sharing, sh_flow *flow) {
    if (flow->level == 0) return;
    withdraw(sharing, flow);
    sh_clock_cancel(sharing->clock, &flow->timer);
    flow->remaining -= flow->level * flow->speed * (sharing->clock->now - flow->since);
    flow->level = flow->cap_level = 0;
    flow->bottleneck = NULL;
}

void sh_sharing_revise(sh_sharing *sharing, sh_flow *flow, const sh_work *work) {
    stop(sharing, flow);
    bool was_stopped = flow->cap_level == 0 && !flow->timer.peers.next;
    double speed = work->factor / work->penalty;
    flow->cap_level = work->cap * work->penalty;
    for (sh_use *use = flow->uses; use < flow->uses + flow->use_count; use++) {
        use->weight *= speed / flow->speed;
        flow->cap_level = lesser(flow->cap_level, use->resource->capacity / use->weight);
    }
    flow->speed = speed;
    if (was_stopped) sh_sharing_start(sharing, flow);
}

void sh_sharing_load(sh_sharing *sharing, sh_resource *resource, double load) {
    if (resource->draft_slot < sharing->draft_count && sharing->draft[resource->draft_slot].resource == resource) {
        sharing->draft[resource->draft_slot].weight += load;
        return;
    }
    if (sharing->draft_count == sharing->draft_capacity)
        sharing->draft = sh_grow(sharing->draft, &sharing->draft_capacity, sharing->draft_count + 1, sizeof(sh_use));
    resource->draft_slot = (uint32_t)sharing->draft_count;
    sharing->draft[sharing->draft_count++] = (sh_use){.resource = resource, .weight = load};
}

sh_flow *sh_sharing_add(sh_sharing *sharing, const sh_work *work) {
    sh_flow *flow = sh_pool_take(sharing->pool, flow_bytes(sharing->draft_count));
    double cap = work->cap, weight_a_load = 1 / work->penalty;
    for (size_t i = 0; i < sharing->draft_count; i++) {
        const sh_use *use = &sharing->draft[i];
        flow->uses[i] = (sh_use){.resource = use->resource, .flow = flow, .weight = use->weight * weight_a_load};
        if (cap * use->weight > use->resource->capacity) cap = use->resource->capacity / use->weight;
    }
    flow->timer = (sh_sim_timer){0};
    flow->bottleneck = NULL;
    flow->remaining = work->amount;
    flow->speed = work->factor * weight_a_load;
    flow->since = flow->level = flow->booked_level = 0;
    flow->cap_level = cap * work->penalty;
    flow->mark = (sh_sweep_mark){.of_flow = true};
    flow->end_position = flow->booking_position = 0;
    flow->use_count = (uint32_t)sharing->draft_count;
    sharing->draft_count = 0;
    if (work->delay > 0)
        sh_clock_set(sharing->clock, &flow->timer, sharing->clock->now + work->delay, SH_TIMER_FLOW_STARTS);
    else
        sh_sharing_start(sharing, flow);
    return flow;
}

void sh_resource_init(sh_resource *resource, double capacity) {
    *resource = (sh_resource){.capacity = capacity};
    sh_list_init(&resource->uses);
}

void sh_sharing_init(sh_sharing *sharing, sh_clock *clock, sh_pool *pool) {
    *sharing = (sh_sharing){.clock = clock, .pool = pool, .sweep = 1};
    sh_list_init(&sharing->cohorts);
}

void sh_sharing_destroy(sh_sharing *sharing) {
    SH_LIST_EACH (link, &sharing->cohorts) cohort_free(SH_CONTAINER_OF(link, sh_cohort, link));
    sh_heap_destroy(&sharing->events);
    free(sharing->draft);
    free(sharing->arrivals.items);
    free(sharing->relieved.items);
    free(sharing->congested.items);
}
