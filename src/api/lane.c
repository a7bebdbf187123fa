/* Lanes. Every change of state ends in advance(), which alone decides what happens next. */
#include "api/lane.h"

#include "api/declared.h"
#include "base/hash.h"
#include "base/memory.h"
#include "check/check.h"
#include "record/recorder.h"

#include <stdio.h>

#define UNCUT UINT64_MAX

typedef struct epoch {
    sh_link link;
    uint64_t number;
    sh_group *channel;
    bool stalled;               /* another member broke off a call in it, and the notice of a cut is on its way */
    uint64_t cut, lost_through; /* the calls from one to the other are lost; the second is final once `agreed` */
    sh_failure loss;            /* why the call at the cut was given up */
    bool entered, agreed;       /* its agreement */
} epoch;

static void advance(sh_lane *lane);

static epoch *epoch_at(const sh_link *link) { return SH_CONTAINER_OF(link, epoch, link); }
static epoch *first_epoch(const sh_lane *lane) { return epoch_at(lane->epochs.next); }
static epoch *last_epoch(const sh_lane *lane) { return epoch_at(lane->epochs.previous); }

static sh_call *first_held(const sh_lane *lane) {
    return sh_list_is_empty(&lane->held) ? NULL : SH_CONTAINER_OF(lane->held.next, sh_call, link);
}

static void describe_channel(const sh_lane *lane, sh_group *channel) {
    sh_group_set_name(channel, lane->name);
    channel->traits.noun = "operator";
    channel->traits.is_passing = lane->only_sends;
}

static void add_epoch(sh_lane *lane, uint64_t number) {
    epoch *added = sh_allocate(sizeof *added);
    *added = (epoch){.number = number, .cut = UNCUT};
    added->channel = sh_group_channel(lane->group->core, sh_hash_number(number, lane->key));
    describe_channel(lane, added->channel);
    sh_list_append(&lane->epochs, &added->link);
}

/* Revoking it here drops the messages of its lost calls. */
static void drop_epoch(epoch *dropped) {
    sh_list_remove(&dropped->link);
    if (dropped->cut != UNCUT) sh_group_revoke_here(dropped->channel, sh_fail(SHOAL_REVOKED, "its epoch is over"));
    sh_group_release(dropped->channel);
    free(dropped->loss.cause);
    free(dropped);
}

void sh_lane_adopt(sh_lane *lane, sh_declared *declared, const char *name, bool only_sends) {
    lane->only_sends = only_sends;
    lane->declared = declared;
    lane->name = name;
    SH_LIST_EACH (link, &lane->epochs) describe_channel(lane, epoch_at(link)->channel);
}

shoal_status sh_lane_check_idle(const sh_lane *lane) {
    return lane->flying || first_held(lane) ? sh_fail(SHOAL_INVALID, "another thread is in a call on it") : SHOAL_OK;
}

void sh_lane_retire(sh_lane *lane) {
    lane->retired = true;
    advance(lane);
}

sh_lane *sh_lane_find(shoal_group *group, uint64_t key) {
    sh_lane *lane = sh_map_find(&group->lanes, key);
    if (lane) return lane;
    lane = sh_allocate(sizeof *lane);
    *lane = (sh_lane){.key = key, .group = group};
    sh_list_init(&lane->held);
    sh_list_init(&lane->epochs);
    add_epoch(lane, 0);
    sh_map_put(&group->lanes, key, lane);
    sh_list_append(&group->lane_list, &lane->link);
    if (group->failure.status != SHOAL_OK)
        sh_failure_keep(&lane->failure, group->failure.status, group->failure.cause);
    else if (group->core->failure.status)
        sh_failure_keep(&lane->failure, group->core->failure.status, group->core->failure.cause);
    advance(lane);
    return lane;
}

void sh_lane_destroy(void *object) {
    sh_lane *lane = object;
    if (lane->agreeing) {
        lane->agreement.request.on_done = NULL;
        sh_request_withdraw(&lane->agreement.request, SHOAL_CANCELLED);
        (void)sh_request_finish(&lane->agreement.request);
    }
    sh_group_release(lane->agreement_channel);
    SH_LIST_EACH (link, &lane->epochs) drop_epoch(epoch_at(link));
    sh_list_remove(&lane->link);
    free(lane->failure.cause);
    free(lane);
}

/* The epoch in which a call runs or is lost, for all that this member knows. Beyond the cut of one whose agreement it
 * has not entered, it can still have the call lost there. */
static epoch *epoch_of(const sh_lane *lane, uint64_t number) {
    epoch *found = first_epoch(lane);
    while (found->entered && number >= found->cut && number > found->lost_through) found = epoch_at(found->link.next);
    return found;
}

static bool is_lost(const epoch *epoch, uint64_t number) {
    return number >= epoch->cut && number <= epoch->lost_through;
}

/* The oldest that is cut and not yet agreed on, or null. */
static epoch *unsettled_epoch(const sh_lane *lane) {
    SH_LIST_EACH (link, &lane->epochs)
        if (!epoch_at(link)->agreed) return epoch_at(link)->cut == UNCUT ? NULL : epoch_at(link);
    return NULL;
}

static void take_note(sh_lane *lane, const sh_notice *notice) {
    while (last_epoch(lane)->number <= notice->epoch) add_epoch(lane, last_epoch(lane)->number + 1);
    SH_LIST_EACH (link, &lane->epochs) {
        epoch *each = epoch_at(link);
        if (each->number != notice->epoch) continue;
        each->channel->traits.leads_on = true;
        sh_history_excuse(lane->group->rank);
        each->lost_through = sh_max(each->lost_through, notice->number);
        if (notice->number < each->cut) sh_failure_keep(&each->loss, notice->status, notice->text);
        each->cut = sh_min(each->cut, notice->number);
    }
}

void sh_lane_hear(sh_lane *lane, const sh_notice *notice) {
    take_note(lane, notice);
    advance(lane);
}

void sh_lane_fail(sh_lane *lane, shoal_status status, const char *cause) {
    sh_history_excuse(lane->group->rank);
    if (lane->failure.status == SHOAL_OK) sh_failure_keep(&lane->failure, status, cause);
    advance(lane);
}

/* Ends a call that is neither held nor flying, with what is noted in its request. */
static void finish(sh_call *call) {
    sh_rank *rank = call->lane->group->rank;
    if (call->elaborate) sh_call_conclude(call, call->request.status == SHOAL_OK);
    sh_request_complete(&call->request);
    if (rank->threaded) sh_wake_threads(rank);
}

/* Notes a failure that sh_fail has just worded, and tells the others unless they will lose the call anyway. */
static void give_up(sh_call *call, shoal_status status) {
    sh_lane *lane = call->lane;
    shoal_group *group = lane->group;
    sh_request_note(&call->request, status);
    /* These two end the lane for good, and the others hear of them from the core. */
    if ((status == SHOAL_PEER_FAILED || status == SHOAL_REVOKED) && lane->failure.status == SHOAL_OK)
        sh_failure_keep(&lane->failure, status, call->request.error);
    const epoch *epoch = epoch_of(lane, call->number);
    if (is_lost(epoch, call->number) || lane->failure.status != SHOAL_OK) return;
    sh_notice notice = {.kind = SH_NOTICE_GAVE_UP, .lane = lane->key, .epoch = epoch->number, .number = call->number};
    if (lane->declared) notice.name = lane->declared->name, notice.generation = lane->declared->generation;
    notice.status = status == SHOAL_TIMED_OUT ? SHOAL_CANCELLED : status;
    snprintf(notice.text, sizeof notice.text, "rank %d (%s) gave it up: %s", group->position,
             sh_member_name(group, group->position), call->request.error);
    take_note(lane, &notice);
    sh_notice_send_to_others(group, &notice);
}

static bool overwrites_input(const sh_call *call) {
    const sh_arguments *arguments = &call->operation.arguments;
    return arguments->shape.in_place && (arguments->reducer || arguments->shape.kind == SH_ALLTOALL);
}

/* Deals with the outcome of an attempt. One that was broken off for another member's sake is held again. */
static void land(sh_call *call, shoal_status status, bool broken_off) {
    sh_lane *lane = call->lane;
    if (status == SHOAL_OK || overwrites_input(call)) lane->spent = call->number;
    if (broken_off && call->request.status == SHOAL_OK) {
        SH_LIST_EACH (link, &lane->epochs)
            epoch_at(link)->stalled |= epoch_at(link)->channel == call->operation.request.group;
        sh_list_append(lane->held.next, &call->link);
    } else {
        if (status != SHOAL_OK) give_up(call, status);
        finish(call);
    }
    lane->flying = NULL;
    advance(lane);
}

static void landed(sh_request *request) {
    sh_call *call = SH_CONTAINER_OF(request, sh_call, operation.request);
    if (request->ticket && request->status == SHOAL_OK) sh_record_hand_over(request, &call->request);
    shoal_status status = sh_request_finish(request);
    land(call, status, status == SHOAL_CANCELLED);
}

static void fly(sh_lane *lane, sh_call *call, epoch *epoch) {
    lane->flying = call;
    if (sh_call_is_coded(call))
        sh_coded_start(call, epoch->channel);
    else
        sh_operation_start(&call->operation, epoch->channel, call->site);
    sh_request_then(&call->operation.request, landed);
}

static void agreed(sh_request *request) {
    sh_lane *lane = SH_CONTAINER_OF(request, sh_lane, agreement.request);
    epoch *settled = unsettled_epoch(lane);
    shoal_status status = sh_request_finish(request);
    if (status != SHOAL_OK && lane->failure.status == SHOAL_OK)
        sh_failure_keep(&lane->failure, status, sh_error_text());
    lane->agreeing = false;
    settled->agreed = true;
    settled->lost_through = sh_max(settled->lost_through, lane->highest_spent);
    advance(lane);
}

static void enter_agreement(sh_lane *lane, epoch *cut) {
    const sh_type_facts *numbers = &lane->group->member->types[SHOAL_UINT64];
    if (!lane->agreement_channel) lane->agreement_channel = sh_group_channel(lane->group->control, lane->key);
    lane->agreement_channel->traits.leads_on = lane->agreement_channel->traits.is_passing = true;
    lane->agreeing = cut->entered = true;
    lane->highest_spent = sh_max(lane->highest_spent, sh_max(lane->spent, cut->lost_through));
    lane->agreement.arguments = (sh_arguments){
        .shape = {.kind = SH_ALLREDUCE, .bytes = numbers->bytes, .in_place = true},
        .input.signature = numbers->signature,
        .output = {.view = sh_view_of_bytes(&lane->highest_spent, numbers->bytes), .signature = numbers->signature},
        .reducer = numbers->reducers[SHOAL_MAX]};
    sh_operation_start(&lane->agreement, lane->agreement_channel, (sh_site){0});
    sh_request_then(&lane->agreement.request, agreed);
}

/* SHOAL_OK for a call that may yet be made. */
static shoal_status fate_of(const sh_lane *lane, const epoch *epoch, uint64_t number) {
    SH_TRY(sh_failure_check(&lane->failure));
    if (number == epoch->cut) return sh_failure_check(&epoch->loss);
    if (!is_lost(epoch, number)) return SHOAL_OK;
    return sh_fail(SHOAL_CANCELLED, "it was lost along with another call, since %s", epoch->loss.cause);
}

static bool may_fly(const sh_lane *lane, const epoch *epoch, const sh_call *call) {
    bool has_begun = epoch == first_epoch(lane) || epoch_at(epoch->link.previous)->agreed;
    return has_begun && call->number < epoch->cut && !epoch->stalled &&
           sh_lane_admits(lane, call->operation.arguments.shape.kind);
}

static void serve_held(sh_lane *lane) {
    for (sh_call *call; (call = first_held(lane));) {
        epoch *epoch = epoch_of(lane, call->number);
        shoal_status fate = fate_of(lane, epoch, call->number);
        if (fate == SHOAL_OK && !may_fly(lane, epoch, call)) return;
        sh_list_remove(&call->link);
        if (fate == SHOAL_OK) {
            fly(lane, call, epoch);
        } else {
            give_up(call, fate);
            finish(call);
        }
    }
}

static bool flies_past_cut(const sh_lane *lane) {
    return lane->flying && lane->flying->number >= epoch_of(lane, lane->flying->number)->cut;
}

static void drop_finished_epochs(sh_lane *lane) {
    uint64_t next = lane->flying ? lane->flying->number : first_held(lane) ? first_held(lane)->number : lane->begun + 1;
    SH_LIST_EACH (link, &lane->epochs) {
        if (!epoch_at(link)->agreed || next <= epoch_at(link)->lost_through) return;
        drop_epoch(epoch_at(link));
    }
}

static void count_if_unsettled(sh_lane *lane) {
    shoal_group *group = lane->group;
    if (lane->unsettled == (!lane->retired && unsettled_epoch(lane))) return;
    lane->unsettled = !lane->unsettled;
    if (lane->unsettled)
        group->unsettled_lanes++;
    else if (--group->unsettled_lanes == 0)
        advance(group->direct);
}

static void take_steps(sh_lane *lane) {
    if (lane->flying && (lane->failure.status != SHOAL_OK || flies_past_cut(lane)))
        sh_request_withdraw(&lane->flying->operation.request, sh_fail(SHOAL_CANCELLED, "the call was broken off"));
    count_if_unsettled(lane);
    serve_held(lane);
    epoch *cut = unsettled_epoch(lane);
    if (cut && !cut->entered && !flies_past_cut(lane) && !lane->group->member->closing) enter_agreement(lane, cut);
    drop_finished_epochs(lane);
}

/* What it starts may complete at once and come back here; that is turned into a loop. */
static void advance(sh_lane *lane) {
    lane->advance_again = true;
    if (lane->advancing) return;
    lane->advancing = true;
    while (lane->advance_again) {
        lane->advance_again = false;
        take_steps(lane);
    }
    lane->advancing = false;
    const epoch *first = first_epoch(lane);
    lane->channel = first->channel;
    lane->clear = first == last_epoch(lane) && !first->stalled && lane->failure.status == SHOAL_OK && !first_held(lane);
}

static void withdraw(sh_request *request) {
    sh_call *call = SH_CONTAINER_OF(request, sh_call, request);
    sh_lane *lane = call->lane;
    bool is_held = lane->flying != call;
    if (is_held) sh_list_remove(&call->link);
    give_up(call, request->status);
    if (is_held) finish(call);
    advance(lane); /* which breaks off one that flies, since it is now past the cut */
}

/* A call that is held behind one that flies waits for that. One that is held for an agreement is not explained. */
static bool visit_parts(const sh_request *request, sh_visit_request *visit, void *context) {
    const sh_call *flying = SH_CONTAINER_OF(request, sh_call, request)->lane->flying;
    visit(context, flying ? &flying->operation.request : NULL);
    return false;
}

static void enrol(sh_lane *lane, sh_call *call) {
    static const sh_request_ops OPS = {.withdraw = withdraw, .visit_parts = visit_parts};
    sh_request_begin(&call->request, SH_REQUEST_OTHER, &OPS, lane->group->control);
    call->lane = lane;
}

static void line_up(sh_lane *lane, sh_call *call) {
    enrol(lane, call);
    call->number = ++lane->begun;
    sh_list_append(&lane->held, &call->link);
}

void sh_lane_start(sh_lane *lane, sh_call *call) {
    line_up(lane, call);
    advance(lane);
}

static shoal_status wait_for(sh_call *call, const sh_caller *caller) {
    sh_request *request = &call->request;
    shoal_status status = request->done ? SHOAL_OK : sh_wait_all(call->lane->group->rank, caller, &request, 1);
    sh_request_withdraw(request, status);
    sh_wait_for_withdrawal(call->lane->group->rank, request);
    return sh_request_finish(request);
}

shoal_status sh_lane_run_slowly(sh_lane *lane, sh_call *call, const sh_caller *caller) {
    call->site = sh_site_of(caller);
    line_up(lane, call);
    shoal_status status = sh_check_token(caller);
    if (status == SHOAL_OK)
        advance(lane);
    else
        sh_request_withdraw(&call->request, status);
    return wait_for(call, caller);
}

shoal_status sh_lane_follow_up(sh_lane *lane, sh_call *call, const sh_caller *caller, shoal_status status) {
    call->site = sh_site_of(caller);
    enrol(lane, call);
    land(call, status, status == SHOAL_CANCELLED && sh_check_token(caller) == SHOAL_OK);
    return wait_for(call, caller);
}
