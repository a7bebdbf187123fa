/* Finding jobs through /proc. Any process may end while it is being looked at, which is no error. */
#include "jobs.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/platform.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char HOST_TABLE_LINK[] = "/memfd:shoal (deleted)";

static bool descends_from(pid_t process, pid_t ancestor) {
    while (process > 0 && process != ancestor) process = sh_status_of_process(process).parent;
    return process == ancestor;
}

static void add_job(sh_found_jobs *jobs, int descriptor) {
    struct stat file;
    sh_host_table *host_table;
    if (fstat(descriptor, &file) != 0) return;
    for (size_t at = 0; at < jobs->count; at++)
        if (jobs->items[at].file == file.st_ino) return;
    if (sh_host_table_map(descriptor, &host_table) != SHOAL_OK) return;
    jobs->items = sh_grow(jobs->items, &jobs->capacity, jobs->count + 1, sizeof(sh_found_job));
    jobs->items[jobs->count++] = (sh_found_job){host_table, file.st_ino};
}

static DIR *open_descriptors(pid_t process) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd", process);
    return opendir(path);
}

static void search_process(sh_found_jobs *jobs, pid_t process) {
    DIR *folder = open_descriptors(process);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        char target[sizeof HOST_TABLE_LINK + 1] = "";
        if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) < 0 ||
            strcmp(target, HOST_TABLE_LINK) != 0)
            continue;
        int descriptor = openat(dirfd(folder), entry->d_name, O_RDWR | O_CLOEXEC);
        if (descriptor < 0) continue;
        add_job(jobs, descriptor);
        close(descriptor);
    }
    if (folder) closedir(folder);
}

shoal_status sh_jobs_find(sh_found_jobs *jobs, pid_t process) {
    DIR *named = process ? open_descriptors(process) : NULL;
    if (process && !named) return sh_fail_system("cannot look into process %d, which must be one of yours", process);
    if (named) closedir(named);
    DIR *all = opendir("/proc");
    if (!all) return sh_fail_system("cannot list the processes");
    for (const struct dirent *entry; (entry = readdir(all));) {
        pid_t each = (pid_t)sh_integer_or(entry->d_name, 1, INT_MAX, 0);
        struct stat folder;
        if (each <= 0 || fstatat(dirfd(all), entry->d_name, &folder, 0) != 0) continue;
        if (process ? descends_from(each, process) : folder.st_uid == geteuid()) search_process(jobs, each);
    }
    closedir(all);
    return SHOAL_OK;
}

void sh_jobs_free(sh_found_jobs *jobs) {
    for (size_t at = 0; at < jobs->count; at++) sh_host_table_unmap(jobs->items[at].host_table);
    free(jobs->items);
}
