/* The actions of SimGrid's two trace dialects: SMPI's, and the older one of MSG. */
#ifndef SH_SIM_READERS_ACTIONS_H
#define SH_SIM_READERS_ACTIONS_H

#include "sim/platform/names.h"
#include "sim/readers/source.h"

/* What holds for a whole trace. The fields below the gap are learnt from its actions. */
typedef struct sh_dialect {
    bool legacy;
    int ranks;
    const sh_names *actors; /* null where they are called 0, 1, ... or p0, p1, ... */

    int members; /* zero until a comm_size */
    size_t untyped_bytes;
    bool has_wildcards, has_weightless_types;
} sh_dialect;

/* One line: its task, and what follows that. */
typedef struct sh_deed {
    sh_task task;
    double then_flops;
    bool then_broadcast;
    size_t *sizes; /* the task's arrays; the caller frees it, after a failure too */
} sh_deed;

/* `text` starts at the action's name, and is cut into words. The caller adds the place to a failure. */
shoal_status sh_read_action(sh_dialect *dialect, int rank, char *text, sh_deed *deed);

shoal_status sh_read_actor(const sh_dialect *dialect, const char *name, int *rank);

/* Whether the text starts with the name of an action of either dialect. */
bool sh_starts_with_action(const char *text);

#endif
