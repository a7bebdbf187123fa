#include "base/memory.h"

#include "base/status.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void *or_die(void *memory) {
    if (memory) return memory;
    errno = ENOMEM;
    sh_set_system_error("out of memory");
    sh_die();
}

void *sh_allocate(size_t bytes) { return or_die(malloc(sh_max(bytes, 1))); }

void *sh_allocate_zeroed(size_t count, size_t item_bytes) { return or_die(calloc(sh_max(count, 1), item_bytes)); }

void *sh_reallocate(void *items, size_t count, size_t item_bytes) {
    return or_die(reallocarray(items, sh_max(count, 1), item_bytes));
}

void *sh_duplicate(const void *data, size_t bytes) {
    void *copy = sh_allocate(bytes);
    return bytes ? memcpy(copy, data, bytes) : copy;
}

char *sh_duplicate_text(const char *text) { return or_die(strdup(text)); }

char *sh_format(const char *format, ...) {
    char *text;
    va_list values;
    va_start(values, format);
    int length = vasprintf(&text, format, values);
    va_end(values);
    return or_die(length < 0 ? NULL : text);
}

void *sh_grow(void *items, size_t *capacity, size_t needed, size_t item_bytes) {
    if (items && needed <= *capacity) return items;
    *capacity = sh_max(sh_max(needed, 8), 2 * *capacity);
    return sh_reallocate(items, *capacity, item_bytes);
}
