#include "crew.h"

#include "environment.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

enum { SPARE_DESCRIPTORS = 64 };

/* What the ranks start from. */
typedef struct cradle {
    sh_crew *crew;
    pid_t supervisor;
    int no_input;
    struct rlimit descriptor_limit; /* as the user set it */
    bool limit_raised;
    const sh_program *program;
    sh_words variables;
} cradle;

/* Runs in the child of a vfork, so it writes no memory but its stack and its seat. */
static _Noreturn void become_rank(const cradle *cradle, int rank, const int outputs[2], char **environment) {
    const sh_crew *crew = cradle->crew;
    const sh_place *place = sh_placement_of(&crew->placement, rank);

    if (place) sched_setaffinity(0, sizeof place->cpus, &place->cpus);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != cradle->supervisor) _exit(EXIT_FAILURE);
    if (rank > 0) dup2(cradle->no_input, STDIN_FILENO);
    dup2(outputs[0], STDOUT_FILENO);
    dup2(outputs[1], STDERR_FILENO);
    if (cradle->limit_raised) setrlimit(RLIMIT_NOFILE, &cradle->descriptor_limit);
    sigprocmask(SIG_SETMASK, &crew->family.original_mask, NULL);
    if (!cradle->program->folder || chdir(cradle->program->folder) == 0)
        sh_program_execute(cradle->program, environment);
    crew->roster->seats[rank].start_error = errno;
    _exit(SH_EXIT_NOT_FOUND);
}

static pid_t fork_rank(const cradle *cradle, int rank, const int outputs[2], char **environment) {
    /* posix_spawn can neither bind nor ask for a signal at the parent's death. */
    pid_t process = vfork();                                           // NOLINT(*.vfork)
    if (process == 0) become_rank(cradle, rank, outputs, environment); // NOLINT(*.Vfork)
    return process;
}

static void set_number(sh_words *variables, const char *name, int value) {
    sh_variables_set(variables, sh_format("%s=%d", name, value));
}

static char **environment_of(cradle *cradle, int rank) {
    const sh_crew *crew = cradle->crew;
    sh_words *variables = &cradle->variables;
    sh_variables_set(variables,
                     sh_format(SH_ROSTER_VARIABLE "=%d,%d,%d", crew->roster_descriptor, rank, cradle->supervisor));
    set_number(variables, "PMI_FD", crew->tripwire[1]);
    set_number(variables, "PMI_RANK", rank);
    set_number(variables, "PMI_SIZE", crew->launch->ranks);
    set_number(variables, "MPI_LOCALRANKID", rank);
    set_number(variables, "MPI_LOCALNRANKS", crew->launch->ranks);
    return sh_variables_over_inherited(variables);
}

static shoal_status start_rank(cradle *cradle, int rank) {
    sh_crew *crew = cradle->crew;
    int outputs[2];
    SH_TRY(sh_output_connect(crew->output, rank, outputs));
    char **environment = environment_of(cradle, rank);
    pid_t process = fork_rank(cradle, rank, outputs, environment);
    shoal_status status = process < 0 ? sh_fail_system("cannot start rank %d", rank) : SHOAL_OK;
    free(environment);
    close(outputs[0]);
    close(outputs[1]);
    SH_TRY(status);
    crew->processes[rank] = process;
    crew->running++;
    return SHOAL_OK;
}

static shoal_status start_program(cradle *cradle, int first_rank) {
    const sh_program *program = cradle->program;
    if (program->folder && access(program->folder, X_OK) != 0)
        return sh_fail_system("cannot run in %s", program->folder);
    SH_TRY(sh_program_variables(cradle->crew->launch, program, &cradle->variables));
    for (int rank = first_rank; rank < first_rank + program->ranks; rank++) {
        SH_TRY(start_rank(cradle, rank));
        if (cradle->crew->roster->seats[rank].start_error) break;
    }
    return SHOAL_OK;
}

static shoal_status start_programs(cradle *cradle) {
    const sh_launch *launch = cradle->crew->launch;
    shoal_status status = SHOAL_OK;
    int first_rank = 0;
    for (size_t i = 0; i < launch->program_count && status == SHOAL_OK; first_rank += launch->programs[i++].ranks) {
        cradle->program = &launch->programs[i];
        status = start_program(cradle, first_rank);
        sh_words_free(&cradle->variables);
    }
    return status;
}

static shoal_status make_room_for_pipes(cradle *cradle, int ranks) {
    rlim_t needed = 2 * (rlim_t)ranks + SPARE_DESCRIPTORS;
    getrlimit(RLIMIT_NOFILE, &cradle->descriptor_limit);
    rlim_t most = cradle->descriptor_limit.rlim_max;
    if (2 * (rlim_t)ranks > most)
        return sh_fail(SHOAL_SYSTEM, "%d ranks need %ju open files, and the limit is %ju (ulimit -Hn)", ranks,
                       (uintmax_t)needed, (uintmax_t)most);
    if (needed > cradle->descriptor_limit.rlim_cur)
        cradle->limit_raised = setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most}) == 0;
    return SHOAL_OK;
}

static shoal_status lay_out_roster(sh_crew *crew) {
    const sh_launch *launch = crew->launch;
    SH_TRY(sh_roster_create(launch->ranks, crew->placement.usable_cpus, &crew->roster_descriptor, &crew->roster));
    fcntl(crew->roster_descriptor, F_SETFD, 0);
    sh_seat *seat = crew->roster->seats;
    for (size_t program = 0; program < launch->program_count; program++) {
        for (int left = launch->programs[program].ranks; left > 0; left--, seat++) {
            const sh_place *place = sh_placement_of(&crew->placement, seat->rank);
            seat->cpu = place ? place->first_cpu : SH_UNBOUND;
            seat->program = (int32_t)program;
        }
    }
    return SHOAL_OK;
}

static shoal_status lay_tripwire(sh_crew *crew) {
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, crew->tripwire) != 0)
        return sh_fail_system("cannot make a socket for the ranks");
    fcntl(crew->tripwire[1], F_SETFD, 0);
    return SHOAL_OK;
}

shoal_status sh_crew_start(sh_crew *crew) {
    const sh_launch *launch = crew->launch;
    cradle cradle = {.crew = crew, .supervisor = getpid()};
    crew->processes = sh_allocate_zeroed((size_t)launch->ranks, sizeof(pid_t));
    crew->output = sh_output_create(launch->ranks, launch->tag_output);
    sh_placement_choose(&crew->placement, launch);
    SH_TRY(make_room_for_pipes(&cradle, launch->ranks));
    SH_TRY(lay_out_roster(crew));
    SH_TRY(lay_tripwire(crew));
    cradle.no_input = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (cradle.no_input < 0) return sh_fail_system("cannot open /dev/null");
    shoal_status status = start_programs(&cradle);
    close(cradle.no_input);
    return status;
}

void sh_crew_free(sh_crew *crew) {
    sh_output_destroy(crew->output);
    sh_placement_free(&crew->placement);
    sh_roster_unmap(crew->roster);
    free(crew->processes);
}
