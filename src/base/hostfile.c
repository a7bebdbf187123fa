#include "base/hostfile.h"

#include "base/encoding.h"
#include "base/memory.h"
#include "base/number.h"

#include <string.h>

#define BLANKS " \t"

enum { MOST_FILE_BYTES = 64 * SH_MIB, MOST_SLOTS = 1 << 22 };

static shoal_status read_count(const char *what, const char *text, int *count) {
    *count = (int)sh_integer_or(text, 0, MOST_SLOTS, -1);
    if (*count >= 0) return SHOAL_OK;
    return sh_fail(SHOAL_INVALID, "%s needs a whole number from 0 to %d, not \"%.40s\"", what, MOST_SLOTS, text);
}

static shoal_status read_attribute(char *value, sh_host_entry *entry) {
    const char *key = strsep(&value, "=");
    if (value && (!strcasecmp(key, "slots") || !strcasecmp(key, "cpu") || !strcasecmp(key, "count")))
        return read_count(key, value, &entry->slots);
    if (value && (!strcasecmp(key, "max_slots") || !strcasecmp(key, "max-slots")))
        return read_count(key, value, &entry->max_slots);
    return sh_fail(SHOAL_INVALID, "\"%.80s\" is not understood; an entry is HOST, HOST:N or HOST slots=N", key);
}

shoal_status sh_host_entry_read(char *text, const sh_host_visitor *visitor) {
    if (visitor->is_name && visitor->is_name(visitor->context, text))
        return visitor->add(visitor->context, &(sh_host_entry){text, 1, SH_NO_SLOT_LIMIT, false});
    char *position, *name = strtok_r(strsep(&text, "#"), BLANKS, &position);
    if (!name) return SHOAL_OK;
    sh_host_entry entry = {.name = name, .slots = -1, .max_slots = SH_NO_SLOT_LIMIT};
    char *colon = visitor->is_name && visitor->is_name(visitor->context, name) ? NULL : strrchr(name, ':');
    if (colon) {
        *colon = '\0';
        SH_TRY(read_count("the count after a host's name", colon + 1, &entry.slots));
    }
    for (char *attribute; (attribute = strtok_r(NULL, BLANKS, &position));) SH_TRY(read_attribute(attribute, &entry));
    if (entry.slots > entry.max_slots)
        return sh_fail(SHOAL_INVALID, "%.80s has %d slots, but max-slots is %d", name, entry.slots, entry.max_slots);
    entry.is_counted = entry.slots >= 0 || entry.max_slots != SH_NO_SLOT_LIMIT;
    if (entry.slots < 0) entry.slots = entry.is_counted ? entry.max_slots : 1;
    return visitor->add(visitor->context, &entry);
}

static shoal_status read_text(FILE *file, const char *path, char **text) {
    size_t length = 0;
    for (size_t capacity = 0; length == capacity && length < MOST_FILE_BYTES;) {
        *text = sh_grow(*text, &capacity, length + BUFSIZ, 1);
        length += fread(*text + length, 1, capacity - length, file);
    }
    if (ferror(file)) return sh_fail_system("cannot read %s", path);
    if (length >= MOST_FILE_BYTES) return sh_fail(SHOAL_INVALID, "%s is longer than the limit of 64 MiB", path);
    if (memchr(*text, '\0', length))
        return sh_fail(SHOAL_INVALID, "%s is not plain text; if it is UTF-16, save it as UTF-8", path);
    (*text)[length] = '\0';
    return SHOAL_OK;
}

static shoal_status visit_text(char *text, const char *path, shoal_status (*visit)(void *, char *), void *context) {
    for (size_t number = 1, mark_bytes; *text; number++) {
        SH_TRY(sh_read_byte_order_mark(path, text, &mark_bytes)); /* on any line, since files may have been joined */
        char *line = text + mark_bytes + strspn(text + mark_bytes, BLANKS), *end = line + strcspn(line, "\r\n");
        text = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
        while (end > line && strchr(BLANKS, end[-1])) end--;
        *end = '\0';
        shoal_status status = *line && *line != '#' ? visit(context, line) : SHOAL_OK;
        if (status != SHOAL_OK) return sh_fail(status, "%s:%zu: %s", path, number, sh_error_text());
    }
    return SHOAL_OK;
}

shoal_status sh_visit_lines(FILE *file, const char *path, shoal_status (*visit)(void *, char *), void *context) {
    if (!file) return sh_fail_system("cannot read %s", path);
    char *text = NULL;
    shoal_status status = read_text(file, path, &text) ?: visit_text(text, path, visit, context);
    free(text);
    fclose(file);
    return status;
}

static shoal_status read_line(void *visitor, char *line) { return sh_host_entry_read(line, visitor); }

shoal_status sh_hostfile_read(FILE *file, const char *path, const sh_host_visitor *visitor) {
    return sh_visit_lines(file, path, read_line, (void *)visitor);
}
