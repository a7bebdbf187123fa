/* The critical path: the chain of work and messages that ends last. It is found from its end, so the spans go to a
 * temporary file as they come, and are read once from the last to the first. */
#ifndef SH_CMD_REPORT_PATH_H
#define SH_CMD_REPORT_PATH_H

#include "arrows.h"

#include "sim/replay/replay.h"

typedef struct sh_path {
    FILE *file;
    size_t steps; /* in the file */

    int rank; /* where the walk is */
    double time;
    double slice;                  /* of the window, in which its latest hop ended */
    int first_rank;                /* that the path is on as the window starts */
    double seconds[SH_ACTIVITIES]; /* of the path; they add up to the makespan */
    double *rank_seconds;          /* its compute on each rank */
    sh_arrows hops;                /* from the last to the first */
} sh_path;

/* Destroy it whatever this returns. Only the hops are kept to the window. */
shoal_status sh_path_init(sh_path *path, size_t ranks, sh_window window);
void sh_path_destroy(sh_path *path);

void sh_path_add(sh_path *path, const sh_stretch *span);

/* After the last span. */
shoal_status sh_path_walk(sh_path *path, size_t ranks, const sh_outcome *outcome);

json_t *sh_path_json(const sh_path *path);

#endif
