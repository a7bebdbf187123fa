/* A source as it would be with perfect balance. In each phase every rank's computing is stretched or shrunk to the mean
 * of all. A phase ends at a collective of all ranks or, where all make the same calls in the same order, at any call.
 */
#ifndef SH_SIM_REPLAY_BALANCE_H
#define SH_SIM_REPLAY_BALANCE_H

#include "sim/readers/source.h"

typedef struct sh_phases {
    double *amounts;
    size_t count, capacity;
} sh_phases;

typedef struct sh_balance {
    sh_task_source source, *inner;
    bool in_step; /* all make the same calls */
    sh_phases means;
    struct sh_rank_share *shares; /* by rank */
} sh_balance;

/* Reads all of `inner`, and rewinds it. Destroy the balance whatever this returns. */
shoal_status sh_balance_init(sh_balance *balance, sh_task_source *inner);
void sh_balance_destroy(sh_balance *balance);

#endif
