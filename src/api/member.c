/* A member's life, and the names of members. */
#include "api/member.h"

#include "api/check.h"
#include "api/lane.h"
#include "api/set.h"
#include "api/types.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/number.h"
#include "fault/fault.h"

#include <stdio.h>

typedef struct naming {
    int job_rank;
    char name[];
} naming;

sh_member *sh_member_open(sh_rank *rank, uint64_t generation) {
    sh_member *member = sh_allocate_zeroed(1, sizeof *member);
    member->rank = rank;
    sh_list_init(&member->groups);
    sh_list_init(&member->sets);
    sh_list_init(&member->parted);
    sh_types_look_up(member->types);
    sh_rank_lock(rank);
    member->farewell = sh_group_channel(rank->world, sh_hash_text("native farewell", generation));
    member->farewell->traits.is_farewell = member->farewell->traits.is_passing = true;
    member->world =
        sh_api_group_create(member, sh_group_channel(rank->world, sh_hash_text("native", generation)), NULL);
    sh_rank_unlock(rank);
    return member;
}

void sh_member_catch_up(sh_member *member) {
    while (sh_progress(member->rank) && member->rank->sibling) continue;
}

shoal_status sh_member_part(sh_member *member, const sh_caller *caller) {
    sh_rank_enter(member->rank, caller->name);
    shoal_status status = sh_barrier_of_living(member->farewell, caller);
    sh_member_catch_up(member);
    if (status == SHOAL_OK && !member->conflict_reported) status = sh_failure_check(&member->conflict);
    sh_rank_leave(member->rank);
    return status == SHOAL_OK ? SHOAL_OK : sh_blame(status, caller->name, member->world, NULL);
}

void sh_member_close(sh_member *member) {
    sh_rank *rank = member->rank;
    sh_rank_lock(rank);
    member->closing = true;
    if (rank->settings.strict) sh_sets_list_leaks(member);
    sh_sets_destroy(member);
    SH_LIST_EACH (link, &member->groups) sh_api_group_free(SH_CONTAINER_OF(link, shoal_group, link));
    sh_group_release(member->farewell);
    sh_rank_unlock(rank);
    sh_map_destroy(&member->bearers, NULL);
    sh_map_destroy(&member->names, free);
    for (size_t at = 0; at < SH_KEPT_HANDLES; at++) free(member->kept[at]);
    free(member->failure.cause);
    free(member->conflict.cause);
    free(member);
}

void sh_member_discard(sh_member *member, void *handle) {
    void **place = &member->kept[member->kept_count++ % SH_KEPT_HANDLES];
    free(*place);
    *place = handle;
}

void sh_member_fail(sh_member *member, shoal_status status, const char *cause) {
    if (member->failure.status != SHOAL_OK) return;
    sh_failure_keep(&member->failure, status, cause);
    SH_LIST_EACH (link, &member->groups)
        sh_api_group_fail(SH_CONTAINER_OF(link, shoal_group, link), status, member->failure.cause);
}

void shoal_allow_threads(shoal_group *group) {
    if (group && !group->rank->threaded) group->rank->threaded = true;
}

static const char *give_name(sh_member *member, int job_rank, const char *name) {
    naming *given = sh_allocate(sizeof *given + strlen(name) + 1);
    given->job_rank = job_rank;
    memcpy(given->name, name, strlen(name) + 1);
    naming *old = sh_map_put(&member->names, (uint64_t)job_rank, given);
    if (old) sh_map_remove(&member->bearers, sh_hash_text(old->name, 0));
    sh_map_put(&member->bearers, sh_hash_text(name, 0), given);
    free(old);
    return given->name;
}

static const char *name_of(sh_member *member, int job_rank) {
    const naming *given = sh_map_find(&member->names, (uint64_t)job_rank);
    if (given) return given->name;
    char name[16];
    snprintf(name, sizeof name, "task%d", job_rank);
    return give_name(member, job_rank, name);
}

const char *sh_member_name(const shoal_group *group, int rank) {
    return name_of(group->member, sh_members_at(group->core->members, rank));
}

/* The rank in the job that has this name, or SHOAL_NOBODY. */
static int bearer_of(sh_member *member, const char *name) {
    long number;
    if (strncmp(name, "task", 4) == 0 && sh_parse_integer(name + 4, 0, member->rank->job.size - 1, &number))
        (void)name_of(member, (int)number);
    const naming *given = sh_map_find(&member->bearers, sh_hash_text(name, 0));
    return given ? given->job_rank : SHOAL_NOBODY;
}

static shoal_status rename_member(shoal_group *group, int rank, const char *name) {
    SH_TRY(sh_check_rank(group, rank, "rank"));
    SH_TRY(sh_check_name(name));
    int job_rank = sh_members_at(group->core->members, rank), bearer = bearer_of(group->member, name);
    if (bearer == job_rank) return SHOAL_OK;
    if (bearer != SHOAL_NOBODY)
        return sh_fail(SHOAL_INVALID, "rank %d of the job is named \"%s\" already", bearer, name);
    give_name(group->member, job_rank, name);
    return SHOAL_OK;
}

shoal_status shoal_name_member(shoal_group *group, int rank, const char *name) {
    SH_TRY(sh_enter(group, __func__));
    return sh_exit(group, __func__, NULL, rename_member(group, rank, name));
}

const char *shoal_member_name(const shoal_group *group, int rank) {
    if (rank < 0 || rank >= shoal_size(group)) return NULL;
    sh_rank_lock(group->rank);
    const char *name = sh_member_name(group, rank);
    sh_rank_unlock(group->rank);
    return name;
}

static shoal_status find_member(shoal_group *group, const char *name, int *rank) {
    SH_TRY(sh_check_name(name));
    SH_TRY(sh_check_pointer(rank, "the place for the rank"));
    int bearer = bearer_of(group->member, name);
    int position = bearer == SHOAL_NOBODY ? SH_NOT_A_MEMBER : sh_members_find(group->core->members, bearer);
    if (position == SH_NOT_A_MEMBER) return sh_fail(SHOAL_NOT_FOUND, "no member is named \"%s\"", name);
    *rank = position;
    return SHOAL_OK;
}

shoal_status shoal_find_member(shoal_group *group, const char *name, int *rank) {
    SH_TRY(sh_enter(group, __func__));
    return sh_exit(group, __func__, NULL, find_member(group, name, rank));
}
