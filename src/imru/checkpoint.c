/* Checkpoint files.
 *
 * A file may have several writers: both sides of a split network have a leader, and two jobs may be given one path.
 * They take no lock, which a lost host could hold for ever. A writer finishes its draft, removes the drafts of all
 * others, looks at what the file holds, and only then renames. Of two that overlap, at least one so loses its draft and
 * starts again, and the file cannot change between a writer's look and its renaming. */
#include "imru/checkpoint.h"

#include "base/draft.h"
#include "base/hash.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { FORMAT = 1 };
static const char MAGIC[8] = "SHOALIMR";

/* The fields of the header, each eight bytes and little-endian. The options, the model and a checksum follow. */
enum {
    AT_MAGIC,
    AT_FORMAT,
    AT_ROUND,
    AT_PARTITIONS,
    AT_FIRST_MODEL,
    AT_DATA,
    AT_OPTIONS_BYTES,
    AT_MODEL_BYTES,
    FIELDS
};
typedef struct imru_checkpoint_header {
    uint64_t fields[FIELDS];
} imru_checkpoint_header;

static uint64_t field(const imru_checkpoint_header *header, int at) { return le64toh(header->fields[at]); }

static uint64_t checksum(const imru_checkpoint_header *header, const char *options, const char *model) {
    uint64_t sum = sh_hash(options, field(header, AT_OPTIONS_BYTES), sh_hash(header, sizeof *header, 0));
    return htole64(sh_hash(model, field(header, AT_MODEL_BYTES), sum));
}

static bool put(FILE *file, const void *data, size_t bytes) { return fwrite(data, 1, bytes, file) == bytes; }
static bool get(FILE *file, void *data, size_t bytes) { return fread(data, 1, bytes, file) == bytes; }

static shoal_status cannot_write(const char *path) { return sh_fail_system("cannot write the checkpoint %s", path); }
static shoal_status cannot_read(const char *path) { return sh_fail_system("cannot read the checkpoint %s", path); }

/* ---- Reading ---- */

static shoal_status read_header(const char *path, FILE *file, imru_checkpoint_header *header) {
    struct stat facts;
    size_t got = fread(header, 1, sizeof *header, file);
    if (ferror(file) || fstat(fileno(file), &facts) != 0) return cannot_read(path);
    if (got < sizeof MAGIC || memcmp(header, MAGIC, sizeof MAGIC) != 0)
        return sh_fail(SHOAL_INVALID, "%s is not a checkpoint%s", path, got ? "" : ": it is empty");
    uint64_t bytes = (uint64_t)facts.st_size, options_bytes = field(header, AT_OPTIONS_BYTES),
             model_bytes = field(header, AT_MODEL_BYTES);
    if (got == sizeof *header && field(header, AT_FORMAT) != FORMAT)
        return sh_fail(SHOAL_INVALID,
                       "the checkpoint %s is damaged, or of a later release: its format is %" PRIu64 ", not %d", path,
                       field(header, AT_FORMAT), FORMAT);
    if (options_bytes > bytes || model_bytes > bytes ||
        sizeof *header + options_bytes + model_bytes + sizeof(uint64_t) != bytes)
        return sh_fail(SHOAL_INVALID,
                       "the checkpoint %s is damaged: its length, %" PRIu64 " bytes, is not what its header says", path,
                       bytes);
    return SHOAL_OK;
}

static shoal_status read_options(const char *path, FILE *file, imru_checkpoint_header *header,
                                 sh_imru_buffer *options) {
    SH_TRY(read_header(path, file, header));
    SH_TRY(sh_imru_buffer_resize(options, field(header, AT_OPTIONS_BYTES) + 1));
    options->data[--options->bytes] = '\0';
    return get(file, options->data, options->bytes) ? SHOAL_OK : cannot_read(path);
}

static shoal_status read_model(const char *path, FILE *file, const imru_checkpoint_header *header, const char *options,
                               sh_imru_buffer *model) {
    uint64_t sum;
    SH_TRY(sh_imru_buffer_resize(model, field(header, AT_MODEL_BYTES)));
    if (!get(file, model->data, model->bytes) || !get(file, &sum, sizeof sum)) return cannot_read(path);
    if (sum == checksum(header, options, model->data)) return SHOAL_OK;
    return sh_fail(SHOAL_INVALID, "the checkpoint %s is damaged: its checksum is wrong", path);
}

static shoal_status compare(const char *path, const imru_checkpoint_header *header, const char *options,
                            const sh_imru_identity *identity) {
    if (strcmp(options, identity->options) != 0)
        return sh_fail(SHOAL_INVALID, "the checkpoint %s is from other options: \"%s\", not \"%s\"", path, options,
                       identity->options);
    if (field(header, AT_PARTITIONS) != identity->partitions)
        return sh_fail(SHOAL_INVALID, "the checkpoint %s is from a job of %" PRIu64 " partitions, not %" PRIu64, path,
                       field(header, AT_PARTITIONS), identity->partitions);
    if (field(header, AT_FIRST_MODEL) != identity->first_model)
        return sh_fail(SHOAL_INVALID, "the checkpoint %s is from a job that started with another model", path);
    if (identity->data && field(header, AT_DATA) && field(header, AT_DATA) != identity->data)
        return sh_fail(SHOAL_INVALID, "the checkpoint %s is from other data", path);
    return SHOAL_OK;
}

shoal_status sh_imru_checkpoint_read(const char *path, sh_imru_identity *identity, uint64_t *round,
                                     sh_imru_buffer *model) {
    FILE *file = fopen(path, "re");
    if (!file) return cannot_read(path);
    imru_checkpoint_header header = {0};
    sh_imru_buffer options = {0};
    shoal_status status = read_options(path, file, &header, &options);
    if (status == SHOAL_OK) status = read_model(path, file, &header, options.data, model);
    if (status == SHOAL_OK) status = compare(path, &header, options.data, identity);
    fclose(file);
    sh_imru_buffer_free(&options);
    SH_TRY(status);
    *round = field(&header, AT_ROUND);
    identity->data = field(&header, AT_DATA);
    return SHOAL_OK;
}

/* ---- What may be replaced ---- */

static shoal_status refuse(void) {
    return sh_fail(SHOAL_INVALID, "%s, so it will not be overwritten; remove it, or name another file",
                   sh_error_text());
}

static bool is_damaged(const char *path, FILE *file, const imru_checkpoint_header *header, const char *options) {
    sh_imru_buffer model = {0};
    shoal_status status = read_model(path, file, header, options, &model);
    sh_imru_buffer_free(&model);
    return status == SHOAL_INVALID;
}

/* A file that is empty, or begins as ours do but is damaged, is worth nothing. */
static bool is_worthless(const imru_checkpoint_header *header, FILE *file) {
    bool is_ours = memcmp(header, MAGIC, sizeof MAGIC) == 0 && field(header, AT_FORMAT) <= FORMAT;
    return is_ours || ftell(file) == 0;
}

/* A checkpoint that was written before the data was loaded is of round 0, and must not replace one that knows it. */
static bool is_further(const imru_checkpoint_header *header, const sh_imru_identity *identity, uint64_t round) {
    return field(header, AT_ROUND) > round || (field(header, AT_DATA) && !identity->data);
}

/* Fills `kept` with the header of a checkpoint of this job that is further on than `round`, if the file holds one. */
static shoal_status examine(const char *path, FILE *file, const sh_imru_identity *identity, uint64_t round,
                            imru_checkpoint_header *kept) {
    imru_checkpoint_header header = {0};
    sh_imru_buffer options = {0};
    shoal_status status = read_options(path, file, &header, &options);
    if (status == SHOAL_OK) {
        status = compare(path, &header, options.data, identity);
        bool matters = status != SHOAL_OK || is_further(&header, identity, round);
        if (matters && is_damaged(path, file, &header, options.data))
            status = SHOAL_OK;
        else if (matters)
            *kept = header;
    } else if (status == SHOAL_INVALID && is_worthless(&header, file)) {
        status = SHOAL_OK;
    }
    sh_imru_buffer_free(&options);
    return status == SHOAL_INVALID ? refuse() : status;
}

static shoal_status examine_path(const char *path, const sh_imru_identity *identity, uint64_t round,
                                 imru_checkpoint_header *kept) {
    *kept = (imru_checkpoint_header){0};
    if (sh_is_special_file(path)) {
        sh_set_error("%s is not a checkpoint", path);
        return refuse();
    }
    FILE *file = fopen(path, "re");
    if (!file) return errno == ENOENT ? SHOAL_OK : cannot_write(path);
    shoal_status status = examine(path, file, identity, round, kept);
    fclose(file);
    return status;
}

shoal_status sh_imru_checkpoint_check(const char *path, const sh_imru_identity *identity, uint64_t *round) {
    imru_checkpoint_header kept;
    SH_TRY(examine_path(path, identity, *round, &kept));
    *round = field(&kept, AT_ROUND);
    return sh_draft_check(path) == SHOAL_OK ? SHOAL_OK : cannot_write(path);
}

/* ---- Writing ---- */

static bool put_whole(FILE *file, const sh_imru_identity *identity, uint64_t round, const sh_imru_buffer *model) {
    const char *options = identity->options;
    imru_checkpoint_header header = {
        {0, FORMAT, round, identity->partitions, identity->first_model, identity->data, strlen(options), model->bytes}};
    for (int at = 0; at < FIELDS; at++) header.fields[at] = htole64(header.fields[at]);
    memcpy(&header.fields[AT_MAGIC], MAGIC, sizeof MAGIC);
    uint64_t sum = checksum(&header, options, model->data);
    return put(file, &header, sizeof header) && put(file, options, strlen(options)) &&
           put(file, model->data, model->bytes) && put(file, &sum, sizeof sum);
}

/* The first look spares the other writers a rival that would not replace the file anyway. */
static shoal_status write_once(const char *path, const sh_imru_identity *identity, uint64_t round,
                               const sh_imru_buffer *model, sh_draft *draft) {
    imru_checkpoint_header kept;
    SH_TRY(examine_path(path, identity, round, &kept));
    if (field(&kept, AT_MAGIC)) return SHOAL_OK;
    bool is_written =
        sh_draft_open(draft, path) && put_whole(draft->file, identity, round, model) && sh_draft_close(draft);
    if (is_written) sh_draft_remove_others(path, draft);
    shoal_status status = is_written ? examine_path(path, identity, round, &kept) : cannot_write(path);
    bool replaces = status == SHOAL_OK && !field(&kept, AT_MAGIC);
    return sh_draft_settle(draft, replaces) || !replaces ? status : cannot_write(path);
}

shoal_status sh_imru_checkpoint_write(const char *path, const sh_imru_identity *identity, uint64_t round,
                                      const sh_imru_buffer *model) {
    for (;;) {
        sh_draft draft = {0};
        shoal_status status = write_once(path, identity, round, model, &draft);
        if (!draft.was_removed) return status;
    }
}
