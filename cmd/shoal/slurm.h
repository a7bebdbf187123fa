/* What the environment says about a Slurm allocation that is this command's to use. A task that srun started beside
 * others has none: it keeps to its own node. */
#ifndef SH_CMD_SLURM_H
#define SH_CMD_SLURM_H

#include "boot/launcher.h"

#include <stdlib.h>

static inline bool sh_slurm_is_interactive(void) { return getenv("SLURM_PTY_PORT") != NULL; }

static inline bool sh_slurm_has_allocation(void) {
    return getenv("SLURM_JOB_ID") && (!getenv("SLURM_STEP_NUM_TASKS") || sh_slurm_is_interactive());
}

static inline int sh_slurm_nodes(void) { return sh_number_in_environment("SLURM_JOB_NUM_NODES"); }

/* The tasks that were asked for, or -1. */
static inline int sh_slurm_tasks(void) { return sh_number_in_environment("SLURM_NTASKS"); }

/* Whether the allocation is more than this host. After salloc, this host need not be part of it at all. */
static inline bool sh_slurm_reaches_elsewhere(void) {
    return sh_slurm_has_allocation() && (sh_slurm_nodes() > 1 || !getenv("SLURMD_NODENAME"));
}

#endif
