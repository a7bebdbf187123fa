#include "boot/launcher.h"

#include <sys/stat.h>

/* How launchers tell a task how many there are. */
static const struct {
    const char *variable, *remedy;
} TASK_COUNTS[] = {
    {"OMPI_COMM_WORLD_SIZE", "start it with `shoal run`, or with a launcher that offers PMIx"},
    {"PMI_SIZE", "start it so that it inherits the socket that PMI_FD names"},
    {"MPI_LOCALNRANKS", "start it without Hydra's -pmi-port"},
    {"SLURM_STEP_NUM_TASKS", "start it with `srun --mpi=pmi2` or `srun --mpi=pmix`"},
};

static shoal_status check_alone(void) {
    if (getenv("SLURM_PTY_PORT") && sh_number_in_environment("SLURM_PROCID") == 0) return SHOAL_OK; /* a user's shell */
    for (size_t i = 0; i < SH_COUNT_OF(TASK_COUNTS); i++) {
        int tasks = sh_number_in_environment(TASK_COUNTS[i].variable);
        if (tasks > 1)
            return sh_fail(
                SHOAL_UNSUPPORTED,
                "this is one of %d tasks (says %s), but their launcher offers neither PMIx nor PMI-1 by "
                "which to find the others: %s. To run each task alone, put `shoal run -n 1` before the program",
                tasks, TASK_COUNTS[i].variable, TASK_COUNTS[i].remedy);
    }
    return SHOAL_OK;
}

static bool is_socket(int descriptor) {
    struct stat file;
    return descriptor >= 0 && fstat(descriptor, &file) == 0 && S_ISSOCK(file.st_mode);
}

shoal_status sh_launcher_open(sh_launcher **launcher) {
    /* One launcher may run under another, whose variables it passes on. Only the inner one leaves a socket open. */
    int socket = sh_number_in_environment("PMI_FD");
    if (is_socket(socket))
        return sh_pmi_open(socket, sh_number_in_environment("PMI_RANK"), sh_number_in_environment("PMI_SIZE"),
                           launcher);
    if (getenv("PMIX_NAMESPACE")) return sh_pmix_open(launcher);
    *launcher = NULL;
    return check_alone();
}
