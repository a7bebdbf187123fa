/* Starting a program of a launch line, with the variables that the line gives it. */
#ifndef SH_CMD_ENVIRONMENT_H
#define SH_CMD_ENVIRONMENT_H

#include "launch.h"

/* Adds NAME=VALUE, which it takes over, in place of any other value of that name. */
void sh_variables_set(sh_words *variables, char *assignment);

/* The value that `name` has for the program: from the launch line, or else inherited, or else null. */
const char *sh_program_variable(const sh_launch *launch, const sh_program *program, const char *name);

/* Sets what the line asks for, and what --abi needs. */
shoal_status sh_program_variables(const sh_launch *launch, const sh_program *program, sh_words *variables);

/* The `variables`, then those of this process that they do not replace, then a null. The caller frees the array only.
 */
char **sh_variables_over_inherited(const sh_words *variables);

/* Replaces this process with the program, looked for on the PATH and then, as other launchers do, in the current
 * folder. It returns only with errno set, and is safe in the child of a vfork. */
void sh_program_execute(const sh_program *program, char **environment);

#endif
