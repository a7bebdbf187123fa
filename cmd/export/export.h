/* The formats that a recording can be written in. Each reads one rank after another, and has one file open. */
#ifndef SH_CMD_EXPORT_EXPORT_H
#define SH_CMD_EXPORT_EXPORT_H

#include "base/map.h"
#include "trace/reader.h"

#include <stdio.h>

typedef struct sh_export {
    sh_recording *recording;
    const char *output;
    bool overwrites;
    double flops_a_second;
} sh_export;

shoal_status sh_export_perfetto(const sh_export *export);
shoal_status sh_export_simgrid(const sh_export *export);

/* Refuses a file that exists, unless it is to be overwritten. */
shoal_status sh_export_check_room(const sh_export *export, const char *path);

/* Closes the file, given how writing it went. */
shoal_status sh_export_finish(FILE *file, const char *path, shoal_status status);

static inline bool sh_event_is_last(const sh_event *event) {
    return event->type == SH_EVENT_END || event->type == SH_EVENT_CUT;
}

/* Counters by key, for pairing the ends of messages: the k-th send on a channel meets its k-th receive. */

typedef struct sh_count {
    uint64_t key;
    uint64_t totals[2], done[2];
    size_t largest_bytes; /* of a channel's messages */
    uint64_t mismatch;    /* zero where each of its receives stored as much as the send of the same number had */
} sh_count;

/* A key is a hash. Its counters start at zero, and the map's owner frees them. */
sh_count *sh_tally_find(sh_map *tally, uint64_t key);

/* Of a send or receive: its group, both its ends and its tag. */
uint64_t sh_channel_key(const sh_event *message);

#endif
