/* Arrows from one rank at one time to another at a later one: messages, or the hops of the critical path. Where there
 * are too many, an even sample is kept: each has a fixed lot, and those stay whose lots end in enough zeros. */
#ifndef SH_CMD_REPORT_ARROWS_H
#define SH_CMD_REPORT_ARROWS_H

#include "scale.h"

typedef struct sh_arrow {
    int from, to;
    double start, end;
    size_t bytes;
    uint64_t lot;
} sh_arrow;

/* Set the first two and zero the rest. Its owner frees `kept`. */
typedef struct sh_arrows {
    sh_window window;
    size_t most;
    sh_arrow *kept;
    size_t count, capacity;
    uint64_t seen, zeros;
} sh_arrows;

/* One that lies outside the window is passed over. Essential ones stay in every sample, so they must be fewer than the
 * most. */
void sh_arrows_add(sh_arrows *arrows, sh_arrow arrow, bool essential);

/* {seen, list: [from, to, start, length, bytes, ...]}, in the order of their adding. */
json_t *sh_arrows_json(const sh_arrows *arrows);

#endif
