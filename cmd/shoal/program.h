/* What a program of a launch line needs before it can be executed: its file, and its variables. */
#ifndef SH_CMD_PROGRAM_H
#define SH_CMD_PROGRAM_H

#include "launch.h"

typedef struct sh_executable {
    const sh_program *program;
    char *path;
    sh_words variables; /* NAME=VALUE: all that differs from this process's own */
    char **environment; /* those in their order, then the inherited ones, then a null */
    size_t environment_count;
} sh_executable;

/* Sets a variable, in the place of any earlier value. It takes the NAME=VALUE over. */
void sh_executable_set(sh_executable *executable, char *assignment);

/* Finds the file, and adds what the line and --abi ask for to the variables set so far. A failure comes with its exit
 * code. Free the executable in either case. */
shoal_status sh_executable_prepare(sh_executable *executable, const sh_launch *launch, const sh_program *program,
                                   int *exit_code);
void sh_executable_free(sh_executable *executable);

/* Replaces this process, or returns an errno. It neither allocates nor locks. */
int sh_executable_run(const sh_executable *executable, char **environment);

/* Words the errno with which `name` could not be run, and returns the exit code for it. */
int sh_fail_to_run(const char *name, int error);

/* The value that `name` has for the program: from the launch line, or else inherited, or else null. */
const char *sh_program_variable(const sh_launch *launch, const sh_program *program, const char *name);

/* The executable file `name` in one of the colon-separated `folders`, or null. The caller frees it. */
char *sh_find_on_path(const char *name, const char *folders);

#endif
