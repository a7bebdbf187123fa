/* Prints the CPUs on which it may run, a core to a line, with cores that share a cache next to each other. This is a
 * program of its own so that a launch with no choice of cores to make does not pay for loading hwloc. */
#include <hwloc.h>
#include <stdio.h>
#include <stdlib.h>

static int load(hwloc_topology_t *topology) {
    /* The plug-ins look for devices, and the x86 back-end visits every CPU; the kernel's files say all that we need. */
    setenv("HWLOC_PLUGINS_PATH", "", 0);

    if (hwloc_topology_init(topology) != 0) return -1;
    hwloc_topology_set_components(*topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_topology_set_icache_types_filter(*topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    return hwloc_topology_load(*topology);
}

static void print_cores(hwloc_topology_t topology, hwloc_const_cpuset_t allowed) {
    hwloc_obj_t last_core = NULL;
    for (hwloc_obj_t cpu = NULL; (cpu = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, cpu));) {
        if (!hwloc_bitmap_isset(allowed, cpu->os_index)) continue;
        hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, cpu);
        if (last_core) putchar(core == last_core ? ' ' : '\n');
        printf("%u", cpu->os_index);
        last_core = core ? core : cpu;
    }
    putchar('\n');
}

int main(void) {
    hwloc_topology_t topology;
    hwloc_cpuset_t allowed = hwloc_bitmap_alloc();
    int failed = !allowed || load(&topology) != 0 || hwloc_get_cpubind(topology, allowed, HWLOC_CPUBIND_THREAD) != 0;
    if (failed) {
        perror("shoal: cannot read the machine's topology");
    } else {
        print_cores(topology, allowed);
        hwloc_topology_destroy(topology);
    }
    hwloc_bitmap_free(allowed);
    return failed;
}
