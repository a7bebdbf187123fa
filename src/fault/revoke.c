/* Telling the members of a group that it is broken or revoked.
 *
 * Whoever does it tells every member. Each member that hears for the first time tells those a power of two away, so
 * that it reaches the rest even if its first sender dies part way.
 *
 * A member makes no more children of a group that it knows to be revoked, yet others may have made them without a
 * message, and wait for it there. So a revocation names the first child that some member lacks, and revokes all from
 * there on. A member that has made fewer still is the origin of a new one.
 *
 * The message has the status for a tag, that child for a further word, and the cause for a payload. */
#include "fault/internal.h"

#include "base/memory.h"
#include "p2p/p2p.h"

static void tell(sh_group *group, sh_peer *to, const sh_failure *failure) {
    sh_frame frame = sh_group_frame(group, SH_AM_GROUP_FAILURE);
    frame.tag = (int32_t)failure->status;
    frame.words[frame.word_count++] =
        sh_min(sh_fault_group_of(group)->first_revoked_child, sh_group_count_children(group));
    sh_am_send(to, &frame, failure->cause, strlen(failure->cause) + 1);
}

static int member_after(const sh_group *group, int64_t distance) {
    return (int)((group->position + distance) % group->size);
}

static void spread(sh_group *group, const sh_failure *failure, bool is_origin) {
    sh_fault_group_of(group)->has_told = true;
    for (int64_t distance = 1; distance < group->size; distance += is_origin ? 1 : distance)
        tell(group, sh_group_peer(group, member_after(group, distance)), failure);
}

static void revoke(sh_group *group, const sh_failure *failure, uint64_t first_child);

static void revoke_children(sh_rank *rank, uint64_t parent, const sh_failure *failure, uint64_t first) {
    sh_group **children = sh_group_list_children(rank, parent, first);
    for (sh_group **child = children; *child; child++) {
        revoke(*child, failure, 0);
        sh_group_release(*child);
    }
    free(children);
}

static void revoke(sh_group *group, const sh_failure *failure, uint64_t first_child) {
    uint64_t first = sh_min(first_child, sh_group_count_children(group));
    if (first >= sh_fault_group_of(group)->first_revoked_child) return;
    group->fault->first_revoked_child = first;
    spread(sh_group_retain(group), failure, first < first_child);
    sh_group_revoke_here(group, sh_failure_report(failure));
    revoke_children(group->rank, group->context, failure, first);
    sh_group_release(group);
}

void sh_group_revoke(sh_group *group) {
    if (group->revoked) return;
    sh_failure failure = {SHOAL_REVOKED, sh_format("rank %d revoked %s", group->rank->job.rank, sh_group_name(group))};
    revoke(group, &failure, UINT64_MAX);
    free(failure.cause);
}

static void on_message(sh_peer *from, const sh_frame *frame, const void *cause, size_t bytes) {
    sh_failure failure = {(shoal_status)frame->tag, (char *)cause};
    uint64_t first_child = frame->words[SH_GROUP_WORDS];
    sh_group *group = sh_group_find(from->owner, frame->context);
    if (!group) {
        if (!sh_group_defer(from, frame, cause, bytes) && failure.status == SHOAL_REVOKED)
            revoke_children(from->owner, frame->context, &failure, first_child);
    } else if (failure.status == SHOAL_REVOKED) {
        revoke(group, &failure, first_child);
    } else if (!sh_fault_group_of(group)->has_told) {
        spread(group, &failure, false);
        sh_group_break(group, sh_failure_report(&failure), false);
    }
}

static bool is_valid(const sh_peer *from, const sh_frame *frame, const void *cause, size_t bytes) {
    return (void)from, sh_is_failure(frame->tag) && sh_is_text(cause, bytes);
}

void sh_revoke_register(sh_rank *rank) {
    static const sh_am_type TYPE = {on_message, is_valid, SH_GROUP_WORDS + 1, SH_GROUP_WORDS + 1,
                                    .most_bytes = SH_ERROR_TEXT_BYTES};
    sh_am_register(rank, SH_AM_GROUP_FAILURE, &TYPE);
}

/* Its receiver hears why before it finds that the rest of the message is missing. */
static void explain_withdrawal(void *context, const sh_transfer *send) {
    sh_group *group = context;
    if (group->revoked || send->has_label) tell(group, send->peer, &group->failure);
}

void sh_revoke_on_failure(sh_group *group, bool is_news) {
    if (is_news && !sh_fault_group_of(group)->has_told)
        spread(group, &group->failure, true);
    else if (group->revoked || group->failure.status == SHOAL_PEER_FAILED)
        sh_p2p_visit_sends(group, explain_withdrawal, group);
}

void sh_revoke_mend(sh_group *group) {
    if (!group->revoked || !sh_fault_group_of(group)->has_told) return;
    int distance = 1;
    while (sh_member_has_failed(group, member_after(group, distance))) distance++;
    if (distance < group->size) tell(group, sh_group_peer(group, member_after(group, distance)), &group->failure);
}
