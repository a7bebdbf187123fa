/* `shoal kmeans`: checks what it can, starts a job of itself unless it is a rank already, and clusters. */
#include "common/relaunch.h"
#include "job.h"

#include <signal.h>
#include <unistd.h>

enum { EXIT_USAGE = 2, EXIT_CANCELLED = 130 };

/* The ranks write to terminals only if the launcher's standard output is one, so they are told of standard error. */
#define TERMINAL_VARIABLE "SHOAL_JOB_ON_TERMINAL"

/* Returns only if it cannot. */
static shoal_status launch(const kmeans_options *options, char *const *arguments) {
    setenv(TERMINAL_VARIABLE, isatty(STDERR_FILENO) ? "1" : "0", 1);
    return sh_relaunch((int)options->workers, true, arguments);
}

static shoal_status read_init(kmeans_job *job, kmeans_dialect dialect) {
    kmeans_table *init = &job->init_table;
    kmeans_table_close(init);
    SH_TRY(kmeans_table_open(init, job->options.init, dialect, &job->table));
    SH_TRY(kmeans_table_match(&job->table, init, job->options.columns, kmeans_only_labels(&job->options)));
    if (!init->is_npy) {
        kmeans_chunk whole = {.begin = KMEANS_NEXT_LINE};
        SH_TRY(kmeans_csv_count(init, 0, 1, &whole));
        kmeans_csv_index(init, &whole, 1);
    }
    if (job->options.clusters && job->options.clusters != init->rows)
        return sh_fail(SHOAL_INVALID, "-k is %zu, but %s has %zu rows", job->clusters, init->path, init->rows);
    job->clusters = init->rows;
    job->init = sh_reallocate(job->init, init->rows * init->width, sizeof(double));
    return kmeans_table_read(init, 0, &(kmeans_rows){job->init, init->rows, init->width, false});
}

/* The data's separator and decimal mark apply to the initial centroids only where those cannot be read without. */
static shoal_status take_init(kmeans_job *job) {
    kmeans_dialect given = {.separator = job->options.dialect.separator, .decimal = job->options.dialect.decimal};
    shoal_status status = read_init(job, (kmeans_dialect){0});
    if (status == SHOAL_OK || (!given.separator && !given.decimal)) return status;
    char *cause = sh_duplicate_text(sh_error_text());
    status = read_init(job, given) == SHOAL_OK ? SHOAL_OK : sh_fail(status, "%s", cause);
    free(cause);
    return status;
}

static shoal_status prepare(kmeans_job *job) {
    const kmeans_options *options = &job->options;
    job->clusters = options->clusters;
    SH_TRY(kmeans_table_open(&job->table, options->data, options->dialect, NULL));
    SH_TRY(options->init ? take_init(job) : kmeans_table_choose(&job->table, options->columns));
    return kmeans_check_outputs(options);
}

static bool has_enough_rows(const kmeans_job *job) {
    return job->clusters <= job->table.rows || kmeans_only_labels(&job->options);
}

static int complain(void) {
    kmeans_say("%s", sh_error_text());
    return EXIT_FAILURE;
}

/* Returns the leader's exit code. */
static int conclude(const kmeans_job *job, shoal_status status, const shoal_imru_report *report, int workers) {
    if (status == SHOAL_CANCELLED) {
        if (job->options.checkpoint && job->table.rows)
            kmeans_say("stopped; to go on, add --resume %s", job->options.checkpoint);
        else
            kmeans_say("stopped, and nothing was saved");
        return EXIT_CANCELLED;
    }
    if (status != SHOAL_OK) {
        const char *cause = shoal_error(), *call = "shoal_imru_run: ";
        if (strstr(cause, call) == cause) cause += strlen(call);
        kmeans_say("%s", report && report->failure ? report->failure : cause);
        return EXIT_FAILURE;
    }
    if (!has_enough_rows(job)) {
        kmeans_say("k is %zu, but %s has only %zu rows", job->clusters, job->table.path, job->table.rows);
        return EXIT_FAILURE;
    }
    return kmeans_report_result(job, report, workers) == SHOAL_OK ? EXIT_SUCCESS : complain();
}

/* Nobody can take over printing, since nobody knows how much was printed. So the job fails if the leader dies at it. */
static int await_printing(shoal_group *world, const kmeans_options *options, bool leader) {
    bool prints =
        options->json || kmeans_is_standard_output(options->centroids) || kmeans_is_standard_output(options->labels);
    uint64_t is_unprinted = !leader;
    if (prints) (void)shoal_agree(world, &is_unprinted, NULL);
    if (!prints || !is_unprinted) return EXIT_SUCCESS;
    kmeans_say("the worker that was printing the result has died, so standard output may be cut short");
    return EXIT_FAILURE;
}

static int work(shoal_group *world, kmeans_job *job) {
    int workers = shoal_size(world);
    const char *on_terminal = getenv(TERMINAL_VARIABLE);
    job->shows_progress = !job->options.quiet && (on_terminal ? *on_terminal == '1' : isatty(STDERR_FILENO));
    job->death_reported = sh_allocate_zeroed((size_t)workers, sizeof *job->death_reported);
    if (shoal_rank(world) == 0 && !job->options.quiet) kmeans_report_start(job, workers);

    shoal_imru_report *report = NULL;
    shoal_status status = job->table.is_npy ? SHOAL_OK : kmeans_count_rows(world, job, &report);
    bool possible = status == SHOAL_OK && has_enough_rows(job);
    if (possible) {
        shoal_imru_free_report(report);
        status = kmeans_cluster(world, job, &report);
    }
    bool leader = report ? report->leader : shoal_rank(world) == 0;
    int code = status == SHOAL_CANCELLED        ? EXIT_CANCELLED
               : possible && status == SHOAL_OK ? EXIT_SUCCESS
                                                : EXIT_FAILURE;
    if (leader) code = conclude(job, status, report, workers);
    if (possible && status == SHOAL_OK) code |= await_printing(world, &job->options, leader);
    shoal_imru_free_report(report);
    free(job->death_reported);
    return code;
}

static int join_and_work(kmeans_job *job) {
    shoal_group *world;
    signal(SIGPIPE, SIG_IGN); /* a reader that has had enough, as `head` soon has, is no death */
    shoal_check(shoal_join_surviving(&world));
    int code = work(world, job);
    shoal_check(shoal_leave(world));
    return code;
}

int main(int count, char **words) {
    kmeans_job job = {0};
    if (kmeans_options_parse(&job.options, count, words) != SHOAL_OK) {
        kmeans_say("%s; see `shoal kmeans --help`", sh_error_text());
        return EXIT_USAGE;
    }
    if (job.options.help) {
        kmeans_print_help();
        return EXIT_SUCCESS;
    }
    shoal_status status = prepare(&job);
    if (status == SHOAL_OK && !sh_was_launched()) status = launch(&job.options, words + 1);
    int code = status == SHOAL_OK ? join_and_work(&job) : complain();
    kmeans_table_close(&job.table);
    kmeans_table_close(&job.init_table);
    free(job.init);
    return code;
}
