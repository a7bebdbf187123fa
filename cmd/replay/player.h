/* Runs a scenario's replays, and shows on standard error how far a long one has come. */
#ifndef SH_CMD_REPLAY_PLAYER_H
#define SH_CMD_REPLAY_PLAYER_H

#include "sim/replay/scenario.h"

typedef struct sh_player {
    sh_scenario scenario;
    bool quiet, on_terminal, line_is_open;
    uint64_t next_progress_ns;
    const char *purpose; /* of the replay under way */
    void *listener;      /* what its observer tells */
} sh_player;

/* Destroy its scenario whatever this returns. */
shoal_status sh_player_load(sh_player *player, const sh_inputs *inputs, bool quiet);

/* As sh_scenario_run, but the observer's functions find its context through sh_listener_of. The purpose is shown with
 * the progress. */
shoal_status sh_play(sh_player *player, const char *purpose, const sh_changes *changes, sh_replay_observer observer,
                     sh_outcome *outcome);
static inline void *sh_listener_of(void *context) { return ((sh_player *)context)->listener; }

/* For a replay of which only the length matters. */
shoal_status sh_play_for_makespan(sh_player *player, const char *purpose, const sh_changes *changes, double *seconds);

static inline const char *sh_host_of(const sh_scenario *scenario, size_t rank) {
    return scenario->platform.points[scenario->hosts[rank]].name;
}

#endif
