/* Carries the ranks' output to the launcher's own, in whole lines.
 *
 * Nothing here waits, so a reader that stalls cannot keep the supervisor from ending the job; the ranks are slowed
 * down instead. A line is held back until it is complete, but for rank 0's, which may be a prompt: that is shown after
 * a moment, and other lines then wait for its end. */
#ifndef SH_CMD_OUTPUT_H
#define SH_CMD_OUTPUT_H

#include "base/status.h"

#include <poll.h>

typedef struct sh_output sh_output;

sh_output *sh_output_create(int ranks, bool tagged);
void sh_output_destroy(sh_output *output);

/* Makes a rank's standard output and standard error, which the caller closes. */
shoal_status sh_output_connect(sh_output *output, int rank, int ends[2]);

/* Fills in what to poll, at most sh_output_most_watches, and returns how many. */
size_t sh_output_watch(sh_output *output, struct pollfd *watches);
static inline size_t sh_output_most_watches(int ranks) { return 2 * (size_t)ranks + 2; }

/* Moves what those watches found ready. */
void sh_output_move(sh_output *output, const struct pollfd *watches);

/* To be called a few times a second. */
void sh_output_tick(sh_output *output);

/* Takes in all that is left, once nothing can write any more, and then `last_words` (or null) as Shoal's own line. */
void sh_output_finish(sh_output *output, const char *last_words);

/* Adds a line of Shoal's own. */
void sh_output_say(sh_output *output, const char *words);

bool sh_output_is_pending(const sh_output *output);

/* The errno with which output was lost, or zero. A reader that has gone is no error: the ranks get SIGPIPE. */
int sh_output_error(const sh_output *output);

#endif
