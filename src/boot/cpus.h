/* How much processor time this process may use. */
#ifndef SH_BOOT_CPUS_H
#define SH_BOOT_CPUS_H

#include <sched.h>

/* The CPUs on which this process may run; none on a machine with more than CPU_SETSIZE. */
cpu_set_t sh_cpus_allowed(void);

/* How many of `allowed` can be kept busy within the quota of this process's control group: at least one. */
int sh_cpus_usable(const cpu_set_t *allowed);

/* The whole CPUs, at least one, that the tightest quota on a control group or its ancestors allows; else INT_MAX.
 * `membership` is a file like /proc/self/cgroup, and `root` a folder like /sys/fs/cgroup, of either version. */
int sh_cpus_quota(const char *membership, const char *root);

#endif
