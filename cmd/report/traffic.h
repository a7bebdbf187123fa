/* Where the messages went: between which ranks, over which links, and when. */
#ifndef SH_CMD_REPORT_TRAFFIC_H
#define SH_CMD_REPORT_TRAFFIC_H

#include "arrows.h"
#include "replay/summary.h"

enum { SH_LOAD_BINS = 160 };

typedef struct sh_traffic {
    const sh_outcome *outcome;
    sh_arrows messages;
    sh_rows rows;
    struct sh_pair {
        uint64_t messages, bytes;
    } * matrix;
    size_t watched_count;
    struct sh_watched_link {
        size_t number; /* in the platform; they are sorted by it */
        const sh_link_outcome *link;
        float load[SH_LOAD_BINS];
    } watched[SH_MOST_LEADERS];
} sh_traffic;

/* The outcome is that of an earlier, equal replay, and tells which links to watch. Only the messages are kept to the
 * window. */
void sh_traffic_init(sh_traffic *traffic, size_t ranks, sh_window window, const sh_outcome *outcome);
void sh_traffic_destroy(sh_traffic *traffic);

void sh_traffic_add(sh_traffic *traffic, const sh_delivery *delivery);

json_t *sh_traffic_json(const sh_traffic *traffic);

#endif
