/* A file of rows, CSV or .npy. Opening it reads only its head; any range of rows can then be read by itself. */
#ifndef KMEANS_TABLE_H
#define KMEANS_TABLE_H

#include "nearest.h"

typedef enum kmeans_header { KMEANS_HEADER_DETECT, KMEANS_HEADER_YES, KMEANS_HEADER_NO } kmeans_header;

/* How a CSV file is written. Zero is for "find out". */
typedef struct kmeans_dialect {
    char separator, decimal;
    kmeans_header header;
} kmeans_dialect;

/* A place in a CSV file between two records, and how many lines and rows of data come before it. */
typedef struct kmeans_mark {
    size_t offset, line, row;
} kmeans_mark;

typedef struct kmeans_column {
    char *name;           /* NULL without a header */
    const char *left_out; /* why, unless it is used by default */
} kmeans_column;

typedef struct kmeans_table {
    const char *path;
    int descriptor;
    size_t bytes;
    kmeans_mark start; /* of the data */
    size_t rows;       /* of a CSV file, only once it has marks */
    bool single;       /* floats hold every value exactly */
    kmeans_column *columns;
    size_t column_count;
    size_t *chosen, width; /* the columns in use */

    bool is_npy;
    struct {
        char kind;
        size_t item_bytes;
        bool swapped, by_column;
    } npy;

    kmeans_dialect dialect;
    size_t title_lines; /* above the header or the data */
    const char *doubt;  /* about the header */
    kmeans_mark *marks;
    size_t mark_count;
} kmeans_table;

/* Close it whether or not this succeeds. */
bool kmeans_table_open(kmeans_table *table, const char *path, kmeans_dialect dialect);
void kmeans_table_close(kmeans_table *table);

/* `list` holds names, numbers from 1 and ranges of them, between commas. NULL chooses the columns of numbers. */
bool kmeans_table_choose(kmeans_table *table, const char *list);

/* Chooses the columns that `other` uses, by name. False, and no error, unless it has them all. */
bool kmeans_table_choose_like(kmeans_table *table, const kmeans_table *other);

/* Says what was left out or assumed. */
void kmeans_table_give_notices(const kmeans_table *table, bool of_columns);

/* Fills `rows`, which has the table's width, from row `first` on. */
bool kmeans_table_read(const kmeans_table *table, size_t first, const kmeans_rows *rows);

/* ---- For the formats ---- */

bool kmeans_table_read_bytes(const kmeans_table *table, size_t offset, void *to, size_t bytes);

/* Such as `column 2 ("height")`. It lasts until the next call. */
const char *kmeans_table_name_column(const kmeans_table *table, size_t column);

/* What is wrong with a value, or NULL. */
const char *kmeans_value_fault(double value);

bool kmeans_npy_open(kmeans_table *table);
bool kmeans_npy_read(const kmeans_table *table, size_t first, const kmeans_rows *rows);

bool kmeans_csv_open(kmeans_table *table);
bool kmeans_csv_read(const kmeans_table *table, size_t first, const kmeans_rows *rows);

/* The records of a CSV file that start in some range of bytes: where they begin and end, and what they add up to. */
typedef struct kmeans_piece {
    size_t begin, end, lines, rows;
} kmeans_piece;

#define KMEANS_NEXT_LINE SIZE_MAX

/* Counts the piece from piece->begin, or if that is KMEANS_NEXT_LINE, from the first line that starts in its range. */
bool kmeans_csv_count(const kmeans_table *table, size_t index, size_t pieces, kmeans_piece *piece);

/* Gives the table its marks and its number of rows, from pieces that join up. */
void kmeans_csv_mark(kmeans_table *table, const kmeans_piece *pieces, size_t count);

#endif
