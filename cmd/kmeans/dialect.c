/* Works out the separator and the decimal mark of a CSV file from its first records. What could be read in two ways is
 * refused, with the option that decides it. */
#include "sample.h"

enum { SAMPLE_RECORDS = 1000, LEAST_SAMPLE_RECORDS = 20, SAMPLE_BYTES = 1 << 18 };

/* ---- The sample ---- */

static void drop_comment_sign(kmeans_record *it, char separator) {
    kmeans_sample_cell *first = it->cells;
    if (!it->count || first->quoted || *first->text != '#') return;
    it->is_comment = first->text[1] == (separator == ' ' ? '\0' : ' ');
    if (it->is_comment && separator == ' ')
        memmove(first, first + 1, --it->count * sizeof *first);
    else if (it->is_comment)
        first->text += strspn(first->text, "# ");
}

static kmeans_record copy_record(const kmeans_records *records) {
    kmeans_record it = {.begin = records->start,
                        .end = records->next,
                        .count = records->count,
                        .cells = sh_allocate_zeroed(records->count, sizeof *it.cells),
                        .text = sh_allocate_zeroed(records->text_bytes, 1)};
    if (it.count) memcpy(it.text, records->text, records->text_bytes);
    for (size_t column = 0; column < it.count; column++)
        it.cells[column] = (kmeans_sample_cell){.text = it.text + records->fields[column].start,
                                                .quoted = records->fields[column].quoted};
    drop_comment_sign(&it, records->separator);
    for (kmeans_sample_cell *cell = it.cells; cell < it.cells + it.count; cell++) {
        cell->kind = kmeans_cell_kind(cell->text);
        it.texts += cell->kind == KMEANS_TEXT;
        if (!kmeans_cell_is_number(cell->kind) || it.is_comment) continue;
        it.numbers++;
        it.number_bytes += strlen(cell->text);
    }
    return it;
}

static void free_sample(kmeans_sample *it) {
    for (kmeans_record *each = it->records; each < it->records + it->count; each++) {
        free(each->cells);
        free(each->text);
    }
    free(it->records);
}

/* A header takes part in the vote, so that it breaks a tie between a good row and a ragged one. */
static void find_width(kmeans_sample *it) {
    size_t most_votes = 0;
    for (const kmeans_record *candidate = it->records; candidate < it->records + it->count; candidate++) {
        if (!candidate->numbers || candidate->count == it->width) continue;
        size_t votes = 0, bytes = 0;
        for (const kmeans_record *voter = it->records; voter < it->records + it->count; voter++)
            if (voter->count == candidate->count) votes += voter->numbers ? 2 : 1, bytes += voter->number_bytes;
        if (votes > most_votes) most_votes = votes, it->width = candidate->count, it->number_bytes = bytes;
    }
}

static shoal_status take_sample(kmeans_sample *it, const kmeans_table *table, char separator) {
    *it = (kmeans_sample){.separator = separator, .records = sh_allocate_zeroed(SAMPLE_RECORDS, sizeof *it->records)};
    kmeans_records records;
    kmeans_records_open(&records, table, separator, table->start);
    while (it->count < SAMPLE_RECORDS &&
           kmeans_records_next(&records, it->count < LEAST_SAMPLE_RECORDS ? SIZE_MAX : SAMPLE_BYTES, true))
        it->records[it->count++] = copy_record(&records);
    find_width(it);
    return kmeans_records_close(&records);
}

/* ---- The separator ---- */

/* R leaves out the name of the first column. */
static bool has_fitting_header(const kmeans_sample *it) {
    for (const kmeans_record *each = it->records; each < it->records + it->count && !each->numbers; each++)
        if (each->count > 1 && (each->count == it->width || each->count + 1 == it->width)) return true;
    return false;
}

/* The separator that turns most of the text into numbers wins, unless only an earlier one fits a header: free text may
 * hold numbers between spaces. With none, there is a single column. */
static bool is_better(const kmeans_sample *other, const kmeans_sample *best) {
    if (other->width <= 1 || best->width <= 1) return other->width > 1;
    return other->number_bytes > best->number_bytes && has_fitting_header(other) >= has_fitting_header(best);
}

static shoal_status take_best_sample(kmeans_sample *best, const kmeans_table *table) {
    if (table->dialect.separator) return take_sample(best, table, table->dialect.separator);
    shoal_status status = take_sample(best, table, '\t');
    for (const char *separator = ";,| "; status == SHOAL_OK && *separator; separator++) {
        kmeans_sample other;
        status = take_sample(&other, table, *separator);
        bool better = is_better(&other, best);
        free_sample(better ? best : &other);
        if (better) *best = other;
    }
    return status;
}

/* Rows like 1,5 may be one column of decimals, where one name stands above them or one reads 1,05. */
static shoal_status check_lone_commas(const kmeans_table *table, const kmeans_sample *it, size_t first) {
    if (it->separator != ',' || it->width != 2 || (first && it->records[first - 1].count != 1)) return SHOAL_OK;
    bool is_doubtful = first > 0;
    for (const kmeans_record *each = it->records + first; each < it->records + it->count; each++) {
        if (each->count != 2) continue;
        const char *digits = each->cells[1].text;
        if (each->cells[0].kind != KMEANS_INTEGER || each->cells[0].quoted || digits[strspn(digits, "0123456789")])
            return SHOAL_OK;
        is_doubtful |= digits[0] == '0' && digits[1];
    }
    if (!is_doubtful) return SHOAL_OK;
    return sh_fail(SHOAL_INVALID,
                   "%s: line %zu may hold two numbers, or one with a decimal comma; give --separator , or "
                   "--separator ';'",
                   table->path, it->records[first].begin.line + 1);
}

/* ---- The decimal mark ---- */

static bool has_mark(const kmeans_sample_cell *cell) {
    return cell->kind == KMEANS_WITH_POINT || cell->kind == KMEANS_WITH_COMMA;
}

/* "1,234" may be a thousand times "1,234"; but not "0,234" or "1234,567". The same goes for a point. */
static bool could_be_thousands(const char *text) {
    text += strspn(text, " +-");
    size_t before = strcspn(text, ".,");
    return *text != '0' && before >= 1 && before <= 3 && strcspn(text, " ") == before + 4 && !strpbrk(text, "eE");
}

/* R quotes the names of rows and columns, has none for the first column, and writes no separators of thousands. */
static bool is_from_r(const kmeans_sample *it, size_t first) {
    const kmeans_record *header = first ? &it->records[first - 1] : NULL;
    return header && header->count && header->cells->quoted && it->records[first].cells->quoted &&
           (!*header->cells->text || header->count + 1 == it->width);
}

/* Where every mark of the file may group thousands, a column is read only if it has the mark that goes with the
 * separator. Whole numbers in it, too, speak for thousands, unless the separator is a comma. */
static void doubt_column(kmeans_table *table, const kmeans_sample *it, size_t first, size_t column) {
    const kmeans_record *example = NULL;
    bool has_whole = false, is_unusual = false;
    for (const kmeans_record *each = it->records + first; each < it->records + it->count; each++) {
        if (column >= each->count) continue;
        const kmeans_sample_cell *cell = &each->cells[column];
        has_whole |= kmeans_is_whole(cell);
        if (!has_mark(cell) || is_unusual) continue;
        is_unusual = !strchr(cell->text, table->dialect.decimal);
        if (!example || is_unusual) example = each;
    }
    if (!example || !(is_unusual || (has_whole && it->separator != ',' && !is_from_r(it, first)))) return;
    const char *text = example->cells[column].text, *mark = strpbrk(text, ".,");
    table->columns[column].decimal_doubt = sh_format(
        "line %zu: the %s in \"%s\" may mark decimals or thousands; give --decimal %c or save the file without "
        "separators of thousands",
        example->begin.line + 1, *mark == ',' ? "comma" : "point", text, *mark);
}

static void find_decimal(kmeans_table *table, const kmeans_sample *it, size_t first) {
    size_t points = 0, commas = 0; /* that can only be decimal marks */
    for (const kmeans_record *each = it->records + first; each < it->records + it->count; each++)
        for (size_t column = 0; column < sh_min(each->count, it->width); column++) {
            const kmeans_sample_cell *cell = &each->cells[column];
            if (table->columns[column].left_out || !has_mark(cell) || could_be_thousands(cell->text)) continue;
            ++*(cell->kind == KMEANS_WITH_POINT ? &points : &commas);
        }
    table->dialect.decimal = commas > points || (!points && it->separator == ';') ? ',' : '.';
    for (size_t column = 0; !points && !commas && column < it->width; column++) doubt_column(table, it, first, column);
}

static shoal_status interpret(kmeans_table *table, const kmeans_sample *it) {
    if (!it->width) return sh_fail(SHOAL_INVALID, "%s has no %s", table->path, it->count ? "rows of numbers" : "data");
    if (it->width > KMEANS_MOST_COLUMNS)
        return sh_fail(SHOAL_INVALID, "%s has more than %d columns, which is the limit", table->path,
                       KMEANS_MOST_COLUMNS);
    bool is_separator_given = table->dialect.separator;
    table->dialect.separator = it->separator;
    table->columns = sh_allocate_zeroed(it->width, sizeof *table->columns);
    table->column_count = it->width;
    size_t first;
    SH_TRY(kmeans_read_header(table, it, &first));
    if (first) table->start = it->records[first - 1].end;
    if (!table->dialect.decimal) find_decimal(table, it, first);
    return is_separator_given ? SHOAL_OK : check_lone_commas(table, it, first);
}

shoal_status kmeans_csv_open(kmeans_table *table) {
    kmeans_sample best;
    shoal_status status = take_best_sample(&best, table);
    if (status == SHOAL_OK) status = interpret(table, &best);
    free_sample(&best);
    return status;
}
