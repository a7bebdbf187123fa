/* Starts the ranks of a job on this host. */
#ifndef SH_CMD_CREW_H
#define SH_CMD_CREW_H

#include "family.h"
#include "output.h"
#include "placement.h"

#include "boot/roster.h"

/* All that the supervisor holds of the ranks. */
typedef struct sh_crew {
    const sh_launch *launch;
    sh_family family;
    sh_placement placement;
    sh_output *output;
    sh_roster *roster;
    int roster_descriptor;
    /* The ranks find the far end as PMI_FD. Shoal never writes to it, but MPICH and its kin do, and would otherwise
     * run as so many jobs of one rank. */
    int tripwire[2];
    pid_t *processes; /* by rank; zero before it starts and once it is reaped */
    int running;
} sh_crew;

/* Needs `launch` and `family`, and fills in the rest. A program that cannot be executed shows as a rank that exits
 * with a `start_error` in its seat. After a failure some ranks may be running, and the crew must still be freed. */
shoal_status sh_crew_start(sh_crew *crew);
void sh_crew_free(sh_crew *crew);

#endif
