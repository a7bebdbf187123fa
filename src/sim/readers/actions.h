/* The actions of SimGrid's two trace dialects: SMPI's, and the older one of MSG. */
#ifndef SH_SIM_READERS_ACTIONS_H
#define SH_SIM_READERS_ACTIONS_H

#include "sim/platform/platform.h"
#include "sim/readers/source.h"

/* What a trace leaves unsaid, as bits. */
typedef enum sh_trace_gap {
    SH_GAP_TYPE_SIZES = 1 << 0,
    SH_GAP_TAGS = 1 << 1,
    SH_GAP_TAGS_PERHAPS = 1 << 2,
    SH_GAP_WHICH_REQUESTS = 1 << 3,
    SH_GAP_SOURCES = 1 << 4,
    SH_GAP_STARTALL = 1 << 5,
    SH_GAP_PEER_CALLS = 1 << 6,
    SH_GAP_WINDOWS = 1 << 7,
    SH_GAP_FILES = 1 << 8,
    SH_GAP_ANY_OR_NONE = 1 << 9,
    SH_GAP_NONBLOCKING_ALGORITHMS = 1 << 10,
    SH_GAP_SURPLUS_WORDS = 1 << 11,
} sh_trace_gap;

/* What holds for a whole trace. The fields below the gap are learnt from its actions. */
typedef struct sh_dialect {
    bool legacy;
    int ranks;
    const sh_names *actors; /* null where they are called 0, 1, ... or p0, p1, ... */

    int members; /* zero until a comm_size */
    size_t untyped_bytes;
    unsigned gaps;
    bool has_wildcards, hides_requests;
    bool has_tags;            /* some line cannot be read without one */
    bool has_full_gathers[2]; /* some gather, or scatter, has all its arguments */
} sh_dialect;

/* One line: its task, and what follows that. */
typedef struct sh_parsed_action {
    sh_sim_task task;
    double then_flops;
    bool then_broadcast;
    bool any_or_none; /* its source is written as undefined, which SimGrid does for the wildcard and for no process */
    bool starts_all;
    size_t *sizes; /* the task's arrays; the caller frees it, after a failure too */
} sh_parsed_action;

/* Every line of an SMPI trace is shown to this before any is read, since some can be read in two ways. */
void sh_preview_action(sh_dialect *dialect, const char *text);

/* `text` starts at the action's name, and is cut into words. The caller adds the place to a failure. */
shoal_status sh_read_action(sh_dialect *dialect, int rank, char *text, sh_parsed_action *parsed);

shoal_status sh_read_actor(const sh_dialect *dialect, const char *name, int *rank);

/* Whether the text starts with the name of an action of either dialect. */
bool sh_starts_with_action(const char *text);

#endif
