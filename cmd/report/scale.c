#include "scale.h"

#include <math.h>

#define TICKS 1e10

/* A message may start long before a narrow window. The page draws it as if it were this far off. */
#define FARTHEST_WINDOWS 99

sh_window sh_window_until(sh_window window, double end) {
    return (sh_window){window.start, fmax(window.start, fmin(window.end, end))};
}

json_int_t sh_ticks_at(sh_window window, double time) {
    double along = window.end > window.start ? (time - window.start) / (window.end - window.start) : 0;
    return llround(TICKS * fmax(-FARTHEST_WINDOWS, fmin(along, FARTHEST_WINDOWS)));
}

json_t *sh_window_json(sh_window window) {
    return json_pack("{sf sf sf}", "start", window.start, "end", window.end, "ticks", TICKS);
}

void sh_spread(float *bins, size_t count, sh_window window, sh_window stretch, double rate) {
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
