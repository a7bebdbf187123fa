#include "base/status.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char error_text[SH_ERROR_TEXT_BYTES];

/* Formats into a second buffer, since the values may include the text that is being replaced. */
SH_PRINTF(1, 0) static void set_error(const char *format, va_list values) {
    char text[SH_ERROR_TEXT_BYTES];
    vsnprintf(text, sizeof text, format, values);
    memcpy(error_text, text, strlen(text) + 1);
}

void sh_set_error(const char *format, ...) {
    va_list values;
    va_start(values, format);
    set_error(format, values);
    va_end(values);
}

void sh_set_system_error(const char *format, ...) {
    int number = errno;
    va_list values;
    va_start(values, format);
    set_error(format, values);
    va_end(values);
    sh_set_error("%s: %s", error_text, strerror(number));
}

const char *sh_error_text(void) { return error_text; }

void sh_say(const char *format, ...) {
    char text[2 * SH_ERROR_TEXT_BYTES];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    fprintf(stderr, "shoal: %s\n", text);
}
