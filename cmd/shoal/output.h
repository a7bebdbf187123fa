/* Carries the output of this host's ranks to the launcher's own or to files, in whole lines.
 *
 * Nothing here waits for a reader, so one that stalls cannot keep the supervisor from ending the job; the ranks are
 * slowed down instead. A line is held back until it is complete, but for those of the rank that has the input, which
 * may be prompts: they are shown after a moment, and other lines then wait for their end. */
#ifndef SH_CMD_OUTPUT_H
#define SH_CMD_OUTPUT_H

#include "launch.h"

#include <poll.h>

enum { SH_OTHER_WATCHES = 2 };

typedef struct sh_output sh_output;

/* Once for the whole job, before it starts: ranks append to the files that they share. */
shoal_status sh_output_empty_shared_files(const sh_launch *launch);

/* It lasts as long as the process. */
sh_output *sh_output_create(const sh_launch *launch, int local_ranks);

/* Makes a rank's standard output and standard error, which may be the same. The caller closes them. */
shoal_status sh_output_connect(sh_output *output, int local_rank, int rank, int ends[2]);

/* Waits for output or for the caller's own watches, for a tenth of a second at most, and moves what is ready. */
void sh_output_serve(sh_output *output, struct pollfd others[SH_OTHER_WATCHES], uint64_t timeout_ns);

/* Takes in all that has been written, unfinished lines too, and from then on reads no more. */
void sh_output_drain(sh_output *output);

/* Waits until all that was taken in has been written. */
void sh_output_flush(sh_output *output);

/* Adds a line of Shoal's own. It takes the words over. */
void sh_output_say(sh_output *output, char *words);

bool sh_output_is_pending(const sh_output *output); /* some is yet to be written */
bool sh_output_is_held(const sh_output *output);    /* some process can still write */

/* Fails if output was lost. A reader that has gone is no failure: the ranks get SIGPIPE. */
shoal_status sh_output_check(const sh_output *output);

/* For a job that leaves processes running. The second leaves a child behind, which carries their output on to files
 * and terminals. A pipe's reader, or an engine, would wait for that child, so what is meant for those is dropped. */
void sh_output_tell_of_leftovers(sh_output *output, bool is_engines);
void sh_output_detach(sh_output *output, bool is_engines);

#endif
