/* SimGrid's collective algorithms, as plans, so that its traces replay with the messages that it would send. They take
 * plain calls only: one group in rank order, nothing in place. A running job never selects them. */
#ifndef SH_SIM_PLATFORM_SIMGRID_H
#define SH_SIM_PLATFORM_SIMGRID_H

#include "plan/plan.h"

/* The `round` of a SEND that SimGrid makes with a blocking call, which has an overhead of its own. */
enum { SH_SIMGRID_BLOCKING_SEND = 1 };

/* All of them, ended by a null. */
extern const sh_algorithm *const sh_simgrid_algorithms[];

/* The one that SimGrid's --cfg=smpi/KIND:NAME means, or null. "default" is not among the names. */
const sh_algorithm *sh_simgrid_find(sh_kind kind, const char *name);

/* The one that SimGrid uses unless told otherwise. */
const sh_algorithm *sh_simgrid_select(const sh_collective *call);

#endif
