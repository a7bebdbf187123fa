#include "process.h"

#include "base/memory.h"
#include "base/number.h"
#include "boot/slurm.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACK_BYTES = 512 * SH_KIB };

typedef struct supervision {
    sh_front front;
    int (*supervise)(const sh_front *front, const void *job);
    const void *job;
} supervision;

typedef struct process_entry {
    pid_t process, parent;
    bool catches; /* the signal in question */
} process_entry;

typedef struct process_table {
    process_entry *entries;
    size_t count, capacity;
    int signal;
} process_table;

pid_t sh_process_start(int (*run)(void *), void *argument, void *stack_end) {
    if (!SH_SANITIZED) {
        pid_t child = clone(run, stack_end, CLONE_VM | SIGCHLD, argument);
        if (child >= 0 || errno != EINVAL) return child;
    }
    pid_t child = fork();
    if (child == 0) run(argument);
    return child;
}

void sh_process_end_with(pid_t parent, int signal) {
    prctl(PR_SET_PDEATHSIG, signal);
    if (getppid() != parent) _exit(EXIT_FAILURE);
}

/* It does not allocate. */
static void visit_processes(void (*visit)(void *context, pid_t process), void *context) {
    int processes = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    _Alignas(struct dirent64) char entries[8 * SH_KIB];
    for (ssize_t length; (length = getdents64(processes, entries, sizeof entries)) > 0;) {
        for (ssize_t at = 0; at < length; at += ((struct dirent64 *)&entries[at])->d_reclen) {
            pid_t process = (pid_t)sh_integer_or(((struct dirent64 *)&entries[at])->d_name, 1, INT_MAX, 0);
            if (process) visit(context, process);
        }
    }
    close(processes);
}

static bool has_child(idtype_t kind, pid_t process) {
    siginfo_t state;
    return waitid(kind, (id_t)process, &state, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/* A child's number cannot pass to another process before it is reaped, so this never kills a stranger. */
static void kill_if_child(void *killed, pid_t process) {
    if (has_child(P_PID, process) && kill(process, SIGKILL) == 0) ++*(int *)killed;
}

/* Each round makes orphans of the next generation, and so children of ours. */
void sh_kill_descendants(void) {
    while (has_child(P_ALL, 0)) {
        int killed = 0;
        visit_processes(kill_if_child, &killed);
        if (killed == 0) return;
        while (killed-- > 0) wait(NULL);
    }
}

typedef struct orphan_search {
    const char *assignment;
    bool has_killed;
} orphan_search;

static void kill_if_marked(void *context, pid_t process) {
    orphan_search *search = context;
    if (has_child(P_PID, process) && sh_process_was_given(process, search->assignment) && kill(process, SIGKILL) == 0)
        search->has_killed |= waitpid(process, NULL, 0) == process;
}

void sh_kill_orphans_with(const char *assignment) {
    for (orphan_search search = {assignment, true}; search.has_killed && has_child(P_ALL, 0);) {
        search.has_killed = false;
        visit_processes(kill_if_marked, &search);
    }
}

static void add_process(void *context, pid_t process) {
    enum { PARENT_FIELD = 4, CAUGHT_SIGNALS_FIELD = 34 }; /* proc(5) counts from one, and the name is the second */
    process_table *table = context;
    char text[1024];
    snprintf(text, sizeof text, "/proc/%d/stat", process);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0) return;
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    uint64_t parent = 0, caught = 0;
    const char *rest = strrchr(text, ')');
    for (int field = 3; field <= CAUGHT_SIGNALS_FIELD && rest && (rest = strchr(rest, ' ')) && *++rest; field++)
        if (field == PARENT_FIELD || field == CAUGHT_SIGNALS_FIELD)
            sh_scan_unsigned(&rest, 0, UINT64_MAX, field == PARENT_FIELD ? &parent : &caught);
    table->entries = sh_grow(table->entries, &table->capacity, table->count + 1, sizeof(process_entry));
    table->entries[table->count++] = (process_entry){process, (pid_t)parent, caught >> (table->signal - 1) & 1};
}

/* A helper that has no handler, such as a filter, would only die of a signal that is meant for the program. What a
 * rank's program has started is its own affair, except that all of a job is suspended. Says whether any got it. */
static bool signal_children(const process_table *table, pid_t parent, pid_t joined) {
    bool is_job_control = table->signal == SIGTSTP || table->signal == SIGCONT, was_sent = false;
    if (parent == joined && !is_job_control) return false;
    for (const process_entry *entry = table->entries; entry < table->entries + table->count; entry++) {
        if (entry->parent != parent) continue;
        was_sent |= signal_children(table, entry->process, joined);
        if (entry->catches || entry->process == joined || is_job_control)
            was_sent |= kill(entry->process, table->signal) == 0;
    }
    return was_sent;
}

static bool catches(const process_table *table, pid_t process) {
    for (size_t i = 0; i < table->count; i++)
        if (table->entries[i].process == process) return table->entries[i].catches;
    return false;
}

/* A script is spared SIGUSR1 and SIGUSR2, which would end it, where a program inside it takes them. */
void sh_signal_ranks(const sh_rank_processes *ranks, int count, int signal) {
    process_table table = {.signal = signal};
    visit_processes(add_process, &table);
    for (const sh_rank_processes *rank = ranks; rank < ranks + count; rank++) {
        if (!rank->started) continue;
        bool is_taken = signal_children(&table, rank->started, rank->joined);
        if (!is_taken || (signal != SIGUSR1 && signal != SIGUSR2) || catches(&table, rank->started))
            kill(rank->started, signal);
    }
    free(table.entries);
}

/* Slurm kills them when the step or the job ends, so there they get longer. */
uint64_t sh_leftover_patience_ns(bool hold_output) {
    return getenv("SLURM_JOB_ID") ? 30 * SH_SECOND_NS : hold_output ? 5 * SH_SECOND_NS : SH_LINGER_NS;
}

/* By SIGTSTP itself, which is what a shell expects of Ctrl-Z. */
static void stop_until_continued(void) {
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    kill(getpid(), SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
}

/* Shares the supervisor's memory, so until that has ended it only makes system calls, and ones that do not fail. */
static int wait_as_the_front(pid_t supervisor, int signals) {
    int state = 0;
    for (struct signalfd_siginfo signal; read(signals, &signal, sizeof signal) > 0;) {
        if (signal.ssi_signo != SIGCHLD)
            sigqueue(supervisor, (int)signal.ssi_signo, (union sigval){.sival_int = signal.ssi_code});
        else if (waitpid(supervisor, &state, WNOHANG) == supervisor)
            break;
        if (signal.ssi_signo == SIGTSTP) stop_until_continued();
    }
    return state;
}

static int become_supervisor(void *argument) {
    const supervision *self = argument;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SIGCHLD);
    int exit_code = self->supervise(&self->front, self->job);
    if (SH_SANITIZED) exit(exit_code); /* which looks for leaks */
    _exit(exit_code);
}

static sigset_t watched_signals(void) {
    static const int ALWAYS[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT};
    sigset_t watched;
    sigemptyset(&watched);
    for (size_t i = 0; i < SH_COUNT_OF(ALWAYS); i++) sigaddset(&watched, ALWAYS[i]);
    struct sigaction hangup;
    sigaction(SIGHUP, NULL, &hangup);
    if (hangup.sa_handler != SIG_IGN) sigaddset(&watched, SIGHUP); /* else under nohup */
    return watched;
}

static int take_over_signals(sigset_t *original_mask) {
    sigset_t watched = watched_signals(), blocked = watched;
    sigaddset(&blocked, SIGPIPE); /* these three would come of writing the ranks' output */
    sigaddset(&blocked, SIGXFSZ);
    sigaddset(&blocked, SIGTTOU);
    sigprocmask(SIG_BLOCK, &blocked, original_mask);
    signal(SIGCHLD, SIG_DFL);                   /* ignored, it would hide how children end */
    signal(SIGINT, SIG_DFL);                    /* a script's background commands inherit it ignored */
    return signalfd(-1, &watched, SFD_CLOEXEC); /* from which each process reads its own signals */
}

/* A killed supervisor may have been inside the allocator, so neither this nor the killing uses it. */
static _Noreturn void clean_up_after_supervisor(int signal) {
    sh_kill_descendants();
    sh_say("the launcher was killed by signal %d", signal);
    _exit(SH_EXIT_SIGNAL + signal);
}

int sh_front_run(int (*supervise)(const sh_front *, const void *), const void *job) {
    static _Alignas(max_align_t) char stack[STACK_BYTES];
    supervision self = {.front.process = getpid(), .supervise = supervise, .job = job};
    sh_fill_standard_descriptors();
    self.front.signals = take_over_signals(&self.front.original_mask);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t supervisor = self.front.signals < 0 ? -1 : sh_process_start(become_supervisor, &self, stack + sizeof stack);
    if (supervisor < 0) {
        sh_set_system_error("cannot start the job");
        sh_say("%s", sh_error_text());
        return EXIT_FAILURE;
    }
    int state = wait_as_the_front(supervisor, self.front.signals);
    if (WIFSIGNALED(state)) clean_up_after_supervisor(WTERMSIG(state));
    return WEXITSTATUS(state);
}

bool sh_front_is_gone(const sh_front *front) { return getppid() != front->process; }

bool sh_signal_is_from_terminal(const struct signalfd_siginfo *signal) {
    if (signal->ssi_signo == SIGHUP) return false; /* a hang-up reaches only the leader of the session */
    return (signal->ssi_code == SI_QUEUE ? signal->ssi_int : signal->ssi_code) == SI_KERNEL;
}

int sh_exit_code_of(int state) { return WIFSIGNALED(state) ? SH_EXIT_SIGNAL + WTERMSIG(state) : WEXITSTATUS(state); }

char *sh_describe_signal(int signal) {
    const char *name = sigabbrev_np(signal);
    return name ? sh_format("SIG%s (signal %d, %s)", name, signal, strsignal(signal)) : sh_format("signal %d", signal);
}

char *sh_describe_death(int rank, int state) {
    if (WIFEXITED(state))
        return sh_format("rank %d exited with status %d without finalizing", rank, WEXITSTATUS(state));
    char *signal = sh_describe_signal(WTERMSIG(state)), *words = sh_format("rank %d was killed by %s", rank, signal);
    free(signal);
    return words;
}

char *sh_describe_timeout(uint64_t timeout_ns) {
    return sh_format("the job was ended by its --timeout of %g s", (double)timeout_ns / (double)SH_SECOND_NS);
}

char *sh_name_the_host(char *words) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    char *named = sh_format("on %s, %s", host, words);
    free(words);
    return named;
}
