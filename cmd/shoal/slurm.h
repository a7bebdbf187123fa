/* The Slurm allocation that is this command's to use. A task that srun started beside others has none: it keeps to its
 * own node. */
#ifndef SH_CMD_SLURM_H
#define SH_CMD_SLURM_H

#include "launch.h"

bool sh_slurm_has_allocation(void);

/* Whether it is more than the node on which this runs. After salloc, this runs on none of it. */
bool sh_slurm_reaches_elsewhere(void);

/* The tasks for which it has room, if each takes `cpus_per_rank`. */
int sh_slurm_slots(int cpus_per_rank);

/* Whether the job asked for a number of tasks. */
bool sh_slurm_has_task_count(void);

/* Lists its nodes, each with such slots. */
shoal_status sh_slurm_list_nodes(sh_host_list *list, sh_hosts *hosts, int cpus_per_rank);

/* Of a part of a heterogeneous job, or of any other job as a whole; zero where it was not given. */
int sh_slurm_cpus_per_task(int component);

/* Removes the variables that srun would take for options, but that describe another job or step. */
void sh_slurm_forget_inherited(const sh_launch *launch);

#endif
