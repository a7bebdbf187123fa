/* What each rank did when, in bounded memory. It keeps every span of its window until there are too many, and from
 * then on a grid of cells, each with the share of every activity. Totals are exact, and of the whole run. */
#ifndef SH_CMD_REPORT_TIMELINE_H
#define SH_CMD_REPORT_TIMELINE_H

#include "scale.h"

#include "sim/replay/replay.h"

typedef struct sh_timeline {
    sh_window window;
    double end; /* of the run */
    sh_rows total_rows, cell_rows;
    double (*totals)[SH_ACTIVITIES]; /* seconds, summed over each row */

    struct sh_named_total {
        const char *name;
        double seconds[SH_ACTIVITIES];
    } * calls;
    size_t call_count, call_capacity;

    uint64_t spans_seen; /* in the window */
    struct sh_kept_span *spans;
    size_t span_count, span_capacity;
    float *cells; /* by activity, row and column; null while the spans are kept */
    size_t columns;
} sh_timeline;

void sh_timeline_init(sh_timeline *timeline, size_t ranks, sh_window window, double end);
void sh_timeline_destroy(sh_timeline *timeline);

/* A rank's spans come in order and do not overlap. Their names outlive the timeline. */
void sh_timeline_add(sh_timeline *timeline, const sh_stretch *span);

/* Over all ranks. */
double sh_timeline_seconds(const sh_timeline *timeline, sh_activity activity);

/* page/model.js reads it. */
json_t *sh_timeline_json(const sh_timeline *timeline);

#endif
