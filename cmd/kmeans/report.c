/* What the leader tells the user: progress, deaths and the summary. */
#include "job.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define PROGRESS_SECONDS 0.1

static double seconds_of(const shoal_imru_times *times) {
    return times->load + times->broadcast + times->map + times->reduce + times->update;
}

/* The centres' moves tend to shrink as a power of the number of iterations. This takes them to go on as they have. */
static double iterations_left(const kmeans_job *job, const kmeans_model *model) {
    double done = (double)model->iterations, most = (double)job->options.most_iterations;
    double power = log(job->first_shift / model->shift) / log(done / (double)job->first_iteration);
    return (power > 0 ? fmin(most, done * pow(model->shift / model->tolerance, 1 / power)) : most) - done;
}

static void show_progress(const kmeans_job *job, const kmeans_model *model) {
    if (model->phase == KMEANS_LABEL)
        kmeans_show_progress("labelling the rows");
    else if (!job->lloyd_rounds)
        kmeans_show_progress(model->phase == KMEANS_SEED ? "seeding" : "starting");
    else
        kmeans_show_progress("round %" PRIu64 ", loss %.8g, about %.0f s left", model->iterations, model->loss,
                             ceil(iterations_left(job, model) * job->lloyd_seconds / (double)job->lloyd_rounds));
}

void kmeans_report_progress(const shoal_imru_report *report, void *context) {
    kmeans_job *job = context;
    const kmeans_model *model = report->model;
    bool iterated = model->iterations > job->iterations_seen;
    job->iterations_seen = model->iterations;
    if (iterated && !job->lloyd_rounds++) job->first_iteration = model->iterations, job->first_shift = model->shift;
    if (iterated) job->lloyd_seconds += seconds_of(&report->last) - report->last.load;

    double now = seconds_of(&report->total);
    bool due = now - job->shown_at >= PROGRESS_SECONDS || job->lloyd_rounds <= 1;
    if (!job->shows_progress || !due) return;
    job->shown_at = now;
    show_progress(job, model);
}

void kmeans_report_death(int rank, int signal, const shoal_imru_report *report, void *context) {
    kmeans_job *job = context;
    if (job->mourned[rank]) return; /* in the survey */
    job->mourned[rank] = true;
    const char *name = signal ? sigabbrev_np(signal) : NULL;
    kmeans_say("worker %d %s%s; going on with %d worker%s, to the same result", rank,
               name ? "was killed by SIG" : "was lost", name ? name : "", report->workers,
               report->workers == 1 ? "" : "s");
}

static json_t *list_columns(const kmeans_table *table) {
    json_t *list = json_array();
    for (size_t i = 0; i < table->width; i++) {
        json_t *name = json_string(table->columns[table->chosen[i]].name); /* NULL unless it is UTF-8 */
        json_array_append_new(list, name ? name : json_integer((json_int_t)table->chosen[i] + 1));
    }
    return list;
}

static void print_json(const kmeans_job *job, const shoal_imru_report *report, const double *sizes, int workers) {
    const kmeans_model *model = report->model;
    json_t *size_list = json_array();
    for (size_t i = 0; i < job->clusters; i++) json_array_append_new(size_list, json_integer((json_int_t)sizes[i]));
    json_t *summary =
        json_pack("{sI so sI sI sI sb sf so si si sb sf so}", "rows", (json_int_t)job->table.rows, "columns",
                  list_columns(&job->table), "k", (json_int_t)job->clusters, "seed", (json_int_t)job->options.seed,
                  "iterations", (json_int_t)model->iterations, "converged", (int)model->converged, "loss", model->loss,
                  "sizes", size_list, "workers", workers, "deaths", workers - report->workers, "resumed",
                  report->first_round > 0, "seconds", seconds_of(&report->total), "seconds_per_iteration",
                  job->lloyd_rounds ? json_real(job->lloyd_seconds / (double)job->lloyd_rounds) : json_null());
    json_dumpf(summary, stdout, 0);
    putchar('\n');
    json_decref(summary);
}

static void say_summary(const kmeans_job *job, const kmeans_model *model, const double *sizes) {
    size_t empty = 0;
    for (size_t i = 0; i < job->clusters; i++) empty += sizes[i] == 0;
    if (empty)
        kmeans_say("%zu of the %zu clusters got no rows; the data may have too few distinct ones", empty,
                   job->clusters);
    kmeans_say("%zu x %zu, k = %zu: %s after %" PRIu64 " iteration%s, with loss %.8g", job->table.rows,
               job->table.width, job->clusters, model->converged ? "converged" : "stopped by --max-iter",
               model->iterations, model->iterations == 1 ? "" : "s", model->loss);
}

bool kmeans_report_result(const kmeans_job *job, const shoal_imru_report *report, int workers) {
    const kmeans_options *options = &job->options;
    const kmeans_model *model = report->model;
    const double *sizes = model->centres + job->clusters * job->table.width;
    kmeans_clear_progress();
    if (!options->quiet) say_summary(job, model, sizes);
    if (options->json)
        print_json(job, report, sizes, workers);
    else if (!options->centroids && !options->labels)
        kmeans_print_centroids(job, model->centres);
    return (fflush(stdout) == 0 && !ferror(stdout)) || kmeans_fail("cannot write the result: %s", strerror(errno));
}
