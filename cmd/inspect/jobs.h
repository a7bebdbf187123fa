/* The jobs that run on this host. A job is found through the descriptors of its processes, which the kernel shows only
 * to their owner. */
#ifndef SH_INSPECT_JOBS_H
#define SH_INSPECT_JOBS_H

#include "boot/host_table.h"

typedef struct sh_found_job {
    sh_host_table *host_table;
    ino_t file;
} sh_found_job;

typedef struct sh_found_jobs {
    sh_found_job *items;
    size_t count, capacity;
} sh_found_jobs;

/* Adds the caller's jobs that `process`, or any descendant of it, belongs to; with zero, all of them. */
shoal_status sh_jobs_find(sh_found_jobs *jobs, pid_t process);
void sh_jobs_free(sh_found_jobs *jobs);

#endif
