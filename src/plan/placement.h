/* A group's members by host, worked out once so that no plan need search for them. */
#ifndef SH_PLAN_PLACEMENT_H
#define SH_PLAN_PLACEMENT_H

#include "plan/collective.h"

typedef struct sh_placement {
    const int *members;  /* host by host, each host's in rank order */
    const int *index_of; /* where each member is in `members` */
    const int *first_of; /* where each host's start in `members`, and at [hosts] where the last one's end */
    bool in_rank_order;  /* each host has a run of consecutive ranks */
} sh_placement;

/* From the team's size, host_of and hosts; the same for every member. Null where all members share one host or no two
 * do. Release it with free. */
sh_placement *sh_placement_create(const sh_team *team);

#endif
