/* The command line of `shoal replay`, which takes smpirun's as well. */
#ifndef SH_CMD_REPLAY_OPTIONS_H
#define SH_CMD_REPLAY_OPTIONS_H

#include "sim/scenario.h"

typedef struct sh_replay_options {
    sh_inputs inputs;
    bool json, verbose, quiet, map, wants_help, wants_version;
} sh_replay_options;

/* Free them whatever this returns. */
shoal_status sh_replay_options_parse(sh_replay_options *options, int count, char **words);
void sh_replay_options_free(sh_replay_options *options);

void sh_replay_print_help(void);

#endif
