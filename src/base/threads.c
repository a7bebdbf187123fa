/* Marks Shoal's threads, and looks at the others through /proc/self/task. */
#include "base/threads.h"

#include "base/number.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

sigset_t sh_own_threads_begin(void) {
    sigset_t mark, before;
    sigfillset(&mark);
    sigdelset(&mark, SIGSTKFLT);
    pthread_sigmask(SIG_SETMASK, &mark, &before);
    return before;
}

void sh_own_threads_end(const sigset_t *before) { pthread_sigmask(SIG_SETMASK, before, NULL); }

static uint64_t bit_of(int signal) { return (uint64_t)1 << (signal - 1); }

/* The kernel, the C library and sanitizers each keep some signals open, so only these are compared. */
static bool is_marked(uint64_t blocked) {
    uint64_t sample = bit_of(SIGTERM) | bit_of(SIGCHLD) | bit_of(SIGURG) | bit_of(SIGPWR) | bit_of(SIGRTMIN + 9);
    return (blocked & (sample | bit_of(SIGSTKFLT))) == sample;
}

/* SH_THREADS_NONE for a thread of Shoal's, and for a main thread that has exited. */
static sh_other_threads state_of(pid_t thread) {
    char text[256], state = 'R';
    uint64_t blocked = 0;
    snprintf(text, sizeof text, "/proc/self/task/%d/status", thread);
    FILE *file = fopen(text, "re");
    while (file && fgets(text, sizeof text, file) && sscanf(text, "SigBlk: %" SCNx64, &blocked) != 1)
        sscanf(text, "State: %c", &state);
    if (file) fclose(file);
    return is_marked(blocked) || state == 'Z' ? SH_THREADS_NONE : state == 'S' ? SH_THREADS_ASLEEP : SH_THREADS_BUSY;
}

static bool is_among(pid_t thread, const pid_t *threads, size_t count) {
    while (count > 0 && threads[count - 1] != thread) count--;
    return count > 0;
}

/* A listing can miss a thread while others start and exit. The folder's link count cannot, so the two must agree. */
sh_other_threads sh_threads_besides(const pid_t *threads, size_t count) {
    DIR *tasks = opendir("/proc/self/task");
    if (!tasks) return SH_THREADS_BUSY;
    sh_other_threads busiest = SH_THREADS_NONE;
    nlink_t listed = 0;
    for (const struct dirent *entry; busiest != SH_THREADS_BUSY && (entry = readdir(tasks)); listed++) {
        pid_t thread = (pid_t)sh_integer_or(entry->d_name, 1, INT32_MAX, 0);
        sh_other_threads state = !thread || is_among(thread, threads, count) ? SH_THREADS_NONE : state_of(thread);
        if (state > busiest) busiest = state;
    }
    struct stat folder;
    if (fstat(dirfd(tasks), &folder) != 0 || folder.st_nlink != listed) busiest = SH_THREADS_BUSY;
    closedir(tasks);
    return busiest;
}
