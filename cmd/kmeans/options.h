/* The command line of `shoal kmeans`. */
#ifndef KMEANS_OPTIONS_H
#define KMEANS_OPTIONS_H

#include "table.h"

typedef struct kmeans_options {
    const char *data, *columns, *init, *centroids, *labels, *checkpoint, *resume;
    kmeans_dialect dialect;
    uint64_t workers, clusters; /* zero if not given */
    uint64_t seed, most_iterations;
    double tolerance, checkpoint_seconds;
    bool json, quiet, help;
} kmeans_options;

bool kmeans_options_parse(kmeans_options *options, int count, char **words);
void kmeans_print_help(void);

#endif
