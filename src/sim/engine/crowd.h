/* The many flows that one resource holds to the same level, moved as one: when that level changes, as it does at each
 * arrival on a busy backbone, none of them is touched. Their ends are kept in the crowd's own time, the integral of
 * its level, and only the first to end has its timer set.
 *
 * A member has booked a level, at least the crowd's, that all its other resources have room for; none of those is a
 * bottleneck. Its own level and remaining work are stale until it leaves. A crowd exists while it has members. */
#ifndef SH_SIM_ENGINE_CROWD_H
#define SH_SIM_ENGINE_CROWD_H

#include "sim/engine/sharing.h"

typedef struct sh_crowd {
    sh_link link;
    double level, weight;
    double progress, since; /* the crowd's own time, at that virtual time */
    sh_heap ends, bookings;
    sh_flow *armed;
} sh_crowd;

/* The crowd is that of the flow's bottleneck. One that leaves has no timer. */
void sh_crowd_join(sh_sharing *sharing, sh_flow *flow);
void sh_crowd_leave(sh_sharing *sharing, sh_flow *flow);

void sh_crowd_set_level(sh_sharing *sharing, sh_crowd *crowd, double level);
void sh_crowd_free(sh_crowd *crowd);

static inline bool sh_is_in_crowd(const sh_flow *flow) { return flow->end_position != 0; }

#endif
