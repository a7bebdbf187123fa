/* The result of a replay, on standard output: in short for people, or in full as JSON. */
#ifndef SH_CMD_REPLAY_SUMMARY_H
#define SH_CMD_REPLAY_SUMMARY_H

#include "sim/replay/scenario.h"

#include <jansson.h>

void sh_print_summary(const sh_scenario *scenario, const sh_outcome *outcome);

/* Takes the sweep, which may be null. */
void sh_print_json(const sh_scenario *scenario, const sh_outcome *outcome, json_t *sweep);

/* The sums over all ranks. */
sh_rank_outcome sh_total_of(const sh_scenario *scenario, const sh_outcome *outcome);

json_t *sh_link_json(const sh_link_outcome *link, const sh_outcome *outcome, size_t most_name_bytes);

enum { SH_MOST_LEADERS = 64 };

/* The few highest values, the earlier first among equals. */
typedef struct sh_leaders {
    size_t wanted, count, index[SH_MOST_LEADERS];
    double value[SH_MOST_LEADERS];
} sh_leaders;

/* By the share of their bandwidth that they used over the run. */
sh_leaders sh_busiest_links(const sh_outcome *outcome, size_t wanted);

#endif
