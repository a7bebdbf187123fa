/* What a running job does about signals and exit. It takes only signals that have their default action, and gives them
 * back when the process's last job ends. */
#ifndef SH_IMRU_SIGNALS_H
#define SH_IMRU_SIGNALS_H

#include <shoal.h>

#include <pthread.h>
#include <signal.h>

typedef struct sh_imru_guard {
    /* The name of the program's function that is running, or null. Only the job's thread writes it, relaxed. */
    const char *_Atomic function;

    /* Called on the job's thread, from the handler, when that function crashes or (with signal zero) calls exit. The
     * process then dies as it would have, with the stack of the crash for a debugger to see. */
    void (*report_crash)(struct sh_imru_guard *guard, const char *function, int signal);

    bool stops; /* SIGINT, SIGTERM and SIGHUP cancel sh_imru_signal_token */
    pthread_t thread;
    pid_t process;
    stack_t stack, former_stack;
} sh_imru_guard;

extern shoal_token sh_imru_signal_token;

/* The caller has set `report_crash` and `stops`. */
void sh_imru_guard_begin(sh_imru_guard *guard);
void sh_imru_guard_end(sh_imru_guard *guard);

/* A crash may leave a lock taken, so its report is cut short unless it calls this every few seconds. */
void sh_imru_guard_restart_timer(void);

#endif
