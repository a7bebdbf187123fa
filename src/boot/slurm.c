#include "boot/slurm.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/platform.h"
#include "boot/launcher.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define STEP_DAEMON_TITLE "slurmstepd: [" /* then "JOB.STEP]" */

static int task_process(void) { return sh_number_in_environment("SLURM_TASK_PID"); }

/* The first string that `matches` in a file of /proc, where a null ends each; or null. The caller frees it. */
static char *find_in_proc(long process, const char *file, bool (*matches)(const char *, const char *),
                          const char *key) {
    char *path = sh_format("/proc/%ld/%s", process, file), *text = NULL;
    FILE *stream = fopen(path, "re");
    free(path);
    if (!stream) return NULL;
    bool found = false;
    for (size_t capacity = 0; !found && getdelim(&text, &capacity, '\0', stream) > 0;) found = matches(text, key);
    fclose(stream);
    if (!found) free(text);
    return found ? text : NULL;
}

static bool is_in_proc(long process, const char *file, bool (*matches)(const char *, const char *), const char *key) {
    char *text = find_in_proc(process, file, matches, key);
    bool found = text != NULL;
    free(text);
    return found;
}

static bool equals(const char *text, const char *key) { return strcmp(text, key) == 0; }
static bool contains(const char *text, const char *key) { return strstr(text, key) != NULL; }
static bool is_operand(const char *word, const char *command) { return *word != '-' && !equals(word, command); }

/* The parts of a heterogeneous job have numbers of their own. */
static bool is_of_another_job(const char *title, const char *prefix) {
    const char *number = strncmp(title, prefix, strlen(prefix)) == 0 ? title + strlen(prefix) : NULL;
    long job, own = sh_integer_or(getenv("SLURM_JOB_ID"), 0, LONG_MAX, -1);
    return sh_scan_integer(&number, 0, LONG_MAX, &job) && (job < own || job - own >= (sh_slurm_components() ?: 1));
}

/* The step's other tasks got no input, so where they are shells too they have ended. A shell is interactive if it has
 * given the terminal to a command, or was given no script. */
static bool is_interactive_shell(const sh_process_status *task) {
    if (task->process == getpid()) return false;
    char *command = find_in_proc(task->process, "cmdline", contains, "");
    bool has_script = !command || is_in_proc(task->process, "cmdline", is_operand, command);
    free(command);
    return !has_script || task->foreground_group != task->group;
}

sh_slurm_role sh_slurm_find_role(void) {
    bool has_step = getenv("SLURM_STEP_NUM_TASKS");
    if (!has_step && !getenv("SLURM_JOB_ID")) return SH_SLURM_NONE;
    sh_process_status task = sh_status_of_process(task_process());
    bool is_visible = task.process;
    if (is_visible && is_in_proc(task.parent, "cmdline", is_of_another_job, STEP_DAEMON_TITLE)) return SH_SLURM_OUTSIDE;
    if (!has_step) return getenv("SLURMD_NODENAME") ? SH_SLURM_BATCH : SH_SLURM_OUTSIDE;
    /* The control group tells where other users' processes are hidden. */
    if (is_visible && (is_in_proc(task.parent, "cmdline", contains, ".batch]") ||
                       is_in_proc(task.process, "cgroup", contains, "/step_batch")))
        return SH_SLURM_BATCH;
    if (!getenv("SLURM_PTY_PORT") || sh_number_in_environment("SLURM_PROCID") > 0 || (is_visible && !task.terminal))
        return SH_SLURM_TASK;
    return !is_visible || is_interactive_shell(&task) ? SH_SLURM_SHELL : SH_SLURM_TERMINAL_TASK;
}

bool sh_process_was_given(int process, const char *assignment) {
    return is_in_proc(process, "environ", equals, assignment);
}

bool sh_slurm_gave_variable(const char *name) {
    const char *value = getenv(name);
    if (!value || task_process() < 0) return false;
    char *assignment = sh_format("%s=%s", name, value);
    bool was_given = sh_process_was_given(task_process(), assignment);
    free(assignment);
    return was_given;
}

bool sh_slurm_gave_descriptor(int descriptor) {
    char *path = sh_format("/proc/%d/fd/%d", task_process(), descriptor);
    struct stat own, given;
    bool is_same = fstat(descriptor, &own) == 0 && stat(path, &given) == 0 && own.st_ino == given.st_ino;
    free(path);
    return is_same;
}

int sh_slurm_components(void) {
    const char *job = getenv("SLURM_JOB_ID"), *first = getenv("SLURM_JOB_ID_HET_GROUP_0");
    return job && first && equals(job, first) ? (int)sh_integer_or(getenv("SLURM_HET_SIZE"), 1, INT_MAX, 0) : 0;
}
