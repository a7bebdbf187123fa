/* Lanes. Every change of state ends in advance(), which alone decides what happens next. */
#include "api/lane.h"

#include "api/coded.h"
#include "base/hash.h"
#include "base/memory.h"
#include "core/post.h"

#include <stdio.h>

static void advance(sh_lane *lane);

static void open_channel(sh_lane *lane) {
    if (lane->last_channel) sh_group_release(lane->last_channel);
    lane->last_channel = lane->channel;
    lane->channel = sh_group_channel(lane->group->core, sh_hash_number(lane->epoch, lane->key));
    lane->stalled = false;
    sh_lane_set_name(lane, lane->name);
}

void sh_lane_set_name(sh_lane *lane, const char *name) {
    lane->name = name;
    sh_group_set_name(lane->channel, name);
}

sh_lane *sh_lane_find(shoal_group *group, uint64_t key) {
    sh_lane *lane = sh_table_find(&group->lanes, key);
    if (lane) return lane;
    lane = sh_allocate(sizeof *lane);
    *lane = (sh_lane){.key = key, .group = group, .clear = true};
    sh_list_init(&lane->held);
    open_channel(lane);
    sh_table_add(&group->lanes, lane);
    sh_list_append(&group->lane_list, &lane->link);
    if (group->failure.status != SHOAL_OK) sh_lane_fail(lane, group->failure.status, group->failure.cause);
    return lane;
}

void sh_lane_destroy(void *object) {
    sh_lane *lane = object;
    if (lane->agreeing) {
        lane->agreement.request.on_done = NULL;
        sh_request_withdraw(&lane->agreement.request, SHOAL_CANCELLED);
        (void)sh_request_finish(&lane->agreement.request);
    }
    if (lane->agreement_channel) sh_group_release(lane->agreement_channel);
    if (lane->last_channel) sh_group_release(lane->last_channel);
    sh_group_release(lane->channel);
    free(lane->loss.cause);
    free(lane->failure.cause);
    free(lane);
}

/* The status has just been worded, unless it is SHOAL_OK. */
static void finish(sh_call *call, shoal_status status) {
    sh_rank *rank = call->lane->group->rank;
    if (status != SHOAL_OK) sh_request_note(&call->request, status);
    if (call->elaborate) sh_call_conclude(call, call->request.status == SHOAL_OK);
    sh_request_complete(&call->request);
    if (rank->threaded) sh_wake_threads(rank);
}

static void hold(sh_lane *lane, sh_call *call) {
    sh_link *later = &lane->held;
    while (later->previous != &lane->held && SH_CONTAINER_OF(later->previous, sh_call, link)->number > call->number)
        later = later->previous;
    sh_list_append(later, &call->link);
}

static void revoke_channel(sh_lane *lane) {
    if (!lane->channel->revoked) sh_group_revoke(lane->channel);
}

static void take_note(sh_lane *lane, const sh_notice *notice) {
    lane->wanted_epoch = sh_max(lane->wanted_epoch, notice->epoch + 1);
    lane->lost_through = sh_max(lane->lost_through, notice->number);
    lane->clear = false;
    if (notice->number <= lane->given_up) return;
    lane->given_up = notice->number;
    sh_verdict_set(&lane->loss, notice->status, notice->text);
}

void sh_lane_hear(sh_lane *lane, const sh_notice *notice) {
    take_note(lane, notice);
    advance(lane);
}

/* Tells the others of the failure that is noted in the call, unless they will lose that call anyway. */
static void give_up(sh_call *call) {
    sh_lane *lane = call->lane;
    shoal_group *group = lane->group;
    if (call->number <= lane->lost_through || lane->failure.status != SHOAL_OK) return;
    sh_notice notice = {.kind = SH_NOTICE_GAVE_UP, .key = lane->key, .epoch = lane->epoch, .number = call->number};
    notice.status = call->request.status == SHOAL_TIMED_OUT ? SHOAL_CANCELLED : call->request.status;
    snprintf(notice.text, sizeof notice.text, "rank %d (%s) gave it up: %s", group->position,
             sh_member_name(group, group->position), call->request.error);
    lane->flying++; /* sending may make progress, which must not end the epoch before its channel is revoked */
    take_note(lane, &notice);
    sh_notice_send_to_others(group, &notice);
    revoke_channel(lane);
    lane->flying--;
}

static bool overwrites_input(const sh_call *call) {
    const sh_collective *shape = &call->operation.arguments.shape;
    return shape->in_place && (call->operation.arguments.fold || shape->kind == SH_ALLTOALL);
}

/* Deals with the outcome of an attempt. One that another member broke off is held for what that member has to say. */
static void land(sh_call *call, shoal_status status, bool broken_off) {
    sh_lane *lane = call->lane;
    call->flying = false;
    if (status == SHOAL_MISMATCH && strstr(sh_error_text(), "mixed types"))
        sh_set_error("%s (a signature of mixed types stands for an .order)", sh_error_text());
    if (status == SHOAL_OK || overwrites_input(call)) lane->spent = sh_max(lane->spent, call->number);
    if (broken_off) {
        lane->stalled = true;
        hold(lane, call);
    } else {
        if (status != SHOAL_OK) {
            sh_request_note(&call->request, status);
            give_up(call);
        }
        finish(call, SHOAL_OK);
    }
    lane->flying--; /* only now, so that the epoch has stayed the attempt's */
    advance(lane);
}

static void landed(sh_request *request) {
    sh_call *call = SH_CONTAINER_OF(request, sh_call, operation.request);
    shoal_status status = sh_request_finish(request);
    land(call, status, status == SHOAL_REVOKED || status == SHOAL_CANCELLED);
}

static bool is_coded(const sh_call *call) { return call->elaborate && call->ask.coding; }

static void fly(sh_lane *lane, sh_call *call) {
    call->flying = true;
    lane->flying++;
    if (is_coded(call))
        sh_coded_start(call, lane->channel);
    else
        sh_operation_start(&call->operation, lane->channel);
    if (call->operation.request.done)
        landed(&call->operation.request);
    else
        call->operation.request.on_done = landed;
}

static void agreed(sh_request *request) {
    sh_lane *lane = SH_CONTAINER_OF(request, sh_lane, agreement.request);
    shoal_status status = sh_request_finish(request);
    lane->agreeing = false;
    sh_group_purge(lane->last_channel);
    if (status == SHOAL_OK)
        lane->lost_through = sh_max(lane->lost_through, lane->highest_spent);
    else
        sh_lane_fail(lane, status, sh_error_text());
    advance(lane);
}

static void begin_next_epoch(sh_lane *lane) {
    const sh_type_facts *numbers = &lane->group->member->types[SHOAL_UINT64];
    if (!lane->agreement_channel) lane->agreement_channel = sh_group_channel(lane->group->control, lane->key);
    lane->epoch++;
    open_channel(lane);
    lane->highest_spent = sh_max(lane->spent, lane->lost_through);
    lane->agreeing = true;
    lane->agreement.arguments = (sh_arguments){
        .shape = {.kind = SH_ALLREDUCE, .bytes = numbers->bytes, .in_place = true},
        .input.signature = numbers->signature,
        .output = {.view = sh_view_of_bytes(&lane->highest_spent, numbers->bytes), .signature = numbers->signature},
        .fold = numbers->folds[SHOAL_MAX]};
    sh_operation_start(&lane->agreement, lane->agreement_channel);
    if (lane->agreement.request.done)
        agreed(&lane->agreement.request);
    else
        lane->agreement.request.on_done = agreed;
}

/* SHOAL_OK for a call that can still be made. */
static shoal_status fate_of(const sh_lane *lane, const sh_call *call) {
    SH_TRY(sh_verdict_report(&lane->failure));
    if (call->number > lane->lost_through) return SHOAL_OK;
    if (call->number == lane->given_up) return sh_verdict_report(&lane->loss);
    return sh_fail(SHOAL_CANCELLED, "it was lost along with another call, since %s", lane->loss.cause);
}

static bool is_unsettled(const sh_lane *lane) { return lane->agreeing || lane->wanted_epoch > lane->epoch; }

static bool may_fly(const sh_lane *lane, const sh_call *call) {
    if (is_unsettled(lane) || lane->stalled || !sh_lane_admits(lane, call->operation.arguments.shape.kind))
        return false;
    return !is_coded(call) || lane->flying == 0; /* the core queues the others */
}

static void take_steps(sh_lane *lane) {
    if (lane->failure.status == SHOAL_OK && lane->group->core->revoked && lane->group->rank->world->revoked)
        sh_verdict_set(&lane->failure, SHOAL_REVOKED, "the job's group has been revoked");
    while (!sh_list_is_empty(&lane->held)) {
        sh_call *call = SH_CONTAINER_OF(lane->held.next, sh_call, link);
        shoal_status fate = fate_of(lane, call);
        if (fate == SHOAL_OK && !may_fly(lane, call)) break;
        sh_list_remove(&call->link);
        if (fate == SHOAL_OK)
            fly(lane, call);
        else
            finish(call, fate);
    }
    if (lane->wanted_epoch > lane->epoch && !lane->agreeing && !lane->flying && !lane->group->member->closing)
        begin_next_epoch(lane);
}

/* A barrier waits for the group's lanes to settle, by when every member has heard of what unsettled them. */
static void count_if_unsettled(sh_lane *lane) {
    shoal_group *group = lane->group;
    if (lane->unsettled == is_unsettled(lane)) return;
    lane->unsettled = !lane->unsettled;
    if (lane->unsettled)
        group->unsettled_lanes++;
    else if (--group->unsettled_lanes == 0)
        advance(group->direct);
}

/* What it starts may complete at once and come back here; that is turned into a loop. */
static void advance(sh_lane *lane) {
    lane->advance_again = true;
    if (lane->advancing) return;
    lane->advancing = true;
    while (lane->advance_again) {
        lane->advance_again = false;
        take_steps(lane);
        count_if_unsettled(lane);
    }
    lane->advancing = false;
    lane->clear = !is_unsettled(lane) && !lane->stalled && lane->failure.status == SHOAL_OK &&
                  sh_list_is_empty(&lane->held) && lane->begun >= lane->lost_through;
}

void sh_lane_fail(sh_lane *lane, shoal_status status, const char *cause) {
    if (lane->failure.status != SHOAL_OK) return;
    sh_verdict_set(&lane->failure, status, cause);
    lane->clear = false;
    if (!lane->group->core->revoked) revoke_channel(lane);
    advance(lane);
}

static void enrol(sh_lane *lane, sh_call *call) {
    sh_request_begin(&call->request, SH_REQUEST_FOREIGN, lane->group->control);
    call->lane = lane;
    call->flying = false;
}

static void line_up(sh_lane *lane, sh_call *call) {
    enrol(lane, call);
    call->number = ++lane->begun;
    hold(lane, call);
}

void sh_lane_start(sh_lane *lane, sh_call *call) {
    line_up(lane, call);
    advance(lane);
}

void sh_lane_abandon(sh_call *call, shoal_status status) {
    sh_request_note(&call->request, status);
    give_up(call);
    if (call->flying && is_coded(call))
        sh_coded_withdraw(call);
    else if (call->flying)
        sh_request_withdraw(&call->operation.request, SHOAL_CANCELLED);
    if (!call->request.done) {
        sh_list_remove(&call->link);
        finish(call, SHOAL_OK);
    }
    advance(call->lane);
}

static shoal_status wait_for(sh_call *call, const sh_caller *caller) {
    sh_request *request = &call->request;
    shoal_status status = request->done ? SHOAL_OK : sh_wait_all(call->lane->group->rank, caller, &request, 1);
    if (!request->done) sh_lane_abandon(call, status);
    return sh_request_finish(request);
}

shoal_status sh_lane_run_slowly(sh_lane *lane, sh_call *call, const sh_caller *caller) {
    line_up(lane, call);
    shoal_status status = sh_check_token(caller);
    if (status == SHOAL_OK)
        advance(lane);
    else
        sh_lane_abandon(call, status);
    return wait_for(call, caller);
}

shoal_status sh_lane_recover(sh_lane *lane, sh_call *call, const sh_caller *caller, shoal_status status) {
    bool by_own_token = status == SHOAL_CANCELLED && sh_check_token(caller) != SHOAL_OK;
    enrol(lane, call);
    land(call, status, status == SHOAL_REVOKED || (status == SHOAL_CANCELLED && !by_own_token));
    return wait_for(call, caller);
}
