/* For a tool that runs as a job: it is either a rank already (sh_was_launched), or starts a job of itself. */
#ifndef SH_CMD_COMMON_RELAUNCH_H
#define SH_CMD_COMMON_RELAUNCH_H

#include "boot/launcher.h"

/* Becomes `shoal run [--survive] [-n RANKS] -- THIS ARGUMENTS`, or returns why it cannot. `arguments` ends in a null,
 * and has no program name. With zero `ranks` the launcher chooses. */
shoal_status sh_relaunch(int ranks, bool survives, char *const *arguments);

/* The same with any options of `shoal run`, which end in a null. */
shoal_status sh_relaunch_with(const char *const *options, char *const *arguments);

#endif
