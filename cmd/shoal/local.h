/* The local processes: starts the ranks of a job that runs on this host alone. */
#ifndef SH_CMD_LOCAL_H
#define SH_CMD_LOCAL_H

#include "binding.h"
#include "output.h"
#include "process.h"

#include "boot/host_table.h"

#include <sys/resource.h>

typedef struct sh_rank_start sh_rank_start;

/* All that the supervisor holds of the ranks. */
typedef struct sh_local {
    const sh_launch *launch;
    const sh_front *front;
    sh_binding binding;
    sh_output *output;
    sh_host_table *host_table;
    int host_table_descriptor;
    /* The ranks find the far end as PMI_FD. Shoal never writes to it, but MPICH and its kin do, and would otherwise
     * run as so many jobs of one rank. */
    int pmi_socket[2];
    pid_t *processes; /* by rank; zero before it starts and once it is reaped */
    int running;
    /* What the ranks start from. */
    struct sh_executable *executables; /* by program */
    sh_rank_start **starts;            /* by rank */
    pid_t supervisor;
    int no_input;
    struct rlimit descriptor_limit; /* as the user set it */
} sh_local;

/* A program that cannot be executed may show only later, as a rank that exits with a `start_error` in its entry. A
 * failure comes with its exit code; some ranks may then be running. */
shoal_status sh_local_start(sh_local *local, const sh_launch *launch, const sh_front *front, int *exit_code);

/* Gives up the CPUs and the shared memory of a job that has started and ended. */
void sh_local_release(sh_local *local);

#endif
