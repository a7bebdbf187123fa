/* The command line of `shoal replay`, which takes smpirun's as well, and of `shoal report`. */
#ifndef SH_CMD_REPLAY_OPTIONS_H
#define SH_CMD_REPLAY_OPTIONS_H

#include "sim/replay/scenario.h"

/* The commands, as bits. */
typedef enum sh_command { SH_REPLAY_COMMAND = 1, SH_REPORT_COMMAND = 2 } sh_command;

/* A stretch of the run, in seconds. */
typedef struct sh_time_window {
    double start, end;
} sh_time_window;

typedef struct sh_replay_options {
    sh_command command;
    sh_inputs inputs;
    char *report; /* the page's path, or null for none */
    const char *sweep;
    sh_time_window window;
    bool json, csv, verbose, quiet, map, wants_help, wants_version;
} sh_replay_options;

/* Free them whatever this returns. */
shoal_status sh_replay_options_parse(sh_replay_options *options, sh_command command, int count, char **words);
void sh_replay_options_free(sh_replay_options *options);

void sh_replay_print_help(sh_command command);

/* The first trace, or else the deployment. */
static inline const char *sh_subject_of(const sh_inputs *inputs) {
    return inputs->trace_count ? inputs->traces[0] : inputs->deployment;
}

#endif
