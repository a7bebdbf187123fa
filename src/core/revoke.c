/* Breaking and revoking groups.
 *
 * Whoever does it sends every member a notice. Each member that hears for the first time passes it on to those a power
 * of two away, so that it reaches the rest even if its first sender dies part way. */
#include "base/memory.h"
#include "core/post.h"
#include "core/runner.h"

typedef struct early_notice {
    sh_link link;
    sh_frame frame;
    char cause[];
} early_notice;

shoal_status sh_group_failure(const sh_group *group) { return sh_fail(group->broken, "%s", group->broken_cause); }

void sh_transfer_refuse(sh_transfer *transfer) {
    sh_request_note(&transfer->request, sh_group_failure(transfer->request.group));
    transfer->request.done = true;
}

void sh_group_mark_broken(sh_group *group, shoal_status status) {
    if (group->broken) return;
    group->broken = status;
    group->rank->out_of_step = true;
    if (status == SHOAL_MISMATCH) group->rank->mismatched_context = group->context;
    group->broken_cause = sh_duplicate_text(sh_error_text());
}

void sh_group_purge(sh_group *group) {
    sh_unexpected_purge(group->rank->post, sh_collective_context(group));
    if (group->revoked) sh_unexpected_purge(group->rank->post, group->context);
}

static void break_here(sh_group *group, shoal_status status) {
    sh_group_mark_broken(group, status);
    while (!sh_list_is_empty(&group->operations))
        sh_request_withdraw(&SH_CONTAINER_OF(group->operations.next, sh_operation, link)->request,
                            sh_group_failure(group));
    sh_group_purge(group);
}

static bool belongs_to(const sh_transfer *transfer, const void *group) { return transfer->request.group == group; }

static sh_group *unrevoked_channel(const sh_group *owner) {
    SH_LIST_EACH (link, &owner->channels) {
        sh_group *channel = SH_CONTAINER_OF(link, sh_group, channel_link);
        if (!channel->revoked) return channel;
    }
    return NULL;
}

void sh_group_revoke_here(sh_group *group, shoal_status status) {
    sh_group_retain(group);
    /* A revocation replaces an earlier failure as the answer to later calls. */
    free(group->broken_cause);
    group->broken = SHOAL_OK;
    group->revoked = true;
    break_here(group, status);
    sh_post_withdraw_if(group->rank->post, belongs_to, group, sh_group_failure(group));
    for (sh_group *channel; (channel = unrevoked_channel(group));)
        sh_group_revoke_here(channel, sh_group_failure(group));
    if (group->on_broken) group->on_broken(group->listener);
    sh_group_release(group);
}

/* A notice has the group's context, the status for a tag, and the cause, with its null, for a payload. */
static void tell(const sh_group *group, int distance, shoal_status status, const char *cause) {
    sh_frame notice = {.kind = SH_FRAME_BROKEN, .tag = (int32_t)status, .context = group->context};
    int member = (int)(((int64_t)group->team.rank + distance) % group->team.size);
    sh_note_send(group->rank->post, sh_members_at(group->members, member), &notice, cause, strlen(cause) + 1);
}

void sh_group_explain_withdrawal(const sh_transfer *send) {
    const sh_group *group = send->request.group;
    if (!group->revoked && !(send->fingerprint && group->broken == SHOAL_PEER_FAILED)) return;
    int distance = sh_members_find(group->members, send->peer) - group->team.rank + group->team.size;
    tell(group, distance, group->broken, group->broken_cause);
}

void sh_group_mend_revocation(const sh_group *group) {
    int distance = 1;
    while (sh_group_has_buried(group, (group->team.rank + distance) % group->team.size)) distance++;
    if (distance < group->team.size) tell(group, distance, SHOAL_REVOKED, group->broken_cause);
}

static void apply(sh_group *group, shoal_status status, const char *cause, bool is_origin) {
    if (status == SHOAL_REVOKED ? group->revoked : group->notified) return;
    group->notified = true;
    for (int64_t distance = 1; distance < group->team.size; distance += is_origin ? 1 : distance)
        tell(group, (int)distance, status, cause);
    sh_group_retain(group);
    (status == SHOAL_REVOKED ? sh_group_revoke_here : break_here)(group, sh_fail(status, "%s", cause));
    sh_group_release(group);
}

void sh_group_break(sh_group *group, shoal_status status) {
    char *cause = sh_duplicate_text(sh_error_text());
    apply(group, status, cause, true);
    free(cause);
}

void sh_group_revoke(sh_group *group) {
    sh_group_break(group, sh_fail(SHOAL_REVOKED, "rank %d revoked %s", group->rank->job.rank, sh_group_name(group)));
}

static bool is_known(const sh_rank *rank, const sh_frame *frame) {
    SH_LIST_EACH (link, &rank->early_notices) {
        const sh_frame *known = &SH_CONTAINER_OF(link, early_notice, link)->frame;
        if (known->context == frame->context && known->tag == frame->tag) return true;
    }
    return false;
}

void sh_group_on_notice(sh_rank *rank, const sh_frame *frame, const char *cause) {
    sh_group *group = sh_directory_find(&rank->directory, frame->context, NULL);
    if (group) {
        apply(group, (shoal_status)frame->tag, cause, false);
        return;
    }
    if (is_known(rank, frame)) return;
    early_notice *early = sh_allocate(sizeof *early + strlen(cause) + 1);
    early->frame = (sh_frame){.tag = frame->tag, .context = frame->context};
    memcpy(early->cause, cause, strlen(cause) + 1);
    sh_list_append(&rank->early_notices, &early->link);
}

void sh_group_catch_up(sh_group *group) {
    SH_LIST_EACH (link, &group->rank->early_notices) {
        early_notice *early = SH_CONTAINER_OF(link, early_notice, link);
        if (early->frame.context != group->context) continue;
        sh_list_remove(link);
        apply(group, (shoal_status)early->frame.tag, early->cause, false);
        free(early);
    }
}

void sh_notices_destroy(sh_rank *rank) {
    SH_LIST_EACH (link, &rank->early_notices) free(SH_CONTAINER_OF(link, early_notice, link));
}
