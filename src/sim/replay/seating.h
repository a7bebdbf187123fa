/* Where a recording is replayed when the user has not said: on which platform, and each rank on which of its hosts. */
#ifndef SH_SIM_REPLAY_SEATING_H
#define SH_SIM_REPLAY_SEATING_H

#include "sim/replay/scenario.h"

/* Reads the recording's own platform.xml, or else describes hosts like those that it was made on. Sets `assumption`. */
shoal_status sh_assume_platform(sh_scenario *scenario);

/* Gives every rank a host: its own, where the platform has all the recorded ones by name or was assumed from them;
 * otherwise consecutive ranks go together, and the hosts get shares in proportion to their cores. */
void sh_seat_recorded_ranks(sh_scenario *scenario, bool assumed);

#endif
