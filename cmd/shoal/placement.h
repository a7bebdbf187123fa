/* How many ranks each program has, and on which host each of them runs. */
#ifndef SH_CMD_PLACEMENT_H
#define SH_CMD_PLACEMENT_H

#include "launch.h"

/* Fills in the last part of the launch, and the ranks of programs that give none. */
shoal_status sh_place_ranks(sh_launch *launch);

/* Only adds up the programs' ranks. */
shoal_status sh_count_ranks(sh_launch *launch);

#endif
