/* Runs a job on this host, from the first rank's start to the last descendant's end. */
#ifndef SH_CMD_SUPERVISE_H
#define SH_CMD_SUPERVISE_H

#include "launch.h"

/* Returns the job's exit code, having said why if it is not zero. */
int sh_supervise(const sh_launch *launch);

/* How a rank that had joined has died, from its state as waitpid gives it. The caller frees the words. */
char *sh_describe_death(int rank, int state);

/* Puts this host's name before the words, which it takes over. */
char *sh_name_the_host(char *words);

#endif
