/* How a face joins and parts, in a job that may survive deaths. */
#ifndef SH_FAULT_RECOVERY_H
#define SH_FAULT_RECOVERY_H

#include "core/rank.h"

/* As sh_process_join. The job survives where `insists` or SHOAL_SURVIVE says so, which all its ranks must do alike. */
shoal_status sh_recovery_join(bool insists, sh_rank **rank);

/* A barrier of the living members, for a group that is used for nothing else. */
shoal_status sh_recovery_meet(sh_group *group, const sh_caller *caller);

/* The signal that killed a dead rank of the job, as far as Shoal's launcher has seen; else zero. */
int sh_recovery_signal_of(const sh_rank *rank, int peer);

/* The list of what the rank keeps of each group's agreements. */
sh_link *sh_recovery_councils(sh_rank *rank);

#endif
