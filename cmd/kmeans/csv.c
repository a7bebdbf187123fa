/* Counts and reads the rows of a CSV file whose dialect is known. */
#include "records.h"

static size_t chunk_offset(const kmeans_table *table, size_t index, size_t chunks) {
    return table->start.offset + kmeans_cut(table->bytes - table->start.offset, index, chunks);
}

shoal_status kmeans_csv_count(const kmeans_table *table, size_t index, size_t chunks, kmeans_chunk *chunk) {
    bool seeks = chunk->begin == KMEANS_NEXT_LINE && index > 0;
    size_t from = chunk->begin == KMEANS_NEXT_LINE ? chunk_offset(table, index, chunks) - seeks : chunk->begin;
    kmeans_records records;
    kmeans_records_open(&records, table, table->dialect.separator, (kmeans_position){.offset = from});
    if (seeks) kmeans_records_skip_line(&records);
    kmeans_position begin = records.next;
    for (size_t limit = chunk_offset(table, index + 1, chunks); kmeans_records_next(&records, limit, false);) continue;
    *chunk = (kmeans_chunk){.begin = begin.offset,
                            .end = records.next.offset,
                            .lines = records.next.line - begin.line,
                            .rows = records.next.row,
                            .empty_rows = records.empty_rows,
                            .first_empty_line = records.first_empty_line - begin.line};
    return kmeans_records_close(&records);
}

void kmeans_csv_index(kmeans_table *table, const kmeans_chunk *chunks, size_t count) {
    table->index = sh_allocate_zeroed(count, sizeof *table->index);
    table->index_count = count;
    for (size_t i = 0, line = table->start.line; i < count; i++) {
        table->index[i] = (kmeans_position){chunks[i].begin, line, table->rows};
        if (!table->empty_rows) table->first_empty_line = line + chunks[i].first_empty_line;
        table->empty_rows += chunks[i].empty_rows;
        line += chunks[i].lines;
        table->rows += chunks[i].rows;
    }
}

static const char *cell_fault(const char *text) {
    switch (kmeans_cell_kind(text)) {
    case KMEANS_MISSING: return "is missing or not finite";
    case KMEANS_WITH_POINT:
        return "has a point, but the decimal mark is a comma; remove separators of thousands, or give --decimal .";
    case KMEANS_WITH_COMMA:
        return "has a comma, but the decimal mark is a point; remove separators of thousands, or give --decimal ,";
    case KMEANS_FORMATTED:
        return "is not a plain number; save it with an ASCII minus, and without a unit or separators of thousands";
    default: return "is not a number; see --columns and --header";
    }
}

static shoal_status parse_cell(const kmeans_records *records, size_t column, double *value) {
    const kmeans_table *table = records->table;
    char *text = kmeans_records_cell(records, column);
    bool parsed = kmeans_cell_parse(text, table->dialect.decimal, value);
    const char *fault = parsed ? kmeans_value_fault(*value) : cell_fault(text);
    if (!fault) return SHOAL_OK;
    const char *name = kmeans_table_name_column(table, column);
    if (!*text)
        return sh_fail(SHOAL_INVALID, "%s: line %zu, %s: the value is missing", table->path, records->start.line + 1,
                       name);
    return sh_fail(SHOAL_INVALID, "%s: line %zu, %s: \"%.60s\" %s", table->path, records->start.line + 1, name, text,
                   fault);
}

/* A spreadsheet's last row of totals would get a cluster of its own. */
static bool is_totals(const kmeans_records *records) {
    return records->next.row == records->table->rows && records->count &&
           kmeans_matches(kmeans_records_cell(records, 0), "@(total|totals|total:|grand total|sum)");
}

static shoal_status parse_record(const kmeans_records *records, double *values) {
    const kmeans_table *table = records->table;
    size_t line = records->start.line + 1, count = records->count, expected = table->column_count;
    if (records->unclosed)
        return sh_fail(SHOAL_INVALID, "%s: line %zu, column %zu: a quote is never closed", table->path, line,
                       count + 1);
    if (is_totals(records))
        return sh_fail(
            SHOAL_INVALID,
            "%s: line %zu, column 1: \"%s\" looks like a row of totals; remove it, or rename it if it is data",
            table->path, line, kmeans_records_cell(records, 0));
    while (count > expected && !*kmeans_records_cell(records, count - 1)) count--;
    if (count != expected)
        return sh_fail(SHOAL_INVALID, "%s: line %zu, column %zu: the row has %zu column%s, not %zu", table->path, line,
                       sh_min(count, expected) + 1, count, count == 1 ? "" : "s", expected);
    for (size_t i = 0; i < table->width; i++) SH_TRY(parse_cell(records, table->chosen[i], &values[i]));
    return SHOAL_OK;
}

shoal_status kmeans_csv_read(const kmeans_table *table, size_t first, const kmeans_rows *rows) {
    size_t nearest = 0;
    while (nearest + 1 < table->index_count && table->index[nearest + 1].row <= first) nearest++;
    kmeans_records records;
    kmeans_records_open(&records, table, table->dialect.separator, table->index[nearest]);
    shoal_status status = SHOAL_OK;
    for (size_t row = records.next.row; status == SHOAL_OK && row < first + rows->count; row++) {
        if (!kmeans_records_next(&records, SIZE_MAX, row >= first))
            status = records.status ?: sh_fail(SHOAL_INVALID, "%s has changed while it was being read", table->path);
        else if (row >= first)
            status = parse_record(&records, (double *)rows->values + (row - first) * rows->width);
    }
    return kmeans_records_close(&records) ?: status;
}
