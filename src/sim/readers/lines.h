/* Reads users' files, gzipped or not, as bytes or by lines. A line ends with LF, CRLF, CR or the end of the file. */
#ifndef SH_SIM_READERS_LINES_H
#define SH_SIM_READERS_LINES_H

#include "base/status.h"

#include <zlib.h>

#define SH_MOST_LINE_BYTES (4 * SH_MIB)

typedef struct sh_lines {
    const char *path;
    gzFile file;
    char *buffer;
    size_t start, end, capacity; /* of what is read but not handed out */
    bool exhausted;
    uint32_t number; /* of the line last handed out */
} sh_lines;

/* Close it whatever this returns. */
shoal_status sh_lines_open(sh_lines *lines, const char *path);
void sh_lines_close(sh_lines *lines);

/* The next line that is neither empty nor a comment, without the blanks around it, or null at the end. The caller may
 * change it, until the next call. */
shoal_status sh_lines_next(sh_lines *lines, char **line);

/* For a reader that has no use for lines. The count is zero at the end. */
shoal_status sh_lines_read(sh_lines *lines, void *bytes, size_t room, size_t *count);

/* Puts the place before the words of a failure, and passes its status on. */
shoal_status sh_at_place(shoal_status status, const char *path, size_t line);

/* A path that one file gives for another: from the working directory or, if it is not there, beside `holder`. The
 * caller frees it. */
char *sh_path_named_in(const char *holder, const char *path);

/* What the user should know before trusting a result, as sentences. A zeroed list is empty. */
typedef struct sh_warnings {
    char **items;
    size_t count, capacity;
} sh_warnings;

SH_PRINTF(2, 3) void sh_warn(sh_warnings *warnings, const char *format, ...);
void sh_warnings_destroy(sh_warnings *warnings);

static inline bool sh_is_blank(char letter) { return letter == ' ' || letter == '\t'; }

/* Cuts the first word off a text that starts with one, and returns the rest from its first word on. */
static inline char *sh_cut_word(char *text) {
    while (*text && !sh_is_blank(*text)) text++;
    if (*text) *text++ = '\0';
    while (sh_is_blank(*text)) text++;
    return text;
}

#endif
