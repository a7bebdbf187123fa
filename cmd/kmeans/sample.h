/* The first records of a CSV file, from which dialect.c and header.c work out how it is written. */
#ifndef KMEANS_SAMPLE_H
#define KMEANS_SAMPLE_H

#include "records.h"

#include <string.h>

typedef struct kmeans_sample_cell {
    char *text;
    kmeans_cell kind;
    bool quoted;
} kmeans_sample_cell;

typedef struct kmeans_record {
    kmeans_position begin, end;
    size_t count;
    kmeans_sample_cell *cells;
    char *text;
    size_t numbers, texts, number_bytes;
    bool is_comment; /* it began with "# ", as NumPy's headers do. That is dropped, and its numbers do not count. */
} kmeans_record;

typedef struct kmeans_sample {
    char separator;
    kmeans_record *records;
    size_t count;
    size_t width;        /* of most records that have numbers */
    size_t number_bytes; /* in those */
} kmeans_sample;

static inline bool kmeans_is_whole(const kmeans_sample_cell *cell) {
    return cell->kind == KMEANS_INTEGER && !strpbrk(cell->text, "eE");
}

/* Names the table's columns, says which to leave out, and sets `first` to the first record of data. */
shoal_status kmeans_read_header(kmeans_table *table, const kmeans_sample *sample, size_t *first);

#endif
