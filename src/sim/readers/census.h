/* Counts the sends and receives of a whole trace, to work out what SimGrid's capture left unsaid:
 *
 * - An irecv from "undefined" is from no process where no message is left over for it, and otherwise a wildcard.
 * - A sendRecv has lost its tags. Where the other end has kept one, so that nothing would match, that is dropped too.
 * - A sendRecv with no process on one side is not captured, nor is what a Startall starts. The other end of such a
 *   message is left alone in the trace, and its peer is taken to be always ready.
 *
 * A trace in which every message has both its ends is never changed. */
#ifndef SH_SIM_READERS_CENSUS_H
#define SH_SIM_READERS_CENSUS_H

#include "sim/readers/actions.h"

/* A zeroed one is empty. */
typedef struct sh_census {
    sh_map counts;
    uint64_t imbalance; /* a sum of hashes, which is zero where every message names both its ends alike */
    bool has_doubts;    /* some action may have lost something */
} sh_census;

/* A cheap look at every action, after which most traces need no counting. */
void sh_census_preview(sh_census *census, int rank, const sh_parsed_action *parsed);
static inline bool sh_census_is_needed(const sh_census *census) { return census->has_doubts && census->imbalance; }

void sh_census_count(sh_census *census, int rank, const sh_parsed_action *parsed);

/* Once all is counted. Returns the gaps that it filled by a guess. */
unsigned sh_census_complete(const sh_census *census, int rank, sh_parsed_action *parsed);

static inline void sh_census_destroy(sh_census *census) { sh_map_destroy(&census->counts, free); }

#endif
