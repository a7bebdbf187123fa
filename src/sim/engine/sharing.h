/* Weighted max-min sharing of resources, links and processors alike, among flows of work.
 *
 * Every flow has a level, and takes level / penalty of each resource for each unit of load that it puts on it. All
 * levels rise together from zero; a flow is frozen when it reaches its cap or one of its resources is full, which is
 * then its bottleneck. After flows come and go, only the levels that change are worked out again. */
#ifndef SH_SIM_ENGINE_SHARING_H
#define SH_SIM_ENGINE_SHARING_H

#include "sim/engine/clock.h"
#include "sim/engine/containers.h"

/* What a flow or a resource needs in order to take part in a sweep. */
typedef struct sh_sweep_mark {
    uint64_t sweep; /* the last that it took part in */
    uint32_t position;
    bool of_flow;
} sh_sweep_mark;

typedef struct sh_resource {
    double capacity;
    double booked; /* at least what its flows take */
    sh_link uses;  /* except by the members of its cohort */
    struct sh_cohort *cohort;
    uint32_t holds;      /* how many flows it is the bottleneck of */
    uint32_t draft_slot; /* a hint for finding it in the draft */
    /* During a sweep: what the frozen flows leave, and the weight and number of the others. */
    sh_sweep_mark mark;
    double room, weight, measured_weight;
    size_t rising;
} sh_resource;

typedef struct sh_use {
    sh_link link;
    sh_resource *resource;
    struct sh_flow *flow;
    double weight; /* load / penalty */
} sh_use;

typedef enum sh_flow_state {
    SH_FLOW_FROZEN,
    SH_FLOW_TRACKED, /* it will freeze where it did before, unless something has changed */
    SH_FLOW_LOOSE    /* it has passed its old level, or had none */
} sh_flow_state;

typedef struct sh_flow {
    sh_sim_timer timer;
    void *owner;
    sh_resource *bottleneck; /* null for its cap */
    double remaining, since; /* the work that was left at that time */
    double speed;            /* work a second at level one */
    double level, booked_level, cap_level;
    sh_sweep_mark mark;
    uint32_t end_position, booking_position; /* in its bottleneck's cohort; zero outside one */
    uint32_t use_count;
    uint8_t state;   /* an sh_flow_state */
    bool of_message; /* for the owner */
    sh_use uses[];
} sh_flow;

typedef struct sh_pointers {
    void **items;
    size_t count, capacity;
} sh_pointers;

typedef struct sh_sharing {
    sh_clock *clock;
    sh_pool *pool;
    sh_use *draft; /* the loads of the next flow */
    size_t draft_count, draft_capacity;
    sh_pointers arrivals, relieved, congested;
    sh_link cohorts;
    uint64_t sweep;
    double level;
    sh_heap events;
} sh_sharing;

typedef struct sh_work {
    double amount, penalty;
    double cap;    /* on its share */
    double factor; /* it advances at this times its share */
    double delay;  /* before it starts */
} sh_work;

void sh_sharing_init(sh_sharing *sharing, sh_clock *clock, sh_pool *pool);
void sh_sharing_destroy(sh_sharing *sharing);

void sh_resource_init(sh_resource *resource, double capacity);

/* Describes the next flow's loads, which add up on one resource; then makes it. */
void sh_sharing_load(sh_sharing *sharing, sh_resource *resource, double load);
sh_flow *sh_sharing_add(sh_sharing *sharing, const sh_work *work);

/* The answers to SH_TIMER_FLOW_STARTS and SH_TIMER_FLOW_ENDS. The second frees the flow. */
void sh_sharing_start(sh_sharing *sharing, sh_flow *flow);
void sh_sharing_end(sh_sharing *sharing, sh_flow *flow);

/* Gives a flow another penalty and cap. When a resource's capacity changes, all its flows need this before the next
 * solve. A flow whose cap is zero stands still; it must not get that cap between its start and the next solve. */
void sh_sharing_revise(sh_sharing *sharing, sh_flow *flow, const sh_work *work);

/* Brings levels and timers up to date. Call it before time moves. */
void sh_sharing_solve(sh_sharing *sharing);

#endif
