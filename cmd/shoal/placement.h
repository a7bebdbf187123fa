/* Which CPUs each rank runs on, within those that the launcher was given. */
#ifndef SH_CMD_PLACEMENT_H
#define SH_CMD_PLACEMENT_H

#include "launch.h"

#include "boot/cpus.h"

typedef struct sh_place {
    cpu_set_t cpus; /* a core, or one of its hardware threads */
    int first_cpu;
    int thread; /* which of its core's that is, from 0 */
    bool claimed;
} sh_place;

typedef struct sh_placement {
    sh_place *places; /* null where the ranks are left unbound */
    int ranks_per_place;
    int usable_cpus;
    int claims; /* a descriptor whose locks keep other jobs off these places, or -1 */
} sh_placement;

/* Binding only makes a job faster, so whatever stands in its way leaves the ranks unbound. */
void sh_placement_choose(sh_placement *placement, const sh_launch *launch);
void sh_placement_free(sh_placement *placement);

/* Null for an unbound rank. */
static inline const sh_place *sh_placement_of(const sh_placement *placement, int rank) {
    return placement->places ? &placement->places[rank / placement->ranks_per_place] : NULL;
}

#endif
