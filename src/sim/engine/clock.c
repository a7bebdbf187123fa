#include "sim/engine/clock.h"

#include <string.h>

static sh_sim_timer **recent_at(sh_clock *clock, double at) {
    uint64_t bits;
    memcpy(&bits, &at, sizeof bits);
    return &clock->recent[bits * 0x9e3779b97f4a7c15U >> (64 - SH_CLOCK_RECENT_BITS)];
}

void sh_clock_cancel(sh_clock *clock, sh_sim_timer *timer) {
    if (!timer->peers.next) return;
    sh_sim_timer **recent = recent_at(clock, timer->at);
    if (*recent == timer) *recent = NULL;
    if (sh_list_is_empty(&timer->peers))
        sh_heap_remove(&clock->heap, &timer->position);
    else if (timer->position)
        sh_heap_hand_over(&clock->heap, &timer->position,
                          &SH_CONTAINER_OF(timer->peers.next, sh_sim_timer, peers)->position);
    sh_list_remove(&timer->peers);
    timer->peers.next = NULL;
}

void sh_clock_set(sh_clock *clock, sh_sim_timer *timer, double at, sh_timer_kind kind) {
    sh_clock_cancel(clock, timer);
    timer->at = at;
    timer->kind = kind;
    sh_sim_timer **recent = recent_at(clock, at);
    if (*recent && (*recent)->at == at) {
        sh_list_append((*recent)->peers.next, &timer->peers);
    } else {
        sh_list_init(&timer->peers);
        sh_heap_push(&clock->heap, &timer->position, at);
    }
    *recent = timer;
}

bool sh_clock_advance(sh_clock *clock) {
    if (clock->heap.count == 0) return false;
    if (sh_heap_first(&clock->heap).key > clock->now) clock->now = sh_heap_first(&clock->heap).key;
    return true;
}

sh_sim_timer *sh_clock_take_due(sh_clock *clock) {
    if (clock->heap.count == 0 || sh_heap_first(&clock->heap).key - clock->now >= SH_INSTANT_SECONDS) return NULL;
    sh_sim_timer *timer = SH_CONTAINER_OF(sh_heap_first(&clock->heap).position, sh_sim_timer, position);
    sh_clock_cancel(clock, timer);
    return timer;
}

void sh_clock_destroy(sh_clock *clock) { sh_heap_destroy(&clock->heap); }
