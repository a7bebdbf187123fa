/* Places in the user's code, for reports. A return address becomes a place that means the same in any process, and
 * only when a report is worded does that become a line of source. */
#ifndef SH_BASE_PLACE_H
#define SH_BASE_PLACE_H

#include "base/compiler.h"

/* A user's call, in the process that makes it. Either part may be null. */
typedef struct sh_site {
    const char *name;
    const void *return_address;
} sh_site;

/* The same for another process. */
typedef struct sh_place {
    char call[48];
    char object[256]; /* the executable or library; empty where that is unknown */
    uint64_t offset;
} sh_place;

typedef struct sh_source {
    char file[120]; /* without its folder; empty where there is no debug information */
    size_t line;
} sh_source;

sh_place sh_place_of_site(sh_site site);

/* Finds the source of each place that is not null, for a few dozen different ones at most. It runs addr2line once for
 * each object. The caller frees the result. */
sh_source *sh_sources_of(const sh_place *const *places, size_t count);

/* Adds " (at FILE:LINE)" to sh_error_text(), where that is known. */
SH_COLD void sh_add_source_to_error(const void *return_address);

#endif
