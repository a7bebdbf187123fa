#include "support.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LINE_BYTES = 2048 };

static char error[LINE_BYTES];
static bool progress_shown;

/* Messages quote the user's files, whose control characters must not reach a terminal. */
__attribute__((format(printf, 2, 0))) static void word(char *line, const char *format, va_list values) {
    vsnprintf(line, LINE_BYTES, format, values);
    for (; *line; line++)
        if ((unsigned char)*line < ' ') *line = ' ';
}

void kmeans_set_error(const char *format, ...) {
    char line[LINE_BYTES];
    va_list values;
    va_start(values, format);
    word(line, format, values);
    va_end(values);
    memcpy(error, line, strlen(line) + 1);
}

const char *kmeans_error(void) { return error; }

void kmeans_say(const char *format, ...) {
    char line[LINE_BYTES];
    va_list values;
    va_start(values, format);
    word(line, format, values);
    va_end(values);
    kmeans_clear_progress();
    fprintf(stderr, "shoal kmeans: %s\n", line);
}

/* A whole line, since launchers hold back unfinished ones; the next one goes up and overwrites it. */
void kmeans_show_progress(const char *format, ...) {
    char line[LINE_BYTES];
    va_list values;
    va_start(values, format);
    word(line, format, values);
    va_end(values);
    fprintf(stderr, "%s%s\n", progress_shown ? "\033[A\r\033[K" : "", line);
    progress_shown = true;
}

void kmeans_clear_progress(void) {
    if (progress_shown) fputs("\033[A\r\033[K", stderr);
    progress_shown = false;
}

static void *or_exit(void *memory) {
    if (memory) return memory;
    kmeans_say("out of memory");
    exit(EXIT_FAILURE);
}

void *kmeans_allocate(size_t count, size_t item_bytes) { return or_exit(calloc(kmeans_most(count, 1), item_bytes)); }

void *kmeans_reallocate(void *items, size_t count, size_t item_bytes) {
    return or_exit(reallocarray(items, kmeans_most(count, 1), item_bytes));
}

char *kmeans_format(const char *format, ...) {
    char *text;
    va_list values;
    va_start(values, format);
    int length = vasprintf(&text, format, values);
    va_end(values);
    return or_exit(length < 0 ? NULL : text);
}
