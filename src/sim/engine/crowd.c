#include "sim/engine/crowd.h"

#include "base/memory.h"

static sh_use *use_of_bottleneck(sh_flow *flow) {
    sh_use *use = flow->uses;
    while (use->resource != flow->bottleneck) use++;
    return use;
}

static void catch_up(sh_crowd *crowd, double now) {
    crowd->progress += crowd->level * (now - crowd->since);
    crowd->since = now;
}

static void arm(sh_clock *clock, sh_crowd *crowd) {
    sh_heap_entry first = sh_heap_first(&crowd->ends);
    if (crowd->armed) sh_clock_cancel(clock, &crowd->armed->timer);
    crowd->armed = SH_CONTAINER_OF(first.position, sh_flow, end_position);
    sh_clock_set(clock, &crowd->armed->timer, crowd->since + (first.key - crowd->progress) / crowd->level,
                 SH_ALARM_FLOW_ENDS);
}

void sh_crowd_join(sh_sharing *sharing, sh_flow *flow) {
    double now = sharing->clock->now;
    sh_crowd *crowd = flow->bottleneck->crowd;
    if (!crowd) {
        crowd = flow->bottleneck->crowd = sh_duplicate(&(sh_crowd){.level = flow->level, .since = now}, sizeof *crowd);
        sh_list_append(&sharing->crowds, &crowd->link);
    }
    sh_use *use = use_of_bottleneck(flow);
    sh_list_remove(&use->link);
    crowd->weight += use->weight;
    catch_up(crowd, now);
    double ahead = flow->remaining / flow->speed - flow->level * (now - flow->since);
    sh_heap_push(&crowd->ends, &flow->end_position, crowd->progress + ahead);
    sh_heap_push(&crowd->bookings, &flow->booking_position, flow->booked_level);
    sh_clock_cancel(sharing->clock, &flow->timer);
    if (flow->end_position == 1) arm(sharing->clock, crowd);
}

void sh_crowd_leave(sh_sharing *sharing, sh_flow *flow) {
    sh_crowd *crowd = flow->bottleneck->crowd;
    sh_use *use = use_of_bottleneck(flow);
    sh_list_append(&use->resource->uses, &use->link);
    crowd->weight -= use->weight;
    catch_up(crowd, sharing->clock->now);
    flow->remaining = (sh_heap_remove(&crowd->ends, &flow->end_position) - crowd->progress) * flow->speed;
    flow->since = crowd->since;
    flow->level = crowd->level;
    sh_heap_remove(&crowd->bookings, &flow->booking_position);
    if (crowd->ends.count == 0) {
        sh_clock_cancel(sharing->clock, &flow->timer);
        sh_crowd_free(crowd);
        use->resource->crowd = NULL;
    } else if (crowd->armed == flow) {
        arm(sharing->clock, crowd);
    }
}

void sh_crowd_set_level(sh_sharing *sharing, sh_crowd *crowd, double level) {
    catch_up(crowd, sharing->clock->now);
    crowd->level = level;
    arm(sharing->clock, crowd);
}

void sh_crowd_free(sh_crowd *crowd) {
    sh_list_remove(&crowd->link);
    sh_heap_destroy(&crowd->ends);
    sh_heap_destroy(&crowd->bookings);
    free(crowd);
}
