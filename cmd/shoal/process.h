/* Starting processes, telling how they ended, and finding all that descend from them.
 *
 * A killed process cannot clean up, so the launcher is two. The front is the one that the user started: it only passes
 * signals on and waits. Its child, the supervisor, starts the ranks. Both adopt orphans, so whichever outlives the
 * other can find every descendant, also one that has left its process group or session. The ranks stay in the front's
 * process group, where the terminal treats them as it does any command. */
#ifndef SH_CMD_PROCESS_H
#define SH_CMD_PROCESS_H

#include "base/platform.h"
#include "boot/host_table.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

/* The launcher's own exit codes, as the shell and timeout(1) use them. */
enum {
    SH_EXIT_USAGE = 2,
    SH_EXIT_TIMED_OUT = 124,
    SH_EXIT_CANNOT_RUN = 126,
    SH_EXIT_NOT_FOUND = 127,
    SH_EXIT_SIGNAL = 128
};

/* For what the ranks of a failed job have left running, such as a filter, to finish. */
#define SH_LINGER_NS (500 * SH_MILLISECOND_NS)

typedef struct sh_front {
    pid_t process;
    int signals;            /* a signalfd: children's ends, the front's end, and what the front passes on */
    sigset_t original_mask; /* for the ranks */
} sh_front;

/* Calls `supervise` in the supervisor, and returns in the front with the exit code that it gave. */
int sh_front_run(int (*supervise)(const sh_front *front, const void *job), const void *job);

bool sh_front_is_gone(const sh_front *front);

/* SIGCHLD, and those that a launcher passes on. */
sigset_t sh_watched_signals(void);

/* Whether the terminal sent this signal, in which case the ranks have had it too. */
bool sh_signal_is_from_terminal(const struct signalfd_siginfo *signal);

/* Starts a child that shares this process's memory, and does not wait for it. That takes a fifth off a launch: fork
 * copies page tables and then pages, and vfork leaves the other cores idle until the child has executed.
 *
 * Parent and child share even errno and the allocator. So only one of them may do more than make system calls, and what
 * the other reads must stay as it is. Neither may count on the sharing: under a sanitizer or an emulator this forks.
 * `run` must not return. Its stack grows down from `stack_end`, which is aligned as malloc's blocks are. */
pid_t sh_process_start(int (*run)(void *), void *argument, void *stack_end);

/* For a new child, which then gets the signal when its parent ends. It only makes system calls. */
void sh_process_end_with(pid_t parent, int signal);

/* Kills and reaps every descendant of this process; or, given a NAME=VALUE, the orphans that were started with it. */
void sh_kill_descendants(const char *assignment);

/* Passes a signal on to the ranks that still run, and to the programs inside those that are scripts. */
void sh_signal_ranks(const pid_t *started, const sh_host_table *host_table, int signal);

typedef enum sh_process_activity { SH_RESTING, SH_FILTERING, SH_WORKING } sh_process_activity;

/* The processes that the ranks of a job have left running. The caller fills in the first two fields. */
typedef struct sh_leftovers {
    struct stat input;            /* the job's */
    uint64_t since_ns;            /* when the last rank ended */
    uint64_t awaited_ns;          /* when they last seemed worth waiting for */
    sh_process_activity activity; /* of the busiest, at the last look */
} sh_leftovers;

/* For a job that has succeeded, to be asked ten times a second. */
bool sh_leftovers_are_awaited(sh_leftovers *self, bool hold_output, bool have_slow_reader);

/* A state is as waitpid gives it. The caller frees all these words. */
int sh_exit_code_of(int state);
char *sh_describe_signal(int signal);
char *sh_describe_death(int rank, int state); /* of a rank that had joined */
char *sh_describe_timeout(uint64_t timeout_ns);

/* Puts this host's name before the words, which it takes over. */
char *sh_name_the_host(char *words);

#endif
