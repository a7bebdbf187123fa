/* Runs a source's tasks on a platform, in virtual time. The same inputs always give the same result. */
#ifndef SH_SIM_REPLAY_H
#define SH_SIM_REPLAY_H

#include "sim/platform.h"
#include "sim/source.h"

typedef struct sh_observer {
    void *context;
    /* Either may be null. The first hears of each action as it ends, the second of every so many events. */
    void (*action_ends)(void *context, int rank, const sh_task *task, double start, double end);
    void (*progresses)(void *context, uint64_t actions, double now);
} sh_observer;

typedef struct sh_replay {
    sh_platform *platform;
    const sh_model *model;
    sh_source *source;
    const int *hosts; /* each rank's, as a point of the platform */
    sh_observer observer;
} sh_replay;

typedef struct sh_rank_outcome {
    double end, compute_seconds, sleep_seconds, wait_seconds;
    uint64_t messages, bytes; /* that it sent */
} sh_rank_outcome;

typedef struct sh_link_outcome {
    sh_hop hop;
    double bytes; /* with their envelopes */
} sh_link_outcome;

typedef struct sh_outcome {
    double makespan;
    sh_rank_outcome *ranks;
    sh_link_outcome *links; /* those that carried anything, in the platform's order */
    size_t link_count;
    uint64_t unreceived_messages;
} sh_outcome;

/* A deadlock is SHOAL_DEADLOCK, and its report the failure's words. Destroy the outcome whatever this returns. */
shoal_status sh_replay_run(const sh_replay *replay, sh_outcome *outcome);
void sh_outcome_destroy(sh_outcome *outcome);

#endif
