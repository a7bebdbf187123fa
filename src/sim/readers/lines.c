#include "sim/readers/lines.h"

#include "base/encoding.h"
#include "base/memory.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define READ_BYTES (32 * SH_KIB)

shoal_status sh_at_place(shoal_status status, const char *path, size_t line) {
    return status == SHOAL_OK ? status : sh_fail(status, "%s:%zu: %s", path, line, sh_error_text());
}

char *sh_path_named_in(const char *holder, const char *path) {
    const char *slash = strrchr(holder, '/');
    if (!slash || *path == '/' || access(path, F_OK) == 0) return sh_duplicate_text(path);
    return sh_format("%.*s/%s", (int)(slash - holder), holder, path);
}

void sh_warn(sh_warnings *warnings, const char *format, ...) {
    char text[512];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    warnings->items = sh_grow(warnings->items, &warnings->capacity, warnings->count + 1, sizeof(char *));
    warnings->items[warnings->count++] = sh_duplicate_text(text);
}

void sh_warnings_destroy(sh_warnings *warnings) {
    while (warnings->count) free(warnings->items[--warnings->count]);
    free(warnings->items);
}

shoal_status sh_lines_open(sh_lines *lines, const char *path) {
    *lines = (sh_lines){.path = path, .file = gzopen(path, "rbe")};
    return lines->file ? SHOAL_OK : sh_fail_system("cannot open %s", path);
}

void sh_lines_close(sh_lines *lines) {
    if (lines->file) gzclose(lines->file);
    free(lines->buffer);
}

shoal_status sh_lines_read(sh_lines *lines, void *bytes, size_t room, size_t *count) {
    int got = gzread(lines->file, bytes, (unsigned)room), error;
    const char *cause = gzerror(lines->file, &error);
    if (error != Z_OK) return sh_fail(SHOAL_INVALID, "cannot read %s%s", error == Z_ERRNO ? "" : "gzipped ", cause);
    *count = (size_t)got;
    return SHOAL_OK;
}

/* Keeps a null after what it has read. */
static shoal_status read_more(sh_lines *lines) {
    size_t kept = lines->end - lines->start, room = sh_max(READ_BYTES, kept), count;
    lines->buffer = sh_grow(lines->buffer, &lines->capacity, kept + room + 1, 1);
    memmove(lines->buffer, lines->buffer + lines->start, kept);
    SH_TRY(sh_lines_read(lines, lines->buffer + kept, room, &count));
    lines->start = 0;
    lines->end = kept + count;
    lines->buffer[lines->end] = '\0';
    lines->exhausted = count < room;
    return SHOAL_OK;
}

static shoal_status fail_on_next(const sh_lines *lines, const char *cause) {
    return sh_fail(SHOAL_INVALID, "%s:%zu: %s", lines->path, (size_t)lines->number + 1, cause);
}

/* Reads on until the next line is whole, with the byte after its end. */
static shoal_status find_end(sh_lines *lines, size_t *length) {
    if (!lines->buffer) SH_TRY(read_more(lines));
    for (;;) {
        *length = strcspn(lines->buffer + lines->start, "\r\n");
        size_t end = lines->start + *length;
        if (*length > SH_MOST_LINE_BYTES) return fail_on_next(lines, "the line is longer than the limit of 4 MiB");
        if (end < lines->end && !lines->buffer[end])
            return fail_on_next(lines, "a null byte: the file is binary or UTF-16, and must be plain text or UTF-8");
        if (end + 1 < lines->end || lines->exhausted) return SHOAL_OK;
        SH_TRY(read_more(lines));
    }
}

shoal_status sh_lines_next(sh_lines *lines, char **line) {
    for (*line = NULL;;) {
        size_t length;
        SH_TRY(find_end(lines, &length));
        if (lines->start == lines->end) return SHOAL_OK;
        if (lines->number == UINT32_MAX) return fail_on_next(lines, "the file has too many lines");
        lines->number++;
        char *text = lines->buffer + lines->start, *end = text + length;
        lines->start += length + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        while (end > text && sh_is_blank(end[-1])) end--;
        *end = '\0';
        /* On any line, since files that each have a byte order mark may have been joined. */
        size_t mark_bytes;
        SH_TRY(sh_read_byte_order_mark(lines->path, text, &mark_bytes));
        text += mark_bytes;
        while (sh_is_blank(*text)) text++;
        if (!*text || *text == '#') continue;
        *line = text;
        return SHOAL_OK;
    }
}
