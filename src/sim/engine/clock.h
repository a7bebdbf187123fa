/* Virtual time. Timers that are set for the same instant share one entry of the heap and fire in the order in which
 * they were set, so a million ranks in step cost no more each than two do. A zeroed clock is at time zero. */
#ifndef SH_SIM_ENGINE_CLOCK_H
#define SH_SIM_ENGINE_CLOCK_H

#include "base/list.h"
#include "sim/engine/containers.h"

/* Events that are closer than this fire together. */
#define SH_INSTANT_SECONDS 1e-9

typedef enum sh_timer_kind {
    SH_TIMER_RANK_WAKES,
    SH_TIMER_FLOW_STARTS,
    SH_TIMER_FLOW_ENDS,
    SH_TIMER_PROFILE,
    SH_TIMER_CALLBACK
} sh_timer_kind;

/* Zeroed before its first use. */
typedef struct sh_sim_timer {
    sh_link peers; /* those of the same instant; null while the timer is not set */
    double at;
    uint32_t position; /* only the first of the peers is in the heap */
    sh_timer_kind kind;
} sh_sim_timer;

enum { SH_CLOCK_RECENT_BITS = 8 };

typedef struct sh_clock {
    double now;
    sh_heap heap;
    sh_sim_timer *recent[1 << SH_CLOCK_RECENT_BITS]; /* the last one set, by a hash of its time */
} sh_clock;

/* The timer may be set already. */
void sh_clock_set(sh_clock *clock, sh_sim_timer *timer, double at, sh_timer_kind kind);
void sh_clock_cancel(sh_clock *clock, sh_sim_timer *timer);

/* Moves to the time of the next timer. False if there is none. */
bool sh_clock_advance(sh_clock *clock);

/* Takes the next timer that is due, or returns null. */
sh_sim_timer *sh_clock_take_due(sh_clock *clock);

void sh_clock_destroy(sh_clock *clock);

#endif
