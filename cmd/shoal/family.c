#include "family.h"

#include "launch.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static bool has_child(idtype_t kind, pid_t process) {
    siginfo_t state;
    return waitid(kind, (id_t)process, &state, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/* A child's number cannot pass to another process before it is reaped, so this never kills a stranger. */
static int kill_children(void) {
    int killed = 0;
    DIR *processes = opendir("/proc");
    if (!processes) return 0;
    for (struct dirent *entry; (entry = readdir(processes));) {
        pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        if (process > 0 && has_child(P_PID, process) && kill(process, SIGKILL) == 0) killed++;
    }
    closedir(processes);
    return killed;
}

void sh_family_sweep(void) {
    /* Each round makes orphans of the next generation, and so children of ours. */
    for (int killed; has_child(P_ALL, 0) && (killed = kill_children()) > 0;)
        while (killed-- > 0) wait(NULL);
}

static _Noreturn void be_the_front(pid_t supervisor, const sigset_t *watched) {
    int state = 0;
    for (siginfo_t signal;;) {
        if (sigwaitinfo(watched, &signal) < 0) continue;
        if (signal.si_signo != SIGCHLD)
            sigqueue(supervisor, signal.si_signo, (union sigval){.sival_int = signal.si_code});
        else if (waitpid(supervisor, &state, WNOHANG) == supervisor)
            break;
    }
    if (WIFEXITED(state)) _exit(WEXITSTATUS(state));
    sh_family_sweep();
    sh_say("the launcher was killed by signal %d (%s)", WTERMSIG(state), strsignal(WTERMSIG(state)));
    _exit(SH_EXIT_SIGNAL + WTERMSIG(state));
}

static sigset_t watched_signals(void) {
    static const int ALWAYS[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigset_t watched;
    sigemptyset(&watched);
    for (size_t i = 0; i < SH_COUNT_OF(ALWAYS); i++) sigaddset(&watched, ALWAYS[i]);
    struct sigaction hangup;
    sigaction(SIGHUP, NULL, &hangup);
    if (hangup.sa_handler != SIG_IGN) sigaddset(&watched, SIGHUP); /* else under nohup */
    return watched;
}

/* Were one of the standard descriptors closed, a pipe or the roster would take its number. */
static void open_standard_descriptors(void) {
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", O_RDWR);
}

shoal_status sh_family_found(sh_family *family) {
    sigset_t watched = watched_signals(), blocked = watched;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGTTOU);
    sigprocmask(SIG_BLOCK, &blocked, &family->original_mask);
    signal(SIGCHLD, SIG_DFL); /* ignored, it would hide how children end */
    signal(SIGINT, SIG_DFL);  /* a script's background commands inherit it ignored */
    open_standard_descriptors();
    family->front = getpid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t supervisor = fork();
    if (supervisor < 0) return sh_fail_system("cannot start the job");
    if (supervisor > 0) be_the_front(supervisor, &watched);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SIGCHLD);
    family->signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
    return family->signals < 0 ? sh_fail_system("cannot watch for signals") : SHOAL_OK;
}

void sh_family_step_aside(void) { setpgid(0, 0); }

bool sh_family_front_is_gone(const sh_family *family) { return getppid() != family->front; }

bool sh_family_all_received(const struct signalfd_siginfo *signal) {
    return (signal->ssi_code == SI_QUEUE ? signal->ssi_int : signal->ssi_code) == SI_KERNEL;
}
