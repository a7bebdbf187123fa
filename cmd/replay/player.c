#include "player.h"

#include "base/platform.h"

#include <unistd.h>

shoal_status sh_player_load(sh_player *player, const sh_inputs *inputs, bool quiet) {
    *player = (sh_player){
        .quiet = quiet, .on_terminal = isatty(STDERR_FILENO), .next_progress_ns = sh_now_ns() + 2 * SH_SECOND_NS};
    return sh_scenario_load(&player->scenario, inputs);
}

/* A terminal gets one line that is rewritten, and a log a line now and then. */
static void show_progress(void *context, uint64_t actions, double now) {
    sh_player *player = context;
    if (sh_now_ns() < player->next_progress_ns) return;
    player->line_is_open = player->on_terminal && !player->scenario.traces.keeps_text;
    player->next_progress_ns = sh_now_ns() + (player->line_is_open ? SH_SECOND_NS / 4 : 5 * SH_SECOND_NS);
    uint64_t total = sh_max(player->scenario.source->actions, 1);
    fprintf(stderr, "shoal: progress: %s: %d%% of %llu actions, at %.6g s%s", player->purpose,
            (int)(100 * sh_min(actions, total) / total), (unsigned long long)total, now,
            player->line_is_open ? "\033[K\r" : "\n");
}

shoal_status sh_play(sh_player *player, const char *purpose, const sh_changes *changes, sh_replay_observer observer,
                     sh_outcome *outcome) {
    player->purpose = purpose;
    player->listener = observer.context;
    observer.context = player;
    observer.progresses = player->quiet ? NULL : show_progress;
    shoal_status status = sh_scenario_run(&player->scenario, changes, &observer, outcome);
    if (player->line_is_open) fputs("\033[K", stderr);
    player->line_is_open = false;
    return status;
}

shoal_status sh_play_for_makespan(sh_player *player, const char *purpose, const sh_changes *changes, double *seconds) {
    sh_outcome outcome;
    shoal_status status = sh_play(player, purpose, changes, (sh_replay_observer){0}, &outcome);
    *seconds = outcome.makespan;
    sh_outcome_destroy(&outcome);
    return status == SHOAL_OK ? status : sh_fail(status, "with %s: %s", purpose, sh_error_text());
}
