/* This host's CPUs, and the cores, caches and sockets that they belong to. */
#ifndef SH_CMD_TOPOLOGY_H
#define SH_CMD_TOPOLOGY_H

#include "base/status.h"

#include <sched.h>

typedef enum sh_level {
    SH_LEVEL_NONE,
    SH_LEVEL_THREAD,
    SH_LEVEL_CORE,
    SH_LEVEL_L1,
    SH_LEVEL_L2,
    SH_LEVEL_L3,
    SH_LEVEL_NUMA,
    SH_LEVEL_PACKAGE,
    SH_LEVEL_HOST,
    SH_LEVEL_COUNT
} sh_level;

/* A hardware thread. Objects have hwloc's logical numbers. */
typedef struct sh_hardware_thread {
    int cpu, speed;
    int objects[SH_LEVEL_COUNT];
    int core_in_package, thread_in_core;
} sh_hardware_thread;

/* The faster kinds come first, and within a kind neighbours are next to each other. Release `threads` with free. */
typedef struct sh_topology {
    sh_hardware_thread *threads;
    int count;
} sh_topology;

/* Those of the `allowed` CPUs that hwloc knows of. */
sh_topology sh_topology_read(const cpu_set_t *allowed);

/* The same without asking: each CPU is a core. */
sh_topology sh_topology_assume(const cpu_set_t *allowed);

/* Fills in the first thread of each object of a level, unless `firsts` is null, and returns how many there are. */
int sh_topology_list(const sh_topology *topology, sh_level level, const sh_hardware_thread **firsts);

/* Adds the CPUs of the object to which `member` belongs. */
void sh_topology_add_object(const sh_topology *topology, sh_level level, const sh_hardware_thread *member,
                            cpu_set_t *cpus);

/* The CPUs that a rankfile's slot names: "CORES" or "PACKAGES:CORES", or several with ";" between. `level` says
 * whether they are cores or hardware threads. It fails unless the topology has them all. */
shoal_status sh_topology_select(const sh_topology *topology, sh_level level, const char *slot, cpu_set_t *cpus);

/* Checks only the form of such a slot. */
shoal_status sh_check_cpu_list(const char *slot);

/* Such as "0,2-5". The caller frees it. */
char *sh_format_cpu_list(const cpu_set_t *numbers);

#endif
