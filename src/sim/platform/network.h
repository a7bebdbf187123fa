/* Turns a message between two hosts into a flow over the links of its route. A link gets its state on first use.
 * Flows follow the profiles of links and hosts, which cost nothing while no flow depends on them. */
#ifndef SH_SIM_PLATFORM_NETWORK_H
#define SH_SIM_PLATFORM_NETWORK_H

#include "sim/engine/sharing.h"
#include "sim/platform/platform.h"

typedef struct sh_sim_network {
    sh_platform *platform;
    const sh_model *model;
    sh_sharing *sharing;
    struct sh_wire **pages;
    sh_route route;
    sh_map varying; /* the flows that depend on profiles */
} sh_sim_network;

void sh_sim_network_init(sh_sim_network *network, sh_platform *platform, const sh_model *model, sh_sharing *sharing);
void sh_sim_network_destroy(sh_sim_network *network);

/* The hosts are points of the platform. It fails where they have no route. */
shoal_status sh_sim_network_send(sh_sim_network *network, int from, int to, size_t payload_bytes, sh_flow **flow);

/* The same for a packet of a recording, whose flow starts at once; the route's latency is added to `delay`. The flow is
 * null where the links have rested enough to let it through as a burst. */
shoal_status sh_sim_network_carry(sh_sim_network *network, int from, int to, size_t payload_bytes, sh_flow **flow,
                                  double *delay);

/* Computing from now on: as a flow on a processor that ranks share, or as a time on a core of its own. Both fail where
 * it would never end. */
shoal_status sh_sim_network_compute(sh_sim_network *network, int host, sh_resource *processor, double flops,
                                    sh_flow **flow);
shoal_status sh_sim_network_time_compute(const sh_sim_network *network, int host, double flops, double *seconds);

/* The answers to SH_TIMER_PROFILE and SH_TIMER_FLOW_ENDS. The second frees the flow. */
shoal_status sh_sim_network_step_profiles(sh_sim_network *network, sh_sim_timer *timer);
void sh_sim_network_end_flow(sh_sim_network *network, sh_flow *flow);

typedef struct sh_link_outcome {
    sh_hop hop;
    double bytes; /* with their envelopes */
} sh_link_outcome;

/* The links that carried anything. The caller frees them. */
sh_link_outcome *sh_sim_network_traffic(const sh_sim_network *network, size_t *count);

#endif
