/* The rank reports through a pipe that it has joined and that it has left, and leaves the launcher's connection open.
 * Before it has joined, the others may be waiting for it in a fence, so its end is passed on and ends the job. After
 * that the keepers meet once their ranks are gone, and the first fails the job if none has survived. */
#include "keeper.h"

#include "supervise.h"

#include "boot/launcher.h"
#include "boot/roster.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define OUTCOME_NAME "shoal.survived"

/* The engine sends these to the process group, and so to the rank too. */
static void ignore_signals(void) {
    static const int SIGNALS[] = {SIGINT, SIGTERM, SIGUSR1, SIGUSR2};
    for (size_t at = 0; at < SH_COUNT_OF(SIGNALS); at++) signal(SIGNALS[at], SIG_IGN);
}

static int run_to_its_end(const sh_executable *executable) {
    pid_t keeper = getpid(), child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != keeper) _exit(EXIT_FAILURE);
        errno = sh_executable_run(executable, executable->environment);
    }
    if (child <= 0) {
        int exit_code = sh_fail_to_run(executable->path, errno);
        sh_say("%s", sh_error_text());
        _exit(exit_code);
    }
    ignore_signals();
    int state = 0;
    while (waitpid(child, &state, 0) < 0 && errno == EINTR) continue;
    return state;
}

static void announce_death(int rank, int state) {
    char *verdict = sh_name_the_host(sh_describe_death(rank, state));
    sh_say("%s", verdict);
    free(verdict);
}

static shoal_status meet_keepers(sh_launcher *launcher, bool survived) {
    SH_TRY(launcher->calls->put(launcher, OUTCOME_NAME, &survived, sizeof survived));
    SH_TRY(launcher->calls->fence(launcher));
    for (int rank = 1; launcher->rank == 0 && rank < launcher->size && !survived; rank++)
        SH_TRY(launcher->calls->get(launcher, rank, OUTCOME_NAME, &survived, &(size_t){sizeof survived}));
    launcher->calls->finalize(launcher);
    return launcher->rank > 0 || survived ? SHOAL_OK : sh_fail(SHOAL_PEER_FAILED, "no rank has survived");
}

int sh_keep(const sh_executable *executable, const int reports[2]) {
    int state = run_to_its_end(executable);
    int exit_code = WIFSIGNALED(state) ? SH_EXIT_SIGNAL + WTERMSIG(state) : WEXITSTATUS(state);
    char standings[4];
    ssize_t count = read(reports[0], standings, sizeof standings);
    if (count <= 0 || standings[count - 1] == SH_ABORTED) return exit_code;
    bool survived = standings[count - 1] == SH_FINALIZED && WIFEXITED(state);
    int rank = sh_number_in_environment("PMI_RANK");
    if (!survived) announce_death(rank, state);
    sh_launcher *launcher = NULL;
    shoal_status status =
        sh_pmi_open(sh_number_in_environment("PMI_FD"), rank, sh_number_in_environment("PMI_SIZE"), &launcher);
    if (status == SHOAL_OK) status = meet_keepers(launcher, survived);
    free(launcher);
    if (status == SHOAL_OK) return survived ? exit_code : EXIT_SUCCESS;
    sh_say("%s", sh_error_text());
    return exit_code ? exit_code : EXIT_FAILURE;
}
