/* Sending notices, and handing those that arrive to whom they concern. */
#include "api/notice.h"

#include "api/declared.h"
#include "api/lane.h"
#include "base/memory.h"
#include "core/message.h"

struct sh_listener {
    sh_transfer receive;
    shoal_group *group;
    sh_notice notice;
};

typedef struct outgoing {
    sh_transfer send;
    sh_link link;
    char bytes[];
} outgoing;

static void act_on(shoal_group *group, const sh_notice *notice) {
    switch (notice->kind) {
    case SH_NOTICE_DECLARED: sh_declared_compare(group, notice); break;
    case SH_NOTICE_CONFLICT: sh_declared_condemn(group, notice); break;
    case SH_NOTICE_GAVE_UP: sh_lane_hear(sh_lane_find(group, notice->key), notice); break;
    case SH_NOTICE_QUIT: sh_member_fail(group->member, notice->status, notice->text); break;
    }
}

static void post(sh_listener *listener) {
    sh_view view = sh_view_of_bytes(&listener->notice, sizeof listener->notice);
    sh_receive_start(&listener->receive, listener->group->control, SH_ANY_SOURCE, 0, &view);
}

static void keep_listening(sh_request *request) {
    sh_listener *listener = (sh_listener *)request;
    while (request->done) {
        if (sh_request_finish(request) != SHOAL_OK) return;
        if (!listener->group->member->closing) act_on(listener->group, &listener->notice);
        post(listener);
    }
    request->on_done = keep_listening;
}

void sh_notices_listen(shoal_group *group) {
    group->listener = sh_allocate(sizeof *group->listener);
    group->listener->group = group;
    post(group->listener);
    keep_listening(&group->listener->receive.request);
}

void sh_notices_stop_listening(shoal_group *group) {
    sh_request *request = &group->listener->receive.request;
    if (!request->done) sh_request_withdraw(request, SHOAL_CANCELLED);
    free(group->listener);
}

/* A notice that cannot be sent has nobody left to tell. */
static void forget(sh_request *request) {
    outgoing *out = (outgoing *)request;
    (void)sh_request_finish(request);
    sh_list_remove(&out->link);
    free(out);
}

void sh_notice_send(shoal_group *group, int peer, const sh_notice *notice) {
    if (peer == group->position || group->member->closing) return;
    size_t bytes = offsetof(sh_notice, text) + strlen(notice->text) + 1;
    outgoing *out = sh_allocate(sizeof *out + bytes);
    sh_view view = sh_view_of_bytes(memcpy(out->bytes, notice, bytes), bytes);
    sh_list_append(&group->member->notices, &out->link);
    sh_send_start(&out->send, group->control, peer, 0, &view, SH_SEND_STANDARD);
    if (out->send.request.done)
        forget(&out->send.request);
    else
        out->send.request.on_done = forget;
}

void sh_notice_send_to_others(shoal_group *group, const sh_notice *notice) {
    for (int peer = 0; peer < group->size; peer++) sh_notice_send(group, peer, notice);
}

void sh_notices_withdraw(sh_member *member) {
    while (!sh_list_is_empty(&member->notices))
        sh_request_withdraw(&SH_CONTAINER_OF(member->notices.next, outgoing, link)->send.request, SHOAL_CANCELLED);
}
