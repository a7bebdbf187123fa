/* A lane is a sequence of collectives that all members number alike: a group's direct calls, or an operator's. It keeps
 * them in step when one of them gives a call up.
 *
 * The calls run on a channel, one for each epoch. A member that gives up call n tells the others, and revokes the
 * channel. Each of them fails its calls up to n, those it has yet to make too. Once none of its calls is flying, it
 * enters an allreduce for the highest number that any member has spent: finished, given up, or left with its input
 * overwritten. Calls up to that number can no longer be made by all, and are lost. The later ones run in the next
 * epoch, again from the start if they had begun. All this happens in callbacks, so a member takes part from inside any
 * call, even one that has finished with the lane or has not declared its operator. */
#ifndef SH_API_LANE_H
#define SH_API_LANE_H

#include "api/call.h"
#include "api/notice.h"

struct sh_lane {
    uint64_t key;
    sh_group *channel;
    bool clear; /* a new call may fly at once */
    uint64_t begun, spent;
    size_t flying;

    shoal_group *group;
    const char *name; /* of its operator, once that is declared */
    sh_link link;     /* among the group's lanes */
    sh_link held;     /* calls that wait to fly, by number */
    uint64_t epoch, wanted_epoch;
    sh_group *last_channel; /* kept for the stragglers that are still on their way to it */
    bool stalled;           /* the channel has failed a call, and a notice is on its way */
    uint64_t given_up, lost_through;
    sh_verdict loss;    /* why call `given_up` was */
    sh_verdict failure; /* of every call from now on */

    bool agreeing, unsettled;
    sh_group *agreement_channel;
    sh_operation agreement;
    uint64_t highest_spent;
    bool advancing, advance_again;
};

/* Makes the lane if the group has none with this key. */
sh_lane *sh_lane_find(shoal_group *group, uint64_t key);
void sh_lane_destroy(void *lane);
void sh_lane_set_name(sh_lane *lane, const char *name);

/* Starts a call that has been described. It completes call->request. */
void sh_lane_start(sh_lane *lane, sh_call *call);

/* Completes a call that is not yet done, with a failure that sh_fail has just worded. */
void sh_lane_abandon(sh_call *call, shoal_status status);

void sh_lane_hear(sh_lane *lane, const sh_notice *notice);
void sh_lane_fail(sh_lane *lane, shoal_status status, const char *cause);

/* The rest of sh_lane_run: for a call that cannot fly at once, and for one that flew and met trouble. */
shoal_status sh_lane_run_slowly(sh_lane *lane, sh_call *call, const sh_caller *caller);
shoal_status sh_lane_recover(sh_lane *lane, sh_call *call, const sh_caller *caller, shoal_status status);

SH_INLINE bool sh_lane_admits(const sh_lane *lane, sh_kind kind) {
    return !lane->channel->revoked && (kind != SH_BARRIER || lane->group->unsettled_lanes == 0);
}

/* The blocking form, for a call of this kind. */
SH_INLINE shoal_status sh_lane_run(sh_lane *lane, sh_call *call, sh_kind kind, const sh_caller *caller) {
    bool coded = call->elaborate && call->ask.coding;
    if (SH_UNLIKELY(!lane->clear || !sh_lane_admits(lane, kind) || coded || sh_check_token(caller) != SHOAL_OK))
        return sh_lane_run_slowly(lane, call, caller);
    call->number = ++lane->begun;
    lane->flying++;
    shoal_status status = sh_operation_run(&call->operation, lane->channel, caller);
    if (SH_UNLIKELY(status != SHOAL_OK || !lane->clear || call->elaborate))
        return sh_lane_recover(lane, call, caller, status);
    lane->flying--;
    lane->spent = sh_max(lane->spent, call->number);
    return SHOAL_OK;
}

#endif
