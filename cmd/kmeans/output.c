/* The files of centroids and labels. Both are written in full beside their places before either is renamed into it. */
#include "base/draft.h"
#include "job.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* One name for each file, which need not exist. */
static char *resolve(const char *path) {
    char *resolved = realpath(path, NULL);
    if (resolved) return resolved;
    char *copy = sh_duplicate_text(path), *folder = realpath(dirname(copy), NULL);
    const char *slash = strrchr(path, '/');
    resolved = folder ? sh_format("%s/%s", folder, slash ? slash + 1 : path) : sh_duplicate_text(path);
    free(folder);
    free(copy);
    return resolved;
}

static bool check_writable(const char *path) {
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!*path || (exists && S_ISDIR(status.st_mode)))
        return kmeans_fail("cannot write \"%s\": it names no file", path);
    char *target = resolve(path);
    bool good =
        ((!exists || access(path, W_OK) == 0) && (sh_is_special_file(path) || access(dirname(target), W_OK) == 0)) ||
        kmeans_fail("cannot write %s: %s", path, strerror(errno));
    free(target);
    return good;
}

static bool check_distinct(const char *written, const char *other) {
    if (!other || sh_is_special_file(written)) return true;
    char *a = resolve(written), *b = resolve(other);
    bool distinct = strcmp(a, b) != 0;
    free(a);
    free(b);
    return distinct || kmeans_fail("%s is named for two purposes, and one would overwrite the other", written);
}

bool kmeans_check_outputs(const kmeans_options *options) {
    enum { WRITTEN = 3, NAMED };
    const char *paths[NAMED] = {options->centroids, options->labels, options->checkpoint, options->data};
    for (size_t i = 0; i < WRITTEN; i++) {
        if (!paths[i]) continue;
        if (!check_writable(paths[i])) return false;
        if (paths[i] != options->centroids && !check_distinct(paths[i], options->init)) return false;
        for (size_t other = i + 1; other < NAMED; other++)
            if (!check_distinct(paths[i], paths[other])) return false;
    }
    return true;
}

/* With few digits, if they read back exactly, and never like an integer: a row of those could pass for a header. */
static void print_number(FILE *to, double value, char after) {
    char text[32];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value) break;
    }
    fprintf(to, "%s%s%c", text, strpbrk(text, ".e") ? "" : ".0", after);
}

static void print_centroids(FILE *to, const kmeans_job *job, const void *centres) {
    size_t width = job->table.width;
    for (size_t at = 0; at < job->clusters * width; at++)
        print_number(to, ((const double *)centres)[at], (at + 1) % width ? ',' : '\n');
}

static void print_labels(FILE *to, const kmeans_job *job, const void *labels) {
    const uint8_t *packed = labels;
    for (size_t row = 0; row < job->table.rows; row++) {
        uint32_t label = 0;
        for (size_t byte = 0; byte < kmeans_label_bytes(job); byte++) label |= (uint32_t)*packed++ << 8 * byte;
        fprintf(to, "%" PRIu32 "\n", label);
    }
}

typedef struct output {
    const char *path;
    void (*print)(FILE *to, const kmeans_job *job, const void *values);
    const void *values;
    sh_draft draft;
} output;

static bool cannot_write(const output *it) { return kmeans_fail("cannot write %s: %s", it->path, strerror(errno)); }

/* The draft's name is fixed, so that a leader removes what a dead one left. */
static bool write_draft(output *it, const kmeans_job *job) {
    if (!it->path) return true;
    if (!sh_draft_open(&it->draft, it->path)) return cannot_write(it);
    it->print(it->draft.file, job, it->values);
    return sh_draft_close(&it->draft) || cannot_write(it);
}

static bool settle(output *it, bool good) { return sh_draft_settle(&it->draft, good) || (good && cannot_write(it)); }

bool kmeans_write_outputs(const kmeans_job *job, const double *centres, const uint8_t *labels) {
    output first = {.path = job->options.centroids, .print = print_centroids, .values = centres};
    output second = {.path = job->options.labels, .print = print_labels, .values = labels};
    return settle(&second, settle(&first, write_draft(&first, job) && write_draft(&second, job)));
}

void kmeans_print_centroids(const kmeans_job *job, const double *centres) { print_centroids(stdout, job, centres); }
