/* Signal handlers, shared by the jobs of a process. Those for a crash call what is not safe in a handler: the process
 * is lost anyway, the crash was outside Shoal, and a timer ends it if it gets stuck. */
#include "imru/signals.h"

#include "base/memory.h"
#include "base/platform.h"

#include <sched.h>
#include <unistd.h>

enum { STACK_BYTES = 512 * 1024, CRASH_REPORT_SECONDS = 10 };
enum { ALIVE, ARMING, TIMED, UNTIMED };

static const int CRASHES[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}, STOPS[] = {SIGINT, SIGTERM, SIGHUP};

shoal_token sh_imru_signal_token;

static _Thread_local sh_imru_guard *this_guard;
static sh_imru_guard *_Atomic only_guard; /* if there is just one */
static _Atomic uint64_t stopped_ns;       /* when the first signal to stop came */

/* The first thread to crash writes both, the timer before the stage that says so; all accesses are seq_cst. */
static atomic_int stage_of_death;
static timer_t death_timer;

static struct {
    pthread_mutex_t lock;
    size_t guards, stopping_guards;
    bool watches_exit;
} shared = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void die_of(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

void sh_imru_guard_restart_timer(void) {
    if (stage_of_death == TIMED)
        timer_settime(death_timer, 0, &(struct itimerspec){.it_value.tv_sec = CRASH_REPORT_SECONDS}, NULL);
}

/* The threads of a parallel loop tend to crash together, so none goes on until the timer is settled. */
static void start_dying(void) {
    if (atomic_compare_exchange_strong(&stage_of_death, &(int){ALIVE}, ARMING)) {
        struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
        stage_of_death = timer_create(CLOCK_MONOTONIC, &event, &death_timer) == 0 ? TIMED : UNTIMED;
        sh_imru_guard_restart_timer();
    }
    while (stage_of_death == ARMING) sched_yield();
}

static bool is_in_function(const sh_imru_guard *guard) {
    return guard && guard->function && guard->process == getpid();
}

static void report_crash(int number) {
    if (!is_in_function(this_guard)) return;
    start_dying();
    this_guard->report_crash(this_guard, atomic_exchange(&this_guard->function, NULL), number);
}

/* A thread that the function started, as OpenMP does, hands its crash to the job's thread. */
static void hand_over(int number) {
    sh_imru_guard *guard = only_guard;
    if (!is_in_function(guard) && stage_of_death == ALIVE) return;
    start_dying();
    if (is_in_function(guard)) pthread_kill(guard->thread, number);
    while (stage_of_death == TIMED) pause();
}

static void on_crash(int number, siginfo_t *info, void *machine) {
    (void)machine;
    bool is_own = info->si_code > 0 || info->si_pid == getpid();
    if (is_own) (this_guard ? report_crash : hand_over)(number);
    die_of(number);
}

static void on_exit_call(void) { report_crash(0); }

/* A terminal and a launcher may both pass on one Ctrl-C, so only a later one insists. */
static void on_stop(int number, siginfo_t *info, void *machine) {
    (void)info, (void)machine;
    uint64_t now_ns = sh_now_ns(), first_ns = 0;
    shoal_cancel(&sh_imru_signal_token);
    if (!atomic_compare_exchange_strong(&stopped_ns, &first_ns, now_ns) && now_ns > first_ns + SH_SECOND_NS)
        die_of(number);
}

typedef void imru_handler(int, siginfo_t *, void *);

/* Null stands for the default action. */
static void replace(const int *numbers, size_t count, imru_handler *old, imru_handler *new, int flags) {
    for (size_t at = 0; at < count; at++) {
        struct sigaction action;
        if (sigaction(numbers[at], NULL, &action) != 0 || action.sa_sigaction != old) continue;
        sigaction(numbers[at], &(struct sigaction){.sa_sigaction = new, .sa_flags = new ? SA_SIGINFO | flags : 0},
                  NULL);
    }
}

void sh_imru_guard_begin(sh_imru_guard *guard) {
    guard->thread = pthread_self();
    guard->process = getpid();
    guard->stack = (stack_t){.ss_sp = sh_allocate(STACK_BYTES), .ss_size = STACK_BYTES};
    sigaltstack(&guard->stack, &guard->former_stack);
    this_guard = guard;
    pthread_mutex_lock(&shared.lock);
    only_guard = shared.guards++ == 0 ? guard : NULL;
    replace(CRASHES, SH_COUNT_OF(CRASHES), NULL, on_crash, SA_ONSTACK);
    if (guard->stops && shared.stopping_guards++ == 0) {
        shoal_reset_token(&sh_imru_signal_token);
        stopped_ns = 0;
        replace(STOPS, SH_COUNT_OF(STOPS), NULL, on_stop, SA_RESTART);
    }
    if (!shared.watches_exit) shared.watches_exit = atexit(on_exit_call) == 0;
    pthread_mutex_unlock(&shared.lock);
}

void sh_imru_guard_end(sh_imru_guard *guard) {
    pthread_mutex_lock(&shared.lock);
    only_guard = NULL;
    if (--shared.guards == 0) replace(CRASHES, SH_COUNT_OF(CRASHES), on_crash, NULL, 0);
    if (guard->stops && --shared.stopping_guards == 0) replace(STOPS, SH_COUNT_OF(STOPS), on_stop, NULL, 0);
    pthread_mutex_unlock(&shared.lock);
    this_guard = NULL;
    sigaltstack(&guard->former_stack, NULL);
    free(guard->stack.ss_sp);
}
