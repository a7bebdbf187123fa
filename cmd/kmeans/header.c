/* Tells the data of a CSV file from what stands above it and beside it: a title, a header, and row names. What R,
 * pandas and NumPy write is known by its form. Anything else that may or may not be data is refused, with the option
 * that decides it. */
#include "sample.h"

#include "base/number.h"

#include <math.h>

/* So many rows seldom share a trait by chance. */
enum { MANY_ROWS = 10 };

/* The records from some place on that have numbers and the table's width. */
typedef struct kmeans_body {
    const kmeans_record **rows;
    size_t count;
} kmeans_body;

static void find_body(kmeans_body *body, const kmeans_sample *sample, size_t first) {
    body->count = 0;
    for (const kmeans_record *each = sample->records + first; each < sample->records + sample->count; each++)
        if (each->count == sample->width && each->numbers) body->rows[body->count++] = each;
}

/* ---- What a column holds ---- */

static size_t count_kind(const kmeans_body *body, size_t column, kmeans_cell kind) {
    size_t count = 0;
    for (size_t row = 0; row < body->count; row++) count += body->rows[row]->cells[column].kind == kind;
    return count;
}

static size_t count_whole(const kmeans_body *body, size_t column) {
    size_t count = 0;
    for (size_t row = 0; row < body->count; row++) count += kmeans_is_whole(&body->rows[row]->cells[column]);
    return count;
}

static void classify_columns(kmeans_table *table, const kmeans_body *body) {
    for (size_t column = 0; column < table->column_count; column++) {
        size_t texts = count_kind(body, column, KMEANS_TEXT),
               filled = body->count - count_kind(body, column, KMEANS_EMPTY);
        size_t numbers = filled - texts - count_kind(body, column, KMEANS_MISSING);
        table->columns[column].left_out = texts > numbers ? "holds text" : filled ? NULL : "is empty in the first rows";
    }
}

/* From 0 or from 1. */
static bool counts_rows(const kmeans_body *body, size_t column) {
    long start = body->count ? sh_integer_or(body->rows[0]->cells[column].text, 0, 1, -1) : -1;
    for (size_t row = 1; start >= 0 && row < body->count; row++)
        if (sh_integer_or(body->rows[row]->cells[column].text, 0, INT32_MAX, -1) != start + (long)row) return false;
    return start >= 0;
}

/* Whether the first column holds text, or whole numbers that all differ. */
static bool could_be_row_names(const kmeans_body *body) {
    if (2 * count_kind(body, 0, KMEANS_TEXT) > body->count) return true;
    if (count_whole(body, 0) < body->count) return false;
    for (size_t row = 0; row < body->count; row++)
        for (size_t other = 0; other < row; other++)
            if (strcmp(body->rows[row]->cells->text, body->rows[other]->cells->text) == 0) return false;
    return true;
}

/* A number with a comma needs its quotes, so those say nothing. */
static bool is_all_quoted(const kmeans_record *it) {
    for (const kmeans_sample_cell *cell = it->cells; cell < it->cells + it->count; cell++)
        if (!cell->quoted || cell->kind == KMEANS_WITH_COMMA || cell->kind == KMEANS_FORMATTED) return false;
    return true;
}

static bool has_row_all_quoted(const kmeans_body *body) {
    for (size_t row = 0; row < body->count; row++)
        if (is_all_quoted(body->rows[row])) return true;
    return false;
}

/* ---- Titles, and headers of text ---- */

/* R's write.table gives the row names no place in the header. */
static bool lacks_first_name(const kmeans_table *table, const kmeans_record *it, const kmeans_body *body) {
    if (it->is_comment || it->count + 1 != table->column_count || !body->count) return false;
    if (count_kind(body, it->count, KMEANS_EMPTY) == body->count) return false; /* the rows end in a separator */
    if (is_all_quoted(it) && body->rows[0]->cells->quoted) return true;
    return it->count > 1 && it->texts == it->count && could_be_row_names(body);
}

typedef enum kmeans_role { TITLE, HEADER, FAULTY_ROW, ROW } kmeans_role;

static kmeans_role role_of(const kmeans_table *table, const kmeans_record *it, const kmeans_body *body) {
    bool is_headless = table->dialect.header == KMEANS_HEADER_NO, fits = it->count == table->column_count;
    if (it->is_comment) return fits && !is_headless ? HEADER : TITLE;
    size_t numbers = 0, texts = 0, wanted = 0, needed = 0;
    for (size_t column = 0; column < table->column_count; column++) {
        if (table->columns[column].left_out) continue;
        wanted++;
        needed = column + 1;
        numbers += column < it->count && kmeans_cell_is_number(it->cells[column].kind);
        texts += column < it->count && it->cells[column].kind == KMEANS_TEXT;
    }
    if (fits && numbers == wanted) return ROW;
    if (!is_headless && lacks_first_name(table, it, body)) return HEADER;
    bool opens_with_text = it->count && it->cells->kind == KMEANS_TEXT;
    if (opens_with_text && it->texts == 1 && !it->numbers && needed > 1) return TITLE;
    if (it->count >= needed && texts > numbers) return is_headless ? ROW : HEADER;
    return opens_with_text && !(numbers && fits) && it->texts >= it->numbers ? TITLE : FAULTY_ROW;
}

/* Returns the first record that may be data, and says whether the one before it is a header. */
static size_t skip_text(const kmeans_table *table, const kmeans_sample *sample, const kmeans_body *body, bool *headed) {
    size_t first = 0;
    *headed = false;
    for (size_t at = 0; at < sample->count; at++) {
        const kmeans_record *it = &sample->records[at];
        kmeans_role role = role_of(table, it, body);
        if (role == ROW || (role == FAULTY_ROW && it->numbers > 1)) break;
        bool follows_comment = it->is_comment && first && sample->records[first - 1].is_comment;
        if (role == HEADER || (role == TITLE && (!*headed || follows_comment)))
            first = at + 1, *headed = role == HEADER;
    }
    return first;
}

/* ---- Headers of numbers ---- */

/* With either decimal mark, or else NaN. */
static double value_of(const kmeans_sample_cell *cell) {
    double value = NAN;
    kmeans_cell_parse(cell->text, cell->kind == KMEANS_WITH_COMMA ? ',' : '.', &value);
    return value;
}

/* How many numbers the record has, if they count up from 0, as pandas names columns, or are years in a row. */
static size_t count_serial_names(const kmeans_record *it) {
    size_t serial = 0;
    double start = 0;
    for (const kmeans_sample_cell *cell = it->cells; cell < it->cells + it->count; cell++) {
        if (!kmeans_cell_is_number(cell->kind)) continue;
        if (!serial) start = value_of(cell);
        if (!kmeans_is_whole(cell) || value_of(cell) != start + (double)serial++) return 0;
    }
    return start == 0 || (serial > 1 && start >= 1900 && start <= 2100) ? serial : 0;
}

/* What names that are numbers tend to be, and data does not. */
enum { WHOLE = 1, YEARS = 2, REGULAR = 4, WORD_AMONG_CODES = 8, FAR_OUT = 16 };

/* Regular numbers are evenly spaced, or many and in order. Sets `repeats` if two neighbours are equal, as names are
 * not. */
static unsigned traits_of(const kmeans_table *table, const kmeans_record *it, bool *repeats) {
    enum { LEAST_EVEN = 3, LEAST_ORDERED = 8 };
    unsigned traits = WHOLE | YEARS;
    size_t count = 0, rising = 0, even = 0;
    double last = 0, step = 0;
    for (size_t column = 0; column < it->count; column++) {
        double value = table->columns[column].left_out ? NAN : value_of(&it->cells[column]);
        if (isnan(value)) continue;
        if (!kmeans_is_whole(&it->cells[column])) traits = 0;
        if (value < 1900 || value > 2100) traits &= ~(unsigned)YEARS;
        *repeats |= count && value == last;
        rising += count && value > last;
        even += count > 1 && fabs(value - last - step) < 1e-9 * fabs(step);
        step = value - last, last = value, count++;
    }
    if ((count >= LEAST_EVEN && even + 2 == count) || (count >= LEAST_ORDERED && rising % (count - 1) == 0))
        traits |= REGULAR;
    if (it->cells->kind == KMEANS_TEXT && !strpbrk(it->cells->text, "0123456789")) traits |= WORD_AMONG_CODES;
    return traits;
}

/* Whether each number is farther from its column's range than that is long. */
static bool is_far_out(const kmeans_table *table, const kmeans_record *it, const kmeans_body *body) {
    for (size_t column = 0; column < it->count; column++) {
        double value = table->columns[column].left_out ? NAN : value_of(&it->cells[column]);
        double low = INFINITY, high = -INFINITY;
        for (size_t row = 0; !isnan(value) && row < body->count; row++) {
            double other = value_of(&body->rows[row]->cells[column]);
            low = fmin(low, other), high = fmax(high, other);
        }
        if (!isnan(value) && !(low < high && fmax(low - value, value - high) > high - low)) return false;
    }
    return true;
}

/* The traits that the record has, and no row below it. Among n rows of data, the first has one with odds of 1 in n. */
static unsigned find_signs(const kmeans_table *table, const kmeans_record *it, const kmeans_body *body) {
    bool repeats = false;
    unsigned signs = traits_of(table, it, &repeats);
    if (repeats) return 0;
    for (size_t row = 0; signs && row < body->count; row++) signs &= ~traits_of(table, body->rows[row], &repeats);
    return is_far_out(table, it, body) ? signs | FAR_OUT : signs;
}

/* pandas leaves the place above its index empty. */
static bool has_empty_corner(const kmeans_record *it, const kmeans_body *body) {
    return it->cells->kind == KMEANS_EMPTY && !count_kind(body, 0, KMEANS_EMPTY);
}

/* The first column of numbers in which the record has text, or SIZE_MAX. */
static size_t find_text(const kmeans_table *table, const kmeans_record *it) {
    for (size_t column = 0; column < it->count; column++)
        if (!table->columns[column].left_out && it->cells[column].kind == KMEANS_TEXT) return column;
    return SIZE_MAX;
}

static bool has_whole_numbers(const kmeans_table *table, const kmeans_body *body) {
    for (size_t column = 0; column < table->column_count; column++)
        if (!table->columns[column].left_out && count_whole(body, column)) return true;
    return false;
}

static bool repeats_names_of(const kmeans_table *data, const kmeans_record *it) {
    for (const kmeans_sample_cell *cell = it->cells; cell < it->cells + it->count; cell++)
        if (*cell->text && kmeans_table_find(data, cell->text) == SIZE_MAX) return false;
    return true;
}

static bool is_header(const kmeans_table *table, const kmeans_record *it, const kmeans_body *body) {
    size_t serial = count_serial_names(it);
    if (has_empty_corner(it, body))
        return serial > 1 || counts_rows(body, 0) ||
               (could_be_row_names(body) && (serial || find_signs(table, it, body)));
    if (table->data && repeats_names_of(table->data, it)) return true;
    return serial > 1 && (find_text(table, it) != SIZE_MAX || !has_whole_numbers(table, body));
}

/* One sign is enough above many rows, but a single number needs two unless it alone is whole. */
static bool may_be_header(const kmeans_table *table, const kmeans_record *it, const kmeans_body *body) {
    unsigned signs = find_signs(table, it, body);
    bool one_is_enough = body->count >= MANY_ROWS && (it->numbers > 1 || signs & WHOLE);
    return count_serial_names(it) > 1 || __builtin_popcount(signs) >= (one_is_enough ? 1 : 2);
}

/* pandas names a single column 0, and writes all its values as whole numbers or none. */
static bool may_name_series(const kmeans_record *it, const kmeans_body *body) {
    return it->count == 1 && strcmp(it->cells->text, "0") == 0 && count_whole(body, 0) % body->count == 0;
}

static bool rises_from(const kmeans_record *it, const kmeans_body *body) {
    for (size_t row = 0; row < body->count; it = body->rows[row++])
        if (value_of(body->rows[row]->cells) < value_of(it->cells)) return false;
    return true;
}

/* Centroids are few and unlike each other, and have the data's names if any, so they are not doubted. */
static shoal_status check_is_data(kmeans_table *table, const kmeans_record *it, const kmeans_body *body) {
    static const char ADVICE[] = "give --header if the line names the columns, or else --no-header";
    size_t line = it->begin.line + 1, column = find_text(table, it);
    if (table->data) return SHOAL_OK;
    if (column != SIZE_MAX)
        return sh_fail(SHOAL_INVALID, "%s: line %zu, column %zu: \"%.60s\" is not a number; %s", table->path, line,
                       column + 1, it->cells[column].text, ADVICE);
    if (has_empty_corner(it, body))
        return sh_fail(SHOAL_INVALID, "%s: line %zu, column 1: the value is missing; %s", table->path, line, ADVICE);
    bool is_doubtful = may_name_series(it, body);
    if (is_doubtful)
        table->header_notice = "taking the first 0 for data, since the rows rise from it; --header makes it a name";
    if (!may_be_header(table, it, body) && (!is_doubtful || rises_from(it, body))) return SHOAL_OK;
    return sh_fail(SHOAL_INVALID, "%s: line %zu may hold data, or names that are numbers; %s", table->path, line,
                   ADVICE);
}

/* For a first record that has numbers where the rows below do. */
static shoal_status judge_numbers(kmeans_table *table, const kmeans_record *it, const kmeans_body *body, bool *headed) {
    *headed = table->dialect.header == KMEANS_HEADER_YES;
    if (table->dialect.header != KMEANS_HEADER_DETECT || it->count != table->column_count || !body->count)
        return SHOAL_OK;
    *headed = is_all_quoted(it) && !has_row_all_quoted(body);
    if (*headed || !it->numbers) return SHOAL_OK;
    if (!(*headed = is_header(table, it, body))) return check_is_data(table, it, body);
    table->header_notice = "taking the first row of numbers for a header; --no-header makes it data";
    return SHOAL_OK;
}

/* ---- Names ---- */

static size_t count_names(const kmeans_table *table, const kmeans_record *header) {
    size_t count = header->count;
    while (count > table->column_count && !*header->cells[count - 1].text) count--;
    return count;
}

/* A column without a name gets one, by which centroids can refer to it. */
static void take_names(kmeans_table *table, const kmeans_record *header, size_t shift) {
    bool is_leading = table->column_count > 1;
    for (size_t column = 0; column < table->column_count; column++) {
        const char *name = column >= shift && column - shift < header->count ? header->cells[column - shift].text : "";
        if (!column && *name == '#' && name[1] && !header->cells->quoted) name++;
        table->columns[column].name = *name ? sh_duplicate_text(name) : sh_format("column %zu", column + 1);
        is_leading &= !*name;
        if (is_leading) table->columns[column].left_out = "has no name, like an index";
    }
}

static bool is_name_of_key(const char *name) {
    static const char *const PATTERNS[] = {"id", "*[ ._-]id", "rowid", "index", "idx", "level_0", "row*names", "#"};
    for (size_t i = 0; i < SH_COUNT_OF(PATTERNS); i++)
        if (kmeans_matches(name, PATTERNS[i])) return true;
    return name && fnmatch("*[a-z]I[dD]", name, 0) == 0;
}

/* After the first cell. */
static bool has_quoted_number(const kmeans_record *it) {
    for (size_t column = 1; column < it->count; column++)
        if (it->cells[column].quoted && kmeans_cell_is_number(it->cells[column].kind)) return true;
    return false;
}

/* R quotes row names, and no numbers. pandas and readr make up the first two names for an index that they read back,
 * and R makes up X. Any other single letter is the name of a variable. */
static void judge_whole_column(kmeans_table *table, const kmeans_body *body, size_t column, bool is_first) {
    kmeans_column *it = &table->columns[column];
    const kmeans_record *row = body->rows[0];
    if (kmeans_matches(it->name, "unnamed: *") || kmeans_matches(it->name, "...1") ||
        (!it->name && !column && row->cells->quoted && !has_quoted_number(row))) {
        it->left_out = "holds row names";
        return;
    }
    it->counts_rows = is_first && body->count > 2 && counts_rows(body, column);
    bool is_variable = it->name && !it->name[1] && *it->name != 'X';
    it->may_name_rows |= is_name_of_key(it->name) || (it->counts_rows && body->count >= MANY_ROWS && !is_variable);
}

static void find_row_names(kmeans_table *table, const kmeans_body *body) {
    size_t used = 0, seen = 0;
    for (size_t column = 0; column < table->column_count; column++) used += !table->columns[column].left_out;
    for (size_t column = 0; used > 1 && body->count && column < table->column_count; column++) {
        if (table->columns[column].left_out) continue;
        if (count_whole(body, column) == body->count) judge_whole_column(table, body, column, !seen);
        seen += !table->columns[column].left_out;
    }
}

/* Without quotes, only text or a count shows that R wrote the first column, and that the header is no title. */
static void take_header(kmeans_table *table, const kmeans_record *header, const kmeans_body *body) {
    bool is_short = lacks_first_name(table, header, body);
    take_names(table, header, is_short);
    if (!is_short || body->rows[0]->cells->quoted || counts_rows(body, 0) || !count_whole(body, 0)) return;
    table->columns[0] = (kmeans_column){.name = table->columns[0].name, .may_name_rows = true};
}

/* pandas writes a line for each level of names, and the last may be numbers. */
static bool is_lower_header(const kmeans_record *header, const kmeans_record *it, const kmeans_body *body) {
    if (*header->cells->text || it->count != header->count || !body->count || it->count != body->rows[0]->count)
        return false;
    bool repeats = false;
    for (size_t column = 2; column < header->count; column++)
        repeats |= strcmp(header->cells[column].text, header->cells[column - 1].text) == 0;
    return has_empty_corner(it, body) && (repeats || counts_rows(body, 0));
}

static shoal_status read_header(kmeans_table *table, const kmeans_sample *sample, kmeans_body *body, size_t *first) {
    bool headed;
    find_body(body, sample, 0);
    classify_columns(table, body);
    *first = skip_text(table, sample, body, &headed);
    if (*first < sample->count) {
        const kmeans_record *next = &sample->records[*first];
        find_body(body, sample, *first + 1);
        bool has_more = headed && is_lower_header(next - 1, next, body);
        if (!headed) SH_TRY(judge_numbers(table, next, body, &has_more));
        *first += has_more;
        headed |= has_more;
    }
    if (*first == sample->count) return sh_fail(SHOAL_INVALID, "%s has no rows of numbers", table->path);
    find_body(body, sample, *first);
    classify_columns(table, body);

    /* Where names may hold the separator, too many of them are as good as a title. */
    const kmeans_record *header = headed ? &sample->records[*first - 1] : NULL;
    if (header && count_names(table, header) > table->column_count) {
        if (sample->separator != ' ' && table->column_count > 1 && *header->cells->text != '#')
            return sh_fail(SHOAL_INVALID, "%s: line %zu, column %zu: the row has %zu columns, but the header has %zu",
                           table->path, header->end.line + 1, table->column_count + 1, table->column_count,
                           count_names(table, header));
        header = NULL;
    }
    size_t titles = *first - (header != NULL);
    if (titles) table->title_lines = sample->records[titles - 1].end.line;
    if (header) take_header(table, header, body);
    find_row_names(table, body);
    return SHOAL_OK;
}

shoal_status kmeans_read_header(kmeans_table *table, const kmeans_sample *sample, size_t *first) {
    kmeans_body body = {.rows = sh_allocate_zeroed(sample->count, sizeof(const kmeans_record *))};
    shoal_status status = read_header(table, sample, &body, first);
    free(body.rows);
    return status;
}
