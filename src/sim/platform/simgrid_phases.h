/* What SimGrid's algorithms are made of. Each is a row of phases, one a turn; a phase ends by SH_NEXT_TURN. */
#ifndef SH_SIM_PLATFORM_SIMGRID_PHASES_H
#define SH_SIM_PLATFORM_SIMGRID_PHASES_H

#include "plan/steps.h"
#include "sim/platform/simgrid.h"

static inline sh_advance sh_item_ends(const sh_plan *plan, int items) {
    return plan->item + 1 < items ? SH_NEXT_ITEM : SH_NEXT_TURN;
}

static inline void sh_simgrid_send_blocking(sh_steps *steps, int peer, sh_region from, size_t bytes) {
    sh_steps_send(steps, peer, from, bytes);
    steps->step[steps->count - 1].round = SH_SIMGRID_BLOCKING_SEND;
    sh_steps_wait(steps);
}

static inline void sh_simgrid_receive_blocking(sh_steps *steps, int peer, sh_region to, size_t bytes) {
    sh_steps_receive(steps, peer, to, bytes);
    sh_steps_wait(steps);
}

/* These run over several turns, and are an algorithm's only phase. */
sh_advance sh_simgrid_bruck(sh_plan *plan, sh_steps *steps);
sh_advance sh_simgrid_reduce_scatter_doubling(sh_plan *plan, sh_steps *steps);

sh_advance sh_simgrid_allreduce_doubling(sh_plan *plan, sh_steps *steps);

/* The size of a member's own blocks from the first up to `end`, which may be past the last. */
size_t sh_simgrid_bytes_before(const sh_collective *call, int end);

#endif
