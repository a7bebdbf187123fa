/* Checking a job, and filling in its defaults. */
#include "imru/worker.h"

#include <string.h>

enum { DEFAULT_PARTITIONS = 64, MOST_PARTITIONS = 1 << 20, DEFAULT_CHECKPOINT_SECONDS = 60 };

/* Integers wrap, so signed ones add as unsigned. */
#define ADDER(name, type, parts)                                                               \
    static void name(void *left, const void *right, size_t count, void *context) {             \
        typedef type element;                                                                  \
        element *restrict to = left;                                                           \
        const element *restrict from = right;                                                  \
        (void)context;                                                                         \
        for (size_t at = 0; at < count * (parts); at++) to[at] = (element)(to[at] + from[at]); \
    }
ADDER(add_8, uint8_t, 1)
ADDER(add_16, uint16_t, 1)
ADDER(add_32, uint32_t, 1)
ADDER(add_64, uint64_t, 1)
ADDER(add_floats, float, 1)
ADDER(add_doubles, double, 1)
ADDER(add_float_pairs, float, 2)
ADDER(add_double_pairs, double, 2)

static const struct {
    size_t bytes;
    shoal_combine *add;
} TYPES[] = {[SHOAL_BYTE] = {1, NULL},
             [SHOAL_BOOL] = {1, NULL},
             [SHOAL_INT8] = {1, add_8},
             [SHOAL_INT16] = {2, add_16},
             [SHOAL_INT32] = {4, add_32},
             [SHOAL_INT64] = {8, add_64},
             [SHOAL_UINT8] = {1, add_8},
             [SHOAL_UINT16] = {2, add_16},
             [SHOAL_UINT32] = {4, add_32},
             [SHOAL_UINT64] = {8, add_64},
             [SHOAL_FLOAT] = {4, add_floats},
             [SHOAL_DOUBLE] = {8, add_doubles},
             [SHOAL_FLOAT_COMPLEX] = {8, add_float_pairs},
             [SHOAL_DOUBLE_COMPLEX] = {16, add_double_pairs}};

static shoal_status require(bool holds, const char *otherwise) {
    return holds ? SHOAL_OK : sh_fail(SHOAL_INVALID, "%s", otherwise);
}

/* A program built for a later release runs as long as it leaves that release's fields at zero. */
static shoal_status check_size(const shoal_imru_job *job) {
    SH_TRY(require(job, "the job is NULL"));
    SH_TRY(require(job->struct_size >= sizeof *job, "the job has no .struct_size; make it with SHOAL_IMRU_JOB"));
    for (size_t at = sizeof *job; at < job->struct_size; at++)
        if (((const char *)job)[at]) return sh_fail(SHOAL_UNSUPPORTED, "the job sets a field of a later release");
    return SHOAL_OK;
}

static bool is_whole(const shoal_codec *codec) {
    return !codec || (codec->struct_size >= sizeof *codec && codec->encode && codec->decode && codec->free);
}

static shoal_status check_functions(const shoal_imru_job *job) {
    SH_TRY(require(job->map && job->update, "the job needs .map and .update"));
    SH_TRY(require(job->load || !job->unload, ".unload needs .load"));
    SH_TRY(require(job->type || !job->combine, ".combine needs a .type"));
    SH_TRY(require(!!job->reduce + !!job->type + !!job->output_codec == 1,
                   "the job needs exactly one of .reduce, .type and .output_codec"));
    SH_TRY(require(is_whole(job->model_codec) && is_whole(job->output_codec),
                   "a codec is made with SHOAL_CODEC, and needs .encode, .decode and .free"));
    SH_TRY(require(!job->output_codec || job->output_codec->combine, ".output_codec needs .combine"));
    SH_TRY(require(!job->output_codec || !job->output_bytes, ".output_codec stands in place of .output_bytes"));
    SH_TRY(require(!job->model_codec || !job->model_bytes, ".model_codec stands in place of .model_bytes"));
    SH_TRY(require(job->model || (!job->model_bytes && !job->model_codec), ".model is NULL"));
    return require(!job->model || job->model_bytes || job->model_codec, ".model needs .model_bytes or .model_codec");
}

static shoal_status check_options(const shoal_imru_job *job) {
    if (job->partitions > MOST_PARTITIONS)
        return sh_fail(SHOAL_INVALID, ".partitions is %zu, and the most is %d", job->partitions, MOST_PARTITIONS);
    if (job->fan_out < SHOAL_FLAT) return sh_fail(SHOAL_INVALID, ".fan_out is %d, which is no topology", job->fan_out);
    SH_TRY(require(job->least_workers >= 0, ".least_workers is negative"));
    SH_TRY(require(job->checkpoint_seconds >= 0, ".checkpoint_seconds is negative, or no number"));
    SH_TRY(require(!job->checkpoint || *job->checkpoint, "the name of the checkpoint is empty"));
    return require(job->checkpoint || (!job->checkpoint_rounds && job->checkpoint_seconds == 0),
                   ".checkpoint_rounds and .checkpoint_seconds need a .checkpoint");
}

static shoal_status take_type(sh_imru_worker *worker, const shoal_imru_job *job) {
    bool is_listed = job->type < SH_COUNT_OF(TYPES);
    SH_TRY(require(is_listed || (job->type & 0xff) == 0, ".type is not one such as SHOAL_DOUBLE"));
    size_t bytes = worker->element_bytes = is_listed ? TYPES[job->type].bytes : job->type >> 8;
    worker->combine = job->combine || !is_listed ? job->combine : TYPES[job->type].add;
    SH_TRY(require(worker->combine, "elements of this .type cannot be added, so it needs .combine"));
    if (job->output_bytes % bytes)
        return sh_fail(SHOAL_INVALID, ".output_bytes is %zu, but an element has %zu", job->output_bytes, bytes);
    if (job->chunk_bytes && job->output_bytes) worker->slice_bytes = sh_max(job->chunk_bytes / bytes, 1) * bytes;
    return SHOAL_OK;
}

static shoal_status check(sh_imru_worker *worker, const shoal_imru_job *job) {
    SH_TRY(check_size(job));
    SH_TRY(check_functions(job));
    SH_TRY(check_options(job));
    return job->type ? take_type(worker, job) : SHOAL_OK;
}

shoal_status sh_imru_take_job(sh_imru_worker *worker, const shoal_imru_job *job) {
    shoal_status status = check(worker, job);
    shoal_imru_job *taken = &worker->job;
    if (status == SHOAL_OK) *taken = *job;
    if (!taken->partitions) taken->partitions = DEFAULT_PARTITIONS;
    if (!taken->token) taken->token = &sh_imru_signal_token;
    if (!taken->checkpoint_rounds && taken->checkpoint_seconds == 0)
        taken->checkpoint_seconds = DEFAULT_CHECKPOINT_SECONDS;
    worker->identity =
        (sh_imru_identity){.options = taken->options ? taken->options : "", .partitions = taken->partitions};
    worker->options = *SHOAL_WITH(.token = taken->token);
    return status;
}
