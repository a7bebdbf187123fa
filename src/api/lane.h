/* A lane is a sequence of collectives that all members number alike: a group's direct calls, or an operator's. It runs
 * them one at a time, and keeps the members in step when one of them gives a call up.
 *
 * The calls run in epochs, each with a channel of its own. A member that gives up call n tells the others, which cuts
 * the epoch: calls before n still run in it, whenever they are made, and no others do. On hearing of the cut, each
 * member enters an allreduce for the highest number that any has spent: finished, given up, or left with its input
 * overwritten. The calls from the cut to that number can no longer be made by all, and are lost. Later ones run in the
 * next epoch, again from the start if they had begun. All this happens in callbacks, so a member takes part from
 * inside any call, even if it has finished with the lane or has not declared its operator. */
#ifndef SH_API_LANE_H
#define SH_API_LANE_H

#include "api/call.h"
#include "api/notice.h"

struct sh_lane {
    uint64_t key;
    bool clear;        /* there is one epoch, uncut, and nothing is held */
    sh_group *channel; /* of the oldest epoch */
    sh_call *flying;
    uint64_t begun, spent;

    shoal_group *group;
    sh_declared *declared; /* its operator, once this member has declared that; and the name */
    const char *name;
    bool only_sends;    /* its calls would not use a shared buffer */
    sh_link link;       /* among the group's lanes */
    sh_link held;       /* calls that wait to fly, by number */
    sh_link epochs;     /* oldest first; the last is uncut */
    sh_failure failure; /* of every call from now on */

    sh_group *agreement_channel;
    sh_operation agreement;
    uint64_t highest_spent; /* the agreement's operand */
    bool agreeing, unsettled, retired;
    bool advancing, advance_again;
};

/* Makes the lane if the group has none with this key. */
sh_lane *sh_lane_find(shoal_group *group, uint64_t key);
void sh_lane_destroy(void *object);
void sh_lane_adopt(sh_lane *lane, sh_declared *declared, const char *name, bool only_sends);

/* Refuses a lane in which another thread has a call. */
shoal_status sh_lane_check_idle(const sh_lane *lane);

/* This member will make no more calls in it. It still answers the others, but no barrier waits for it to settle. */
void sh_lane_retire(sh_lane *lane);

/* Starts a call that has been described. It completes call->request, which may be withdrawn. */
void sh_lane_start(sh_lane *lane, sh_call *call);

void sh_lane_hear(sh_lane *lane, const sh_notice *notice);
void sh_lane_fail(sh_lane *lane, shoal_status status, const char *cause);

/* The rest of sh_lane_run: for a call that cannot fly at once, and for one that flew and met trouble. */
shoal_status sh_lane_run_slowly(sh_lane *lane, sh_call *call, const sh_caller *caller);
shoal_status sh_lane_follow_up(sh_lane *lane, sh_call *call, const sh_caller *caller, shoal_status status);

/* A barrier waits until the group's lanes have settled, by when every member has heard of what unsettled them. */
SH_INLINE bool sh_lane_admits(const sh_lane *lane, sh_kind kind) {
    return !lane->flying && (kind != SH_BARRIER || lane->group->unsettled_lanes == 0);
}

/* The blocking form, for a call of this kind. */
SH_INLINE shoal_status sh_lane_run(sh_lane *lane, sh_call *call, sh_kind kind, const sh_caller *caller) {
    if (SH_UNLIKELY(!lane->clear || !sh_lane_admits(lane, kind) || sh_call_is_coded(call) ||
                    sh_check_token(caller) != SHOAL_OK))
        return sh_lane_run_slowly(lane, call, caller);
    call->number = ++lane->begun;
    call->operation.request.done = true; /* nothing to withdraw, unless the core begins it */
    lane->flying = call;
    shoal_status status = sh_operation_run(&call->operation, lane->channel, caller);
    if (SH_UNLIKELY(status != SHOAL_OK || !lane->clear)) return sh_lane_follow_up(lane, call, caller, status);
    lane->flying = NULL;
    lane->spent = call->number;
    if (SH_UNLIKELY(call->elaborate)) sh_call_conclude(call, true);
    return SHOAL_OK;
}

#endif
