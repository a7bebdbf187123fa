/* The parts of loading a scenario that decide where its ranks run. */
#ifndef SH_SIM_REPLAY_PLACEMENT_H
#define SH_SIM_REPLAY_PLACEMENT_H

#include "sim/replay/scenario.h"

/* Gives the next ranks this host. */
void sh_add_hosts(sh_scenario *scenario, int point, size_t count);

shoal_status sh_read_hostfile(sh_scenario *scenario, const char *path);

/* It also reads the traces that the actors name. */
shoal_status sh_read_deployment(sh_scenario *scenario, const char *path);

/* A described cluster is filled core by core. A platform file's hosts go by name, one rank each, as under smpirun. */
void sh_use_all_hosts(sh_scenario *scenario, bool described);

/* Reads the recording's own platform.xml, or else describes hosts like those that it was made on. Sets `assumption`. */
shoal_status sh_assume_platform(sh_scenario *scenario);

/* A described cluster is filled core by core, unless that would leave its network unused. A rank keeps its own host
 * where the platform has all the recorded ones by name, or was assumed from them. Otherwise consecutive ranks go
 * together, and the hosts get shares in proportion to their cores. */
void sh_place_recorded_ranks(sh_scenario *scenario, const sh_inputs *inputs);

#endif
