/* Sending notices, and handing those that arrive to whom they concern. */
#include "api/notice.h"

#include "api/declared.h"
#include "api/lane.h"

static void hear(sh_group_listener *listener, const void *word, size_t bytes) {
    shoal_group *group = SH_CONTAINER_OF(listener, shoal_group, control_listener);
    sh_notice notice = {0};
    memcpy(&notice, word, sh_min(bytes, sizeof notice - 1));
    if (group->member->closing || sh_declared_is_past(group, &notice)) return;
    switch (notice.kind) {
    case SH_NOTICE_DECLARED: sh_declared_compare(group, &notice); break;
    case SH_NOTICE_CONFLICT: sh_declared_condemn(group, &notice); break;
    case SH_NOTICE_GAVE_UP: sh_lane_hear(sh_lane_find(group, notice.lane), &notice); break;
    case SH_NOTICE_QUIT: sh_member_fail(group->member, notice.status, notice.text); break;
    }
}

void sh_notices_listen(shoal_group *group) {
    group->control_listener.on_message = hear;
    sh_group_listen(group->control, &group->control_listener);
}

void sh_notice_send(shoal_group *group, int peer, const sh_notice *notice) {
    if (peer == group->position || group->member->closing) return;
    sh_group_tell(group->control, peer, notice, offsetof(sh_notice, text) + strlen(notice->text) + 1);
}

void sh_notice_send_to_others(shoal_group *group, const sh_notice *notice) {
    for (int peer = 0; peer < group->size; peer++) sh_notice_send(group, peer, notice);
}
