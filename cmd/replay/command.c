#include "command.h"

#include "report/report.h"
#include "summary.h"
#include "sweep.h"

#include <stdlib.h>

enum { EXIT_USAGE = 2 };

typedef struct replay_session {
    const sh_replay_options *options;
    FILE *details; /* for --verbose and --map, which must not break JSON or CSV */
    sh_player player;
    sh_outcome outcome;
    sh_parameter_sweep sweep;
    json_t *report;
} replay_session;

static void show_action(void *context, int rank, const sh_sim_task *task, double start, double end) {
    const replay_session *session = sh_listener_of(context);
    const sh_task_source *source = session->player.scenario.source;
    if (!task->text) return;
    const char *name = sh_actor_name(source, rank);
    fprintf(session->details, "%.12f %.12f ", end, end - start);
    if (name)
        fprintf(session->details, "%s %s\n", name, task->text);
    else
        fprintf(session->details, "%d %s\n", rank, task->text);
}

static shoal_status play_as_given(replay_session *session) {
    const sh_scenario *scenario = &session->player.scenario;
    for (size_t rank = 0; session->options->map && rank < (size_t)scenario->source->ranks; rank++)
        fprintf(session->details, "[rank %zu] -> %s\n", rank, sh_host_of(scenario, rank));
    sh_replay_observer observer = {.context = session, .action_ends = session->options->verbose ? show_action : NULL};
    shoal_status status = sh_play(&session->player, "the replay", NULL, observer, &session->outcome);
    for (size_t i = 0; i < scenario->warnings.count; i++) sh_say("warning: %s", scenario->warnings.items[i]);
    return status;
}

static void print_for_people(const replay_session *session) {
    const sh_replay_options *options = session->options;
    if (options->command == SH_REPLAY_COMMAND) sh_print_summary(&session->player.scenario, &session->outcome);
    if (options->command == SH_REPLAY_COMMAND && session->report) putchar('\n');
    const json_t *findings = json_object_get(session->report, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) puts(json_string_value(json_array_get(findings, i)));
    if (options->sweep) sh_sweep_print_table(&session->sweep);
    if (session->report) printf("\nreport: %s\n", options->report);
}

static shoal_status print_result(const replay_session *session) {
    if (session->options->json)
        sh_print_json(&session->player.scenario, &session->outcome, sh_sweep_json(&session->sweep));
    else if (session->options->csv)
        sh_sweep_print_csv(&session->sweep);
    else
        print_for_people(session);
    return fflush(stdout) == 0 && !ferror(stdout) ? SHOAL_OK : sh_fail_system("cannot write the result");
}

/* What can be refused is refused before the first replay, which may be long. */
static shoal_status run(replay_session *session) {
    const sh_replay_options *options = session->options;
    sh_player *player = &session->player;
    SH_TRY(sh_player_load(player, &options->inputs, options->quiet));
    if (options->report) SH_TRY(sh_page_check(options->report));
    if (options->sweep) SH_TRY(sh_sweep_plan(&session->sweep, options->sweep, &player->scenario));
    if (player->scenario.assumption) sh_say("%s", player->scenario.assumption);
    SH_TRY(play_as_given(session));
    SH_TRY(sh_sweep_run(&session->sweep, player, session->outcome.makespan));
    if (options->report) {
        SH_TRY(sh_report_make(player, options, &session->outcome, &session->report));
        if (options->sweep) json_object_set_new(session->report, "sweep", sh_sweep_json(&session->sweep));
        SH_TRY(sh_page_write(options->report, session->report));
    }
    return print_result(session);
}

static int replay(const sh_replay_options *options) {
    replay_session session = {.options = options, .details = options->json || options->csv ? stderr : stdout};
    shoal_status status = run(&session);
    fflush(stdout);
    if (status != SHOAL_OK) sh_say("%s", sh_error_text());
    json_decref(session.report);
    free(session.sweep.name);
    sh_outcome_destroy(&session.outcome);
    sh_scenario_destroy(&session.player.scenario);
    return status == SHOAL_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}

int sh_command_run(sh_command command, int count, char **words) {
    sh_replay_options options;
    int exit_code = EXIT_SUCCESS;
    if (sh_replay_options_parse(&options, command, count, words) != SHOAL_OK) {
        sh_say("%s; see `shoal %s --help`", sh_error_text(), command == SH_REPLAY_COMMAND ? "replay" : "report");
        exit_code = EXIT_USAGE;
    } else if (options.wants_help) {
        sh_replay_print_help(command);
    } else if (options.wants_version) {
        puts("Shoal " SHOAL_VERSION);
    } else {
        exit_code = replay(&options);
    }
    sh_replay_options_free(&options);
    return exit_code;
}
