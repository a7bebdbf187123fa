/* Reads the records of a CSV file from any place between two of them, passing over blank ones; and tells what a cell
 * holds. Lines end in LF, CRLF or CR. */
#ifndef KMEANS_RECORDS_H
#define KMEANS_RECORDS_H

#include "table.h"

#include <csv.h>
#include <fnmatch.h>

typedef struct kmeans_records {
    const kmeans_table *table;
    char separator;
    kmeans_position next;                /* of the first byte not yet taken */
    shoal_status status;                 /* of reading the file */
    size_t empty_rows, first_empty_line; /* of those passed over; the line counts from 1 */

    /* The last record. */
    kmeans_position start;
    size_t count;  /* of cells */
    bool unclosed; /* it has a quote that lasts to the end of the file */

    struct csv_parser parser;
    bool ended, in_quoted_cell;
    char *buffer, *text;
    size_t taken, filled, buffer_capacity, text_bytes, text_capacity;
    struct kmeans_field {
        size_t start; /* in `text` */
        bool quoted;
    } * fields;
    size_t field_capacity;
} kmeans_records;

void kmeans_records_open(kmeans_records *records, const kmeans_table *table, char separator, kmeans_position from);
shoal_status kmeans_records_close(kmeans_records *records);

/* False when no more start before the offset `limit`. Without `split` it is faster, and gives no cells. */
bool kmeans_records_next(kmeans_records *records, size_t limit, bool split);

void kmeans_records_skip_line(kmeans_records *records);

static inline char *kmeans_records_cell(const kmeans_records *records, size_t column) {
    return records->text + records->fields[column].start;
}

typedef enum kmeans_cell {
    KMEANS_EMPTY,
    KMEANS_MISSING, /* NA, nan, inf and the like */
    KMEANS_INTEGER,
    KMEANS_WITH_POINT,
    KMEANS_WITH_COMMA,
    KMEANS_FORMATTED, /* a number with a currency, a per cent sign or groups of thousands */
    KMEANS_TEXT,
} kmeans_cell;

kmeans_cell kmeans_cell_kind(const char *text);
static inline bool kmeans_cell_is_number(kmeans_cell kind) { return kind >= KMEANS_INTEGER && kind != KMEANS_TEXT; }

/* In any letter case, with the shell's extended patterns. A null text matches nothing. */
static inline bool kmeans_matches(const char *text, const char *pattern) {
    return text && fnmatch(pattern, text, FNM_CASEFOLD | FNM_EXTMATCH) == 0;
}

/* Leaves the text as it was. */
bool kmeans_cell_parse(char *text, char decimal, double *value);

#endif
