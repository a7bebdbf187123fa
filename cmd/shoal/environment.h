/* The variables that a launch line gives to a program. */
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

#endif
