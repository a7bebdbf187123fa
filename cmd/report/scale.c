#include "scale.h"

#include "base/hash.h"
#include "base/memory.h"

#include <math.h>

#define TICKS 1e10

/* A message may start long before a narrow window. The page draws it as if it were this far off. */
#define FARTHEST_WINDOWS 99

sh_time_window sh_window_until(sh_time_window window, double end) {
    return (sh_time_window){window.start, fmax(window.start, fmin(window.end, end))};
}

json_int_t sh_ticks_at(sh_time_window window, double time) {
    double along = window.end > window.start ? (time - window.start) / (window.end - window.start) : 0;
    return llround(TICKS * fmax(-FARTHEST_WINDOWS, fmin(along, FARTHEST_WINDOWS)));
}

json_t *sh_window_json(sh_time_window window) {
    return json_pack("{sf sf sf}", "start", window.start, "end", window.end, "ticks", TICKS);
}

void sh_spread(float *bins, size_t count, sh_time_window window, sh_time_window stretch, double rate) {
    if (window.end <= window.start) return;
    double scale = (double)count / (window.end - window.start);
    double from = fmax((stretch.start - window.start) * scale, 0);
    double to = fmin((stretch.end - window.start) * scale, (double)count);
    for (size_t bin = from < to ? (size_t)from : count; (double)bin < to; bin++)
        bins[bin] += (float)(rate * (fmin(to, (double)bin + 1) - fmax(from, (double)bin)));
}

sh_rows sh_rows_for(size_t ranks, size_t most_rows) {
    size_t group = sh_divide_up(ranks, most_rows);
    return (sh_rows){ranks, group, sh_divide_up(ranks, group)};
}

static void thin(sh_arrows *arrows) {
    size_t count = 0;
    arrows->zeros = 2 * arrows->zeros + 1;
    for (size_t i = 0; i < arrows->count; i++)
        if (!(arrows->kept[i].lot & arrows->zeros)) arrows->kept[count++] = arrows->kept[i];
    arrows->count = count;
}

/* Taking every so-manyth would, in a regular program, pick the same few ranks each time. */
void sh_arrows_add(sh_arrows *arrows, sh_arrow arrow, bool essential) {
    if (arrow.end < arrows->window.start || arrow.start > arrows->window.end) return;
    arrows->seen++;
    arrow.lot = essential ? 0 : sh_hash_number(arrows->seen, 0);
    if (arrow.lot & arrows->zeros) return;
    arrows->kept = sh_grow(arrows->kept, &arrows->capacity, arrows->count + 1, sizeof arrow);
    arrows->kept[arrows->count++] = arrow;
    while (arrows->count > arrows->most) thin(arrows);
}

json_t *sh_arrows_json(const sh_arrows *arrows) {
    json_t *list = json_array();
    for (size_t i = 0; i < arrows->count; i++) {
        const sh_arrow *arrow = &arrows->kept[i];
        json_int_t start = sh_ticks_at(arrows->window, arrow->start), end = sh_ticks_at(arrows->window, arrow->end);
        json_int_t fields[] = {arrow->from, arrow->to, start, end - start, (json_int_t)arrow->bytes};
        for (size_t field = 0; field < SH_COUNT_OF(fields); field++)
            json_array_append_new(list, json_integer(fields[field]));
    }
    return json_pack("{sI so}", "seen", (json_int_t)arrows->seen, "list", list);
}
