/* Each group's queue of collectives. Only the first runs. That loses nothing that a correct program may rely on, since
 * any collective may wait for all members to start it, and it lets members count rounds and messages alike. */
#include "core/operation.h"

#include "core/post.h"
#include "core/runner.h"

static sh_operation *first_operation(const sh_group *group) {
    return SH_CONTAINER_OF(group->operations.next, sh_operation, link);
}

static void end(sh_operation *operation) {
    sh_group *group = operation->request.group;
    if (operation == first_operation(group) && group->runner) {
        sh_runner_stop(group->runner);
        group->runner = NULL;
    }
    sh_list_remove(&operation->link);
    if (sh_list_is_empty(&group->operations)) sh_list_remove(&group->busy_link);
    sh_request_complete(&operation->request);
}

/* The members of a collective that one of them left are out of step for good. */
void sh_operation_withdraw(sh_operation *operation) {
    sh_group *group = sh_group_retain(operation->request.group);
    shoal_status status = operation->request.status;
    sh_set_error("%s", operation->request.error);
    sh_group_mark_broken(group, status);
    end(operation);
    sh_group_release(group);
}

/* A peer that withdrew its part tells the others itself, and may want them to finish their earlier collectives. */
SH_COLD static void fail_group(sh_operation *failed) {
    shoal_status status = sh_fail(failed->request.status, "%s", failed->request.error);
    failed->request.group->history.saw_mismatch = status == SHOAL_MISMATCH;
    (status == SHOAL_CANCELLED ? sh_group_mark_broken : sh_group_break)(failed->request.group, status);
}

/* Says whether the operation is over. */
static bool advance_first(sh_group *group, sh_operation *operation, bool *moved) {
    if (operation->progress == SH_PROGRESS_NONE) {
        bool cuts = sh_short_cut_applies(group, &operation->arguments);
        operation->progress = cuts ? SH_PROGRESS_SHORT_CUT : SH_PROGRESS_PLAN;
        if (!cuts) group->runner = sh_runner_start(operation);
    }
    if (operation->progress == SH_PROGRESS_PLAN) return sh_runner_advance(group->runner, moved);
    return sh_short_cut_advance(operation, 0);
}

static bool advance_group(sh_group *group) {
    bool moved = false;
    sh_group_retain(group);
    while (!sh_list_is_empty(&group->operations)) {
        sh_operation *operation = first_operation(group);
        if (SH_UNLIKELY(group->broken))
            sh_request_note(&operation->request, sh_group_failure(group));
        else if (!advance_first(group, operation, &moved))
            break;
        moved = true;
        if (SH_UNLIKELY(operation->request.status != SHOAL_OK) && !group->broken)
            fail_group(operation);
        else
            end(operation);
    }
    sh_group_release(group);
    return moved;
}

bool sh_operations_advance(sh_rank *rank) {
    sh_link *busy = &rank->busy_groups;
    if (busy->next == busy->previous) return advance_group(SH_CONTAINER_OF(busy->next, sh_group, busy_link));
    /* A completion may make any group busy or idle, so each is moved back as its turn comes. */
    sh_link due;
    sh_list_append(busy, &due);
    sh_list_remove(busy);
    bool moved = false;
    while (!sh_list_is_empty(&due)) {
        sh_link *link = due.next;
        sh_list_remove(link);
        sh_list_append(busy, link);
        moved |= advance_group(SH_CONTAINER_OF(link, sh_group, busy_link));
    }
    return moved;
}

SH_NOINLINE static void begin_slowly(sh_operation *operation, sh_group *group) {
    bool settles = !group->settled && group->settles_after-- == 0;
    if (settles) sh_group_settle(group);
    sh_request_begin(&operation->request, SH_REQUEST_COLLECTIVE, group);
    if (group->is_recorded) sh_record_collective(operation, settles);
}

/* An operation that the short cut finishes at once is never queued. */
SH_INLINE void start(sh_operation *operation, sh_group *group, sh_site site, bool blocks) {
    if (SH_UNLIKELY(!group->settled || group->is_recorded))
        begin_slowly(operation, group);
    else
        sh_request_begin(&operation->request, SH_REQUEST_COLLECTIVE, group);
    operation->progress = SH_PROGRESS_NONE;
    operation->site = site;
    bool is_first = sh_list_is_empty(&group->operations);
    if (is_first && !group->broken && sh_short_cut_applies(group, &operation->arguments)) {
        operation->progress = SH_PROGRESS_SHORT_CUT;
        operation->request.done = sh_short_cut_advance(operation, blocks ? sh_glances(group->rank) : 0);
        if (SH_UNLIKELY(operation->request.status != SHOAL_OK)) fail_group(operation);
        if (operation->request.done) return;
    }
    sh_list_append(&group->operations, &operation->link);
    if (!is_first) return;
    sh_list_append(&group->rank->busy_groups, &group->busy_link);
    if (operation->progress != SH_PROGRESS_NONE) return;
    advance_group(group);
    if (!group->board || group->team.host_of) sh_post_count_sent(group->rank->post, operation->arguments.shape.bytes);
}

void sh_operation_start_from(sh_operation *operation, sh_group *group, sh_site site) {
    start(operation, group, site, false);
}

void sh_operation_start(sh_operation *operation, sh_group *group) {
    sh_operation_start_from(operation, group, (sh_site){0});
}

shoal_status sh_operation_run(sh_operation *operation, sh_group *group, const sh_caller *caller) {
    start(operation, group, sh_site_of(caller), true);
    if (SH_LIKELY(operation->request.done)) return sh_request_finish(&operation->request);
    return sh_wait_and_finish(group->rank, caller, &operation->request);
}
