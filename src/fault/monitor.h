/* The failure detector's thread, with which a rank watches the processes of its host, whoever launched them.
 *
 * Each rank holds a lock on one byte of the host table's file, which the kernel drops when its process ends, and
 * through which others learn its number in their own namespace. A rank watches the next few living ranks with pidfds,
 * so the host holds O(ranks) of them. Whoever sees a death records it and wakes all. */
#ifndef SH_FAULT_MONITOR_H
#define SH_FAULT_MONITOR_H

#include "core/rank.h"

typedef struct sh_monitor sh_monitor;

/* Under another launcher than Shoal's it waits until every rank has called it. Close it whether or not it succeeds. */
shoal_status sh_monitor_open(sh_rank *rank, sh_monitor **opened);

/* Tells the host that this rank has left. */
void sh_monitor_close(sh_monitor *monitor);

#endif
