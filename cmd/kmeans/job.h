/* k-means as an IMRU job. The model holds the phase and all else that lasts from round to round. Partitions are ranges
 * of rows that depend only on the size of the table and on k, so the format of the file does not change a bit. */
#ifndef KMEANS_JOB_H
#define KMEANS_JOB_H

#include "options.h"
#include "share.h"

#include <shoal/imru.h>

/* Checkpoints store these numbers, and the model as it is. */
typedef enum kmeans_phase {
    KMEANS_MEAN,     /* with one centre, at zero */
    KMEANS_VARIANCE, /* with one centre, at the mean */
    KMEANS_SEED,     /* the centres are candidates */
    KMEANS_LLOYD,
    KMEANS_LABEL,
} kmeans_phase;

typedef struct kmeans_model {
    uint64_t phase;
    uint64_t count;  /* of centres */
    uint64_t wanted; /* how many rows this round picks */
    uint64_t samplings, iterations, converged;
    double tolerance; /* in the data's units */
    double loss, shift;
    double centres[]; /* after the last round, they are followed by the sizes of their clusters */
} kmeans_model;

/* A row that a round picked, by the highest keys and then the lowest rows. */
typedef struct kmeans_pick {
    double key;
    uint64_t row, label;
    double values[];
} kmeans_pick;

/* What a round finds in some partitions, as a view of an output. */
typedef struct kmeans_tally {
    double *loss, *sizes, *sums; /* one array, which reducing adds up; only some phases have sums */
    size_t numbers;              /* in that array */
    char *picks;
    size_t pick_count, pick_bytes;
    uint8_t *labels; /* in the place of picks, in the last phase */
} kmeans_tally;

typedef struct kmeans_job {
    kmeans_options options;
    kmeans_table table;
    size_t clusters;
    double *init;

    kmeans_guide guide;
    uint64_t guide_round; /* plus one */

    /* For the reports of this worker. */
    bool shows_progress;
    double shown_at, lloyd_seconds, first_shift;
    uint64_t lloyd_rounds, iterations_seen, first_iteration;
    bool *mourned; /* by rank */
} kmeans_job;

/* The leader collects every label, so each travels in as few bytes as it can, the lowest first. */
static inline size_t kmeans_label_bytes(const kmeans_job *job) {
    return job->clusters <= 1 << 8 ? 1 : job->clusters <= 1 << 16 ? 2 : 4;
}

/* ---- survey.c ---- */

/* Counts the rows of a CSV table, as a job of its own in which each worker reads a part. */
shoal_status kmeans_survey(shoal_group *world, kmeans_job *job, shoal_imru_report **report);

/* ---- job.c ---- */

shoal_status kmeans_cluster(shoal_group *world, kmeans_job *job, shoal_imru_report **report);

/* ---- tally.c ---- */

kmeans_tally kmeans_tally_of(const kmeans_model *model, size_t width, const void *output, size_t bytes);

static inline kmeans_pick *kmeans_tally_pick(const kmeans_tally *tally, size_t index) {
    return (kmeans_pick *)(void *)(tally->picks + index * tally->pick_bytes);
}

shoal_imru_function kmeans_map, kmeans_reduce;

/* ---- seeding.c ---- */

/* In (0, 1], and a function of its arguments alone. */
double kmeans_random(uint64_t seed, uint64_t stream, uint64_t index);

/* Chooses job->clusters of the model's candidates, given how many rows are nearest to each. */
void kmeans_choose_seeds(const kmeans_job *job, const kmeans_model *model, const double *weights, double *seeds);

/* ---- output.c ---- */

/* Before any work: that the files can be written, and that none would replace another or the data. */
bool kmeans_check_outputs(const kmeans_options *options);
bool kmeans_write_outputs(const kmeans_job *job, const double *centres, const uint8_t *labels);
void kmeans_print_centroids(const kmeans_job *job, const double *centres);

/* ---- report.c ---- */

void kmeans_report_progress(const shoal_imru_report *report, void *context);
void kmeans_report_death(int rank, int signal, const shoal_imru_report *report, void *context);
bool kmeans_report_result(const kmeans_job *job, const shoal_imru_report *report, int workers);

#endif
