/* Telling Shoal's threads from the program's, which alone can make calls.
 *
 * A thread of Shoal's blocks every signal but SIGSTKFLT, which Linux never raises. That keeps the program's handlers
 * off it, and is a mark that /proc shows. The mask is inherited, so it also marks the threads that a library starts. */
#ifndef SH_BASE_THREADS_H
#define SH_BASE_THREADS_H

#include "base/compiler.h"

#include <signal.h>

/* Threads that the caller starts between these two, itself or through a library, are Shoal's. Signals wait meanwhile.
 */
sigset_t sh_own_threads_begin(void);
void sh_own_threads_end(const sigset_t *before);

typedef enum sh_other_threads {
    SH_THREADS_NONE,
    SH_THREADS_DORMANT, /* asleep for seconds, which only a caller that keeps looking can tell */
    SH_THREADS_ASLEEP,
    SH_THREADS_BUSY /* or unknown */
} sh_other_threads;

/* The state of the program's threads, apart from the given ones, which must exist. */
sh_other_threads sh_threads_besides(const pid_t *threads, size_t count);

#endif
