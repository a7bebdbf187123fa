/* Host files, as Open MPI, Hydra and SimGrid take them: an entry to a line, which is `HOST`, `HOST:N` or
 * `HOST slots=N max-slots=M`. `#` begins a comment. A line ends with LF, CRLF or CR. */
#ifndef SH_BASE_HOSTFILE_H
#define SH_BASE_HOSTFILE_H

#include "base/status.h"

#include <limits.h>
#include <stdio.h>

enum { SH_NO_SLOT_LIMIT = INT_MAX };

typedef struct sh_host_entry {
    const char *name;
    int slots;     /* if none are stated, as many as its limit allows, or else one */
    int max_slots; /* or SH_NO_SLOT_LIMIT */
    bool is_counted;
} sh_host_entry;

typedef struct sh_host_visitor {
    shoal_status (*add)(void *context, const sh_host_entry *entry);
    /* Whether a whole line is a host's name, for names that may have colons or blanks in them. It may be null. */
    bool (*is_name)(void *context, const char *line);
    void *context;
} sh_host_visitor;

/* Reads one entry, cutting its text up. An empty one adds nothing. */
shoal_status sh_host_entry_read(char *text, const sh_host_visitor *visitor);

/* Takes over what opening `path` gave: a stream, or null with errno set. A failure names the file and the line. */
shoal_status sh_hostfile_read(FILE *file, const char *path, const sh_host_visitor *visitor);

/* The same for the other short files that describe a job. It visits each line that is neither empty nor a comment,
 * without the blanks around it. */
shoal_status sh_visit_lines(FILE *file, const char *path, shoal_status (*visit)(void *context, char *line),
                            void *context);

#endif
