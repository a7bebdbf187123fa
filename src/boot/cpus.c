/* Control groups are taken to be mounted where systemd and the container engines put them. A container may see its
 * own group as the root while its membership gives the host's path; walking up to the root covers that too. */
#include "boot/cpus.h"

#include "base/compiler.h"
#include "base/number.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool read_text(const char *path, char *text, size_t capacity) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    ssize_t length = read(file, text, capacity - 1);
    close(file);
    if (length > 0) text[length] = '\0';
    return length > 0;
}

/* Reads up to two numbers from a group's file. It leaves them alone where there is no file, or "max". */
static void read_numbers(const char *folder, const char *name, long *first, long *second) {
    char path[PATH_MAX + 32], text[64];
    const char *rest = text;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    if (read_text(path, text, sizeof text) && sh_scan_integer(&rest, 0, LONG_MAX, first) && second)
        sh_scan_integer(&rest, 0, LONG_MAX, second);
}

static size_t quota_of_group(const char *folder, bool unified) {
    long quota = 0, period = 0;
    read_numbers(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", &quota, &period);
    if (quota > 0 && !unified) read_numbers(folder, "cpu.cfs_period_us", &period, NULL);
    return quota > 0 && period > 0 ? sh_clamp((size_t)(quota / period), 1, INT_MAX) : INT_MAX;
}

static int quota_of_lineage(const char *root, const char *group, bool unified) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s%s", root, unified ? "" : "/cpu", strcmp(group, "/") == 0 ? "" : group);
    size_t least = INT_MAX, top = strlen(root) + (unified ? 0 : strlen("/cpu"));
    for (char *end = strchr(folder, '\0'); end && end >= folder + top; end = strrchr(folder, '/')) {
        *end = '\0';
        least = sh_min(least, quota_of_group(folder, unified));
    }
    return (int)least;
}

static bool lists_cpu(char *controllers) {
    while (controllers)
        if (strcmp(strsep(&controllers, ","), "cpu") == 0) return true;
    return false;
}

int sh_cpus_quota(const char *membership, const char *root) {
    char text[4096], *unified_group = NULL;
    if (!read_text(membership, text, sizeof text)) return INT_MAX;
    for (char *rest = text; rest;) {
        char *line = strsep(&rest, "\n"); /* NUMBER:CONTROLLERS:GROUP */
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (!line) continue;
        if (!*controllers) unified_group = line;
        if (lists_cpu(controllers)) return quota_of_lineage(root, line, false);
    }
    return unified_group ? quota_of_lineage(root, unified_group, true) : INT_MAX;
}

cpu_set_t sh_cpus_allowed(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) CPU_ZERO(&allowed);
    return allowed;
}

int sh_cpus_usable(const cpu_set_t *allowed) {
    size_t count = CPU_COUNT(allowed) ? (size_t)CPU_COUNT(allowed) : (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    return (int)sh_min(count, (size_t)sh_cpus_quota("/proc/self/cgroup", "/sys/fs/cgroup"));
}
