/* Reads the records of a CSV file from any place between two of them, passing over blank ones; and tells what a cell
 * holds. Lines end in LF, CRLF or CR. */
#ifndef KMEANS_RECORDS_H
#define KMEANS_RECORDS_H

#include "table.h"

#include <csv.h>

typedef struct kmeans_records {
    const kmeans_table *table;
    char separator;
    kmeans_mark next; /* of the first byte not yet taken */
    bool failed;      /* the file could not be read */

    /* The last record. */
    kmeans_mark mark;
    size_t count;  /* of cells */
    bool unclosed; /* it has a quote that lasts to the end of the file */

    struct csv_parser parser;
    bool ended;
    char *buffer, *text;
    size_t taken, filled, buffer_capacity, text_bytes, text_capacity;
    size_t *starts, start_capacity;
} kmeans_records;

void kmeans_records_open(kmeans_records *records, const kmeans_table *table, char separator, kmeans_mark from);

/* False if reading failed. */
bool kmeans_records_close(kmeans_records *records);

/* False when no more start before the offset `limit`. Without `split` it is faster, and gives no cells. */
bool kmeans_records_next(kmeans_records *records, size_t limit, bool split);

void kmeans_records_skip_line(kmeans_records *records);

static inline char *kmeans_records_cell(const kmeans_records *records, size_t column) {
    return records->text + records->starts[column];
}

typedef enum kmeans_cell {
    KMEANS_EMPTY,
    KMEANS_ABSENT, /* NA, nan, inf and the like */
    KMEANS_INTEGER,
    KMEANS_POINTED,
    KMEANS_COMMAED,
    KMEANS_DRESSED, /* a number with a currency, a per cent sign or groups of thousands */
    KMEANS_TEXT,
} kmeans_cell;

kmeans_cell kmeans_cell_kind(const char *text);
static inline bool kmeans_cell_is_number(kmeans_cell kind) { return kind >= KMEANS_INTEGER && kind != KMEANS_TEXT; }

/* Leaves the text as it was. */
bool kmeans_cell_parse(char *text, char decimal, double *value);

#endif
