/* What this process is to Slurm. Its variables alone do not tell: a job or a step inherits them from whatever
 * submitted it, and Slurm overwrites only some. So they are checked against the task from which this process descends.
 */
#ifndef SH_BOOT_SLURM_H
#define SH_BOOT_SLURM_H

#include <stdbool.h>

typedef enum sh_slurm_role {
    SH_SLURM_NONE,
    SH_SLURM_OUTSIDE,       /* under salloc: it has an allocation, and does not run in it */
    SH_SLURM_BATCH,         /* in a batch script */
    SH_SLURM_SHELL,         /* a command in an interactive shell of srun --pty */
    SH_SLURM_TERMINAL_TASK, /* any other first task of srun --pty, which has the terminal */
    SH_SLURM_TASK
} sh_slurm_role;

sh_slurm_role sh_slurm_find_role(void);

/* Whether any process was started with this NAME=VALUE. */
bool sh_process_was_given(int process, const char *assignment);

/* Whether the variable has the value with which Slurm started the task, so that no launcher since has set it. */
bool sh_slurm_gave_variable(const char *name);

/* The same for a descriptor. */
bool sh_slurm_gave_descriptor(int descriptor);

/* The parts of a heterogeneous job; zero for any other. */
int sh_slurm_components(void);

#endif
