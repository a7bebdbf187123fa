/* Counting the rows, loading them, and the update that takes the job from phase to phase. Tolerance, the count of
 * iterations and empty clusters follow scikit-learn. Its other test, that no label has changed, needs no history here:
 * the same labels give the same sums, so the centres move by exactly zero. */
#include "job.h"

#include <inttypes.h>
#include <math.h>

enum { FORMAT = 2 };

/* Seeding draws one row, and then a few times 2k. */
enum { SAMPLINGS = 1 + 5, LEAST_SAMPLED = 32, LEAST_PARTITION_ROWS = 256, LEAST_CHUNK_BYTES = 4096 };

/* How many partitions to cut `total` into: a power of two, with `least_each` in each where there are several. */
static size_t count_partitions(size_t total, size_t least_each) {
    size_t parts = 256;
    while (parts > 1 && total / parts < least_each) parts /= 2;
    return parts;
}

/* ---- Counting the rows of a CSV file ---- */

/* Each partition counts a chunk, guessing that it starts at the first line in its range of bytes. The guess is wrong
 * where that line is inside quotes; the chunk before then ends elsewhere, and another round starts from there. The
 * model is the chunks as last counted. */

static shoal_status start_chunk(shoal_imru_step *step) {
    kmeans_chunk *counted = step->data = sh_allocate_zeroed(1, sizeof *counted);
    counted->begin = KMEANS_NEXT_LINE;
    return SHOAL_OK;
}

static void free_chunk(void *data, void *context) {
    (void)context;
    free(data);
}

static shoal_status count_chunk(shoal_imru_step *step) {
    const kmeans_job *job = step->context;
    const kmeans_chunk *chunks = step->model;
    kmeans_chunk *counted = step->data;
    size_t begin = step->round && step->partition ? chunks[step->partition - 1].end : KMEANS_NEXT_LINE;
    if (begin == KMEANS_NEXT_LINE || begin != counted->begin) {
        counted->begin = begin;
        if (kmeans_csv_count(&job->table, step->partition, step->partitions, counted) != SHOAL_OK)
            return shoal_imru_fail(step, "%s", sh_error_text());
    }
    memcpy(step->output, counted, sizeof *counted);
    return SHOAL_OK;
}

static shoal_status append(shoal_imru_step *step) {
    size_t before = step->output_bytes;
    shoal_status status = shoal_imru_resize(step, before + step->input_bytes);
    if (status == SHOAL_OK) memcpy((char *)step->output + before, step->input, step->input_bytes);
    return status;
}

static shoal_status check_chunks(shoal_imru_step *step) {
    const kmeans_chunk *chunks = step->input;
    step->stop = true;
    for (size_t i = 1; i < step->partitions; i++) step->stop &= chunks[i].begin == chunks[i - 1].end;
    shoal_status status = shoal_imru_resize(step, 0);
    return status == SHOAL_OK ? append(step) : status;
}

shoal_status kmeans_count_rows(shoal_group *world, kmeans_job *job, shoal_imru_report **report) {
    size_t chunks = count_partitions(job->table.bytes, LEAST_CHUNK_BYTES);
    shoal_status status =
        shoal_imru_run(world,
                       SHOAL_IMRU_JOB(.context = job, .partitions = chunks, .load = start_chunk, .unload = free_chunk,
                                      .map = count_chunk, .reduce = append, .output_bytes = sizeof(kmeans_chunk),
                                      .update = check_chunks, .death = kmeans_report_death),
                       report);
    if (status == SHOAL_OK) kmeans_csv_index(&job->table, (*report)->model, chunks);
    return status;
}

/* ---- Clustering ---- */

static shoal_status load(shoal_imru_step *step) {
    const kmeans_table *table = &((const kmeans_job *)step->context)->table;
    size_t first = kmeans_cut(table->rows, step->partition, step->partitions);
    size_t count = kmeans_cut(table->rows, step->partition + 1, step->partitions) - first;
    kmeans_partition *partition =
        kmeans_partition_create((kmeans_rows){NULL, count, table->width, table->single}, first);
    if (!partition)
        return shoal_imru_fail(step, "no memory for rows %zu to %zu of %s", first + 1, first + count, table->path);
    if (kmeans_table_read(table, first, &partition->rows) != SHOAL_OK) {
        kmeans_partition_free(partition);
        return shoal_imru_fail(step, "%s", sh_error_text());
    }
    shoal_imru_fingerprint(step, partition->rows.values, count * kmeans_row_bytes(&partition->rows));
    step->data = partition;
    return SHOAL_OK;
}

static void unload(void *data, void *context) {
    (void)context;
    kmeans_partition_free(data);
}

/* An update in progress. `next` starts as a copy of `model`, and has room for whatever the phase may add. */
typedef struct kmeans_update {
    const kmeans_job *job;
    size_t width;
    const kmeans_model *model;
    kmeans_partial total;
    kmeans_model *next;
    double *origin; /* a copy */
} kmeans_update;

static void start_lloyd(const kmeans_update *it) {
    it->next->phase = it->job->options.most_iterations ? KMEANS_LLOYD : KMEANS_LABEL;
    it->next->count = it->job->clusters;
    it->next->wanted = 0;
}

/* reference + sum / size, with the errors of the division and the addition put back, so that it is rounded once. */
static double mean_of(double reference, double sum, double size) {
    double offset = sum / size, mean = reference + offset, taken = mean - reference;
    return mean + ((reference - (mean - taken)) + (offset - taken) + fma(-offset, size, sum) / size);
}

/* Centroids that only label stay as they were given. */
static void take_mean(const kmeans_update *it) {
    bool may_shift = it->job->format > 1 && !kmeans_only_labels(&it->job->options);
    for (size_t column = 0; column < it->width; column++) {
        double reference = it->total.references[column];
        if (may_shift && kmeans_is_far_offset(reference, it->total.reaches[column])) it->origin[column] = reference;
        it->next->centres[column] = mean_of(reference - it->origin[column], it->total.sums[column], it->total.sizes[0]);
    }
    it->next->phase = KMEANS_VARIANCE;
}

static void take_variance(const kmeans_update *it) {
    it->next->tolerance = it->job->options.tolerance * (*it->total.loss / it->total.sizes[0] / (double)it->width);
    if (it->job->init) {
        for (size_t at = 0; at < it->job->clusters * it->width; at++)
            it->next->centres[at] = it->job->init[at] - it->origin[at % it->width];
        start_lloyd(it);
        return;
    }
    it->next->phase = KMEANS_SEED;
    it->next->count = 0;
    it->next->wanted = 1;
}

/* A candidate that repeats an earlier one has no rows. Sampling goes on until enough are distinct, or all rows are. */
static void take_sample(const kmeans_update *it) {
    const kmeans_model *model = it->model;
    size_t distinct = 0;
    for (size_t i = 0; i < model->count; i++) distinct += it->total.sizes[i] > 0;
    if (!it->total.pick_count || (model->samplings >= SAMPLINGS && distinct >= it->job->clusters)) {
        kmeans_choose_seeds(it->job, model, it->total.sizes, it->next->centres);
        start_lloyd(it);
        return;
    }
    for (size_t i = 0; i < it->total.pick_count; i++)
        memcpy(it->next->centres + it->next->count++ * it->width, kmeans_partial_pick(&it->total, i)->values,
               it->width * sizeof(double));
    it->next->samplings++;
    it->next->wanted = sh_max(2 * it->job->clusters, LEAST_SAMPLED);
}

/* Each empty cluster takes one of the rows that are farthest from their centres. */
static void fill_empty_clusters(const kmeans_update *it, double *sums, double *references, double *sizes) {
    for (size_t empty = 0, used = 0; empty < it->model->count && used < it->total.pick_count; empty++) {
        if (it->total.sizes[empty] > 0) continue;
        const kmeans_pick *far = kmeans_partial_pick(&it->total, used++);
        const double *reference = it->total.references + far->label * it->width;
        for (size_t column = 0; column < it->width; column++)
            sums[far->label * it->width + column] -= far->values[column] - reference[column];
        memcpy(references + empty * it->width, far->values, it->width * sizeof(double));
        sizes[far->label]--;
        sizes[empty] = 1;
    }
}

/* A cluster that is still empty goes to the place of the largest. */
static void move_centres(const kmeans_update *it) {
    size_t count = it->model->count, width = it->width, largest = 0;
    double *centres = memcpy(it->next->centres, it->total.sums, count * width * sizeof(double));
    double *sizes = memcpy(centres + count * width, it->total.sizes, count * sizeof(double));
    double *references = sh_duplicate(it->total.references, count * width * sizeof(double));
    fill_empty_clusters(it, centres, references, sizes);
    for (size_t centre = 0; centre < count; centre++) {
        for (size_t at = centre * width; sizes[centre] > 0 && at < (centre + 1) * width; at++)
            centres[at] = mean_of(references[at], centres[at], sizes[centre]);
        if (sizes[centre] > sizes[largest]) largest = centre;
    }
    for (size_t centre = 0; centre < count; centre++)
        if (sizes[centre] <= 0) memcpy(centres + centre * width, centres + largest * width, width * sizeof(double));
    free(references);
}

/* Empty clusters are rare, so the round is done again to pick rows for them. */
static void iterate(const kmeans_update *it) {
    const kmeans_model *model = it->model;
    kmeans_model *next = it->next;
    next->wanted = 0;
    for (size_t centre = 0; !model->wanted && centre < model->count; centre++)
        next->wanted += it->total.sizes[centre] == 0;
    if (next->wanted) return;

    move_centres(it);
    next->shift = it->job->kernels->distance(model->centres, next->centres, model->count * it->width);
    next->converged = next->shift <= model->tolerance;
    if (++next->iterations == it->job->options.most_iterations || next->converged) next->phase = KMEANS_LABEL;
}

static size_t model_bytes(size_t centres, size_t width) {
    return sizeof(kmeans_model) + centres * width * sizeof(double);
}

/* If the leader dies here, the next one writes the same files again. Standard output cannot be written twice, so what
 * goes there waits in the model for the job's end. */
static shoal_status finish(shoal_imru_step *step, const kmeans_update *it) {
    const kmeans_job *job = it->job;
    for (size_t at = 0; at < it->model->count * it->width; at++) it->next->centres[at] += it->origin[at % it->width];
    if (kmeans_write_outputs(job, it->next->centres, it->total.labels) != SHOAL_OK)
        return shoal_imru_fail(step, "%s", sh_error_text());
    step->stop = true;
    memcpy(it->next->centres + it->model->count * it->width, it->total.sizes, it->model->count * sizeof(double));
    size_t bytes = model_bytes(it->model->count, it->width + 1);
    size_t label_bytes = kmeans_is_standard_output(job->options.labels) ? job->table.rows * kmeans_label_bytes(job) : 0;
    SH_TRY(shoal_imru_resize(step, bytes + label_bytes));
    memcpy((char *)step->output + bytes, it->total.labels, label_bytes);
    return SHOAL_OK;
}

static shoal_status advance(shoal_imru_step *step, const kmeans_update *it) {
    it->next->loss = *it->total.loss;
    switch (it->model->phase) {
    case KMEANS_MEAN: take_mean(it); break;
    case KMEANS_VARIANCE: take_variance(it); break;
    case KMEANS_SEED: take_sample(it); break;
    case KMEANS_LLOYD: iterate(it); break;
    default: return finish(step, it);
    }
    memcpy(it->next->centres + it->next->count * it->width, it->origin, it->width * sizeof(double));
    return shoal_imru_resize(step, model_bytes(it->next->count + (it->job->format > 1), it->width));
}

static shoal_status update(shoal_imru_step *step) {
    kmeans_update it = {.job = step->context, .model = step->model};
    it.width = it.job->table.width;
    it.total = kmeans_partial_of(it.model, it.width, step->input, step->input_bytes);
    size_t most_centres = sh_max(it.model->count + it.total.pick_count, it.job->clusters);
    SH_TRY(shoal_imru_resize(step, model_bytes(most_centres + 1, it.width + 1)));
    it.next = step->output;
    const double *origin = kmeans_origin_of(it.job, it.model);
    it.origin = origin ? sh_duplicate(origin, it.width * sizeof *origin) : sh_allocate_zeroed(it.width, sizeof *origin);
    shoal_status status = advance(step, &it);
    free(it.origin);
    return status;
}

/* The description begins with the format, and stands at a fixed place near the start of a checkpoint. */
static int format_of(const char *checkpoint) {
    static const char FIRST[] = "kmeans 1:";
    char head[128];
    FILE *file = checkpoint ? fopen(checkpoint, "re") : NULL;
    size_t bytes = file ? fread(head, 1, sizeof head, file) : 0;
    if (file) fclose(file);
    return memmem(head, bytes, FIRST, strlen(FIRST)) ? 1 : FORMAT;
}

/* All that a checkpoint must share with this job, apart from the data and the first model. */
static char *describe(const kmeans_job *job) {
    const kmeans_options *options = &job->options;
    return sh_format("kmeans %d: %zu rows, %zu columns, -k %zu --seed %" PRIu64 " --max-iter %" PRIu64 " --tol %.15g%s",
                     job->format, job->table.rows, job->table.width, job->clusters, options->seed,
                     options->most_iterations, options->tolerance, job->init ? " --init" : "");
}

shoal_status kmeans_cluster(shoal_group *world, kmeans_job *job, shoal_imru_report **report) {
    /* The initial centroids ride along, so that a checkpoint of others is refused. */
    size_t width = job->table.width, bytes = model_bytes(1 + (job->init ? job->clusters : 0), width);
    kmeans_model *first = sh_allocate_zeroed(bytes, 1);
    *first = (kmeans_model){.phase = KMEANS_MEAN, .count = 1};
    if (job->init) memcpy(first->centres + width, job->init, job->clusters * width * sizeof(double));

    /* A partition's output should be small beside its rows. */
    size_t partitions = count_partitions(job->table.rows, sh_max(LEAST_PARTITION_ROWS, 8 * job->clusters));
    job->format = format_of(job->options.resume);
    char *description = describe(job);
    job->kernels = job->hamerly.kernels = kmeans_kernels_at(0);
    shoal_status status = shoal_imru_run(
        world,
        SHOAL_IMRU_JOB(.context = job, .partitions = partitions, .model = first, .model_bytes = bytes, .load = load,
                       .unload = unload, .map = kmeans_map, .reduce = kmeans_reduce, .update = update,
                       .progress = kmeans_report_progress, .death = kmeans_report_death, .options = description,
                       .checkpoint = job->options.checkpoint, .checkpoint_seconds = job->options.checkpoint_seconds,
                       .resume = job->options.resume),
        report);
    kmeans_hamerly_free(&job->hamerly);
    free(description);
    free(first);
    return status;
}
