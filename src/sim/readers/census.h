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
    enum { SH_CENSUS_PREVIEWING, SH_CENSUS_UNNEEDED, SH_CENSUS_COUNTING, SH_CENSUS_TAKEN } stage;
    sh_map counts;
    uint64_t imbalance; /* a sum of hashes, which is zero where every message names both its ends alike */
    bool has_doubts;    /* some action may have lost something */
} sh_census;

/* Shows it an action. Once all is counted this completes the action, and returns the gaps that it filled by a guess. */
unsigned sh_census_see(sh_census *census, int rank, sh_parsed_action *parsed);

/* It has seen every action. Says whether it must see them again, which for most traces it need not. */
bool sh_census_end_pass(sh_census *census);

static inline void sh_census_destroy(sh_census *census) { sh_map_destroy(&census->counts, free); }

#endif
