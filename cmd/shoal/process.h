/* Starts a child that shares this process's memory, and does not wait for it. That takes a fifth off a launch: fork
 * copies page tables and then pages, and vfork leaves the other cores idle until the child has executed.
 *
 * Parent and child share even errno and the allocator. So only one of them may do more than make system calls, and what
 * the other reads must stay as it is. Neither may count on the sharing: under a sanitizer or an emulator this forks. */
#ifndef SH_CMD_PROCESS_H
#define SH_CMD_PROCESS_H

#include "base/platform.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

/* `run` must not return. Its stack grows down from `stack_end`, which is aligned as malloc's blocks are. */
static inline pid_t sh_process_start(int (*run)(void *), void *argument, void *stack_end) {
    if (!SH_SANITIZED) {
        pid_t child = clone(run, stack_end, CLONE_VM | SIGCHLD, argument);
        if (child >= 0 || errno != EINVAL) return child;
    }
    pid_t child = fork();
    if (child == 0) run(argument);
    return child;
}

#endif
