/* The result of a replay, on standard output: in short for people, or in full as JSON. */
#ifndef SH_CMD_REPLAY_SUMMARY_H
#define SH_CMD_REPLAY_SUMMARY_H

#include "sim/replay.h"

void sh_print_summary(const sh_replay *replay, const sh_outcome *outcome);
void sh_print_json(const sh_replay *replay, const sh_outcome *outcome);

#endif
