/* libcsv is fed a line at a time, so that the place of every record is known. */
#include "records.h"

#include "base/number.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum { READ_BYTES = 1 << 16 };

static void *reallocate_bytes(void *memory, size_t bytes) { return sh_reallocate(memory, bytes, 1); }
static int is_padding(unsigned char byte) { return byte == ' '; }

void kmeans_records_open(kmeans_records *records, const kmeans_table *table, char separator, kmeans_position from) {
    *records = (kmeans_records){.table = table, .separator = separator, .next = from};
    records->buffer = sh_grow(NULL, &records->buffer_capacity, READ_BYTES, 1);
    records->buffer[0] = '\0';
    csv_init(&records->parser, 0);
    csv_set_delim(&records->parser, (unsigned char)separator);
    csv_set_blk_size(&records->parser, READ_BYTES);
    csv_set_realloc_func(&records->parser, reallocate_bytes);
    if (separator == '\t') csv_set_space_func(&records->parser, is_padding);
}

shoal_status kmeans_records_close(kmeans_records *records) {
    csv_free(&records->parser);
    free(records->buffer);
    free(records->text);
    free(records->fields);
    return records->status;
}

/* Keeps what is not yet taken, and a null after the last byte. False at the end of the file. */
static bool read_more(kmeans_records *records) {
    size_t kept = records->filled - records->taken, offset = records->next.offset + kept;
    if (records->status != SHOAL_OK || offset >= records->table->bytes) return false;
    size_t bytes = sh_min(READ_BYTES, records->table->bytes - offset);
    if (records->taken) memmove(records->buffer, records->buffer + records->taken, kept);
    records->buffer = sh_grow(records->buffer, &records->buffer_capacity, kept + bytes + 1, 1);
    records->status = kmeans_table_read_bytes(records->table, offset, records->buffer + kept, bytes);
    records->taken = 0;
    records->filled = kept + (records->status == SHOAL_OK ? bytes : 0);
    records->buffer[records->filled] = '\0';
    return records->status == SHOAL_OK;
}

/* Takes a line, and gives its length without its end. NULL at the end of the file. */
static char *take_line(kmeans_records *records, size_t *length) {
    size_t at = 0, left;
    for (;;) {
        const char *line = records->buffer + records->taken;
        left = records->filled - records->taken;
        while ((at += strcspn(line + at, "\r\n")) < left && !line[at]) at++;
        if (at + 1 < left || !read_more(records)) break;
    }
    if (!left) return NULL;
    char *line = records->buffer + records->taken;
    *length = at;
    if (at < left) at += line[at] == '\r' && line[at + 1] == '\n' ? 2 : 1;
    records->taken += at;
    records->next.offset += at;
    records->next.line++;
    return line;
}

void kmeans_records_skip_line(kmeans_records *records) { take_line(records, &(size_t){0}); }

static void keep_cell(void *bytes, size_t length, void *context) {
    kmeans_records *records = context;
    bool quoted = records->in_quoted_cell;
    records->in_quoted_cell = false;
    if (!length && !quoted && records->separator == ' ') return;
    if (records->count > KMEANS_MOST_COLUMNS) return; /* one too many is enough to refuse it */
    records->fields = sh_grow(records->fields, &records->field_capacity, records->count + 1, sizeof *records->fields);
    records->text = sh_grow(records->text, &records->text_capacity, records->text_bytes + length + 1, 1);
    char *cell = records->text + records->text_bytes;
    if (length) memcpy(cell, bytes, length);
    cell[length] = '\0';
    for (size_t at = strlen(cell); at < length; at += strlen(cell + at))
        cell[at] = '?'; /* a null would hide the rest */
    records->fields[records->count++] = (struct kmeans_field){records->text_bytes, quoted};
    records->text_bytes += length + 1;
}

static void end_record(int terminator, void *context) {
    (void)terminator;
    ((kmeans_records *)context)->ended = true;
}

/* R's write.table, whose separator is a space, escapes a quote with a backslash. */
static void double_escaped_quotes(char *line, size_t length) {
    for (char *at = line; (at = memmem(at, length - (size_t)(at - line), "\\\"", 2));) *at = '"';
}

/* libcsv does not tell which cells had quotes, so a line with any is fed to it a separator at a time. */
static void feed(kmeans_records *records, const char *line, size_t length) {
    const char *end = line + length, *padding = records->separator == ' ' ? "" : " ";
    for (bool has_quotes = memchr(line, '"', length); line < end; line += length) {
        const char *separator = has_quotes ? memchr(line, records->separator, (size_t)(end - line)) : NULL;
        length = (size_t)((separator ? separator + 1 : end) - line);
        records->in_quoted_cell |= line[strspn(line, padding)] == '"';
        csv_parse(&records->parser, line, length, keep_cell, end_record, records);
    }
    csv_parse(&records->parser, "\n", 1, keep_cell, end_record, records);
}

/* Takes further lines while a quote is open. */
static void split_record(kmeans_records *records, char *line, size_t length) {
    records->count = records->text_bytes = 0;
    records->ended = false;
    do {
        if (records->separator == ' ') double_escaped_quotes(line, length);
        feed(records, line, length);
    } while (!records->ended && (line = take_line(records, &length)));
    records->unclosed = !records->ended;
}

static bool is_blank(const char *line, size_t length, char separator) {
    return strspn(line, (char[]){' ', '\t', '\x1a', separator, '\0'}) >= length;
}

bool kmeans_records_next(kmeans_records *records, size_t limit, bool split) {
    while (records->next.offset < limit) {
        size_t length;
        records->start = records->next;
        char *line = take_line(records, &length);
        if (!line) break;
        bool is_empty = is_blank(line, length, records->separator);
        if (!is_empty && (split || memchr(line, '"', length))) {
            split_record(records, line, length);
            is_empty = records->count > 1 && records->text_bytes == records->count && !records->unclosed;
        }
        if (!is_empty) {
            records->next.row++;
            return true;
        }
        if (!records->empty_rows++) records->first_empty_line = records->start.line + 1;
    }
    return false;
}

static const char *after_digits(const char *text) {
    while (*text >= '0' && *text <= '9') text++;
    return text;
}

/* KMEANS_TEXT unless all of it, but for spaces around it, is a decimal number. `*mark` is where a decimal mark goes. */
static kmeans_cell number_kind(const char *text, size_t *mark) {
    const char *start = text;
    while (*start == ' ') start++;
    start += *start == '-' || *start == '+';
    const char *end = after_digits(start);
    kmeans_cell kind = *end == '.' ? KMEANS_WITH_POINT : *end == ',' ? KMEANS_WITH_COMMA : KMEANS_INTEGER;
    *mark = (size_t)(end - text);
    if (kind != KMEANS_INTEGER) end = after_digits(end + 1);
    if (end - start <= (kind != KMEANS_INTEGER) || end[-1] == ',') return KMEANS_TEXT;
    if (*end == 'e' || *end == 'E') {
        start = end + 1 + (end[1] == '-' || end[1] == '+');
        if ((end = after_digits(start)) == start) return KMEANS_TEXT;
    }
    while (*end == ' ') end++;
    return *end ? KMEANS_TEXT : kind;
}

bool kmeans_cell_parse(char *text, char decimal, double *value) {
    size_t mark;
    kmeans_cell kind = number_kind(text, &mark);
    if (kind == KMEANS_TEXT || (kind != KMEANS_INTEGER && text[mark] != decimal)) return false;
    if (kind == KMEANS_WITH_COMMA) text[mark] = '.';
    if (!sh_parse_real(text, -INFINITY, INFINITY, value)) *value = INFINITY; /* it can only be too large */
    if (kind == KMEANS_WITH_COMMA) text[mark] = ',';
    return true;
}

static bool is_missing(const char *text) {
    static const char *const WORDS[] = {"", "?", "na", "n/a", "nan", "null", "none", "inf", "infinity", "#n/a", NULL};
    text += *text == '-' || *text == '+';
    for (const char *const *word = WORDS; *word; word++)
        if (strcasecmp(text, *word) == 0) return true;
    return false;
}

/* Whether a number is left without signs of currency and the like, which are taken to be all that is not ASCII. */
static bool is_formatted(const char *text) {
    char bare[48] = "";
    size_t length = 0, foreign = 0, mark;
    for (const char *at = text; *at; at++) {
        bool groups = at > text && isdigit((unsigned char)at[-1]) && after_digits(at + 1) == at + 4;
        foreign += !isascii(*at);
        if (!isascii(*at) || strchr("$%()", *at) || (groups && strchr(".,' ", *at))) continue;
        if (length + 1 == sizeof bare) return false;
        bare[length++] = *at;
    }
    return foreign <= 9 && number_kind(bare, &mark) != KMEANS_TEXT;
}

kmeans_cell kmeans_cell_kind(const char *text) {
    size_t mark;
    kmeans_cell kind = number_kind(text, &mark);
    if (kind != KMEANS_TEXT) return kind;
    if (!text[strspn(text, " ")]) return KMEANS_EMPTY;
    return is_missing(text) ? KMEANS_MISSING : is_formatted(text) ? KMEANS_FORMATTED : KMEANS_TEXT;
}
