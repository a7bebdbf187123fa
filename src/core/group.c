#include "core/group.h"

#include "base/hash.h"
#include "base/memory.h"
#include "core/mistakes/checker.h"
#include "core/post.h"
#include "core/runner.h"

/* Seeds that keep the two ways of deriving a context apart. */
enum { CHILD = 1, CHANNEL = 2 };

/* Settling makes a sender wait for the other members, which a passing group is not worth. */
enum { SETTLES_AFTER = 32 };

sh_group *sh_group_create(sh_rank *rank, sh_members *members, uint64_t context) {
    sh_group *group = sh_allocate(sizeof *group);
    *group = (sh_group){.rank = rank, .members = sh_members_retain(members), .context = context, .references = 1};
    group->team = (sh_team){.rank = sh_members_find(members, rank->job.rank),
                            .size = members->count,
                            .hosts = 1,
                            .crowded = rank->crowded,
                            .reproducible = rank->settings.reproducible};
    if (rank->network) sh_network_place_team(rank->network, members, &group->team);
    group->settles_after = SETTLES_AFTER;
    group->is_recorded = rank->is_recorded;
    sh_list_init(&group->operations);
    sh_list_init(&group->busy_link);
    sh_list_init(&group->channels);
    sh_list_init(&group->channel_link);
    sh_list_append(&rank->groups, &group->link);
    sh_directory_add(&rank->directory, group);
    if (rank->deaths) sh_deaths_catch_up(group);
    sh_group_catch_up(group);
    return group;
}

uint64_t sh_group_next_context(sh_group *parent) { return sh_hash_number(parent->children++, parent->context + CHILD); }

sh_group *sh_group_channel(sh_group *owner, uint64_t key) {
    sh_group *channel = sh_group_create(owner->rank, owner->members, sh_hash_number(key, owner->context + CHANNEL));
    channel->owner = sh_group_retain(owner);
    sh_list_append(&owner->channels, &channel->channel_link);
    channel->team.first_side = owner->team.first_side;
    channel->team.reproducible = owner->team.reproducible;
    if (owner->revoked) sh_group_revoke_here(channel, sh_group_failure(owner));
    return channel;
}

void sh_group_set_name(sh_group *group, const char *name) {
    free(group->name);
    group->name = name ? sh_duplicate_text(name) : NULL;
}

const char *sh_group_name(const sh_group *group) {
    for (; group; group = group->owner)
        if (group->name && *group->name) return group->name;
    return "an unnamed group";
}

void sh_group_destroy(sh_group *group) {
    sh_history_retire(group);
    if (group->broken) sh_group_purge(group);
    sh_group_leave_board(group);
    sh_list_remove(&group->link);
    sh_list_remove(&group->channel_link);
    sh_directory_remove(&group->rank->directory, group);
    sh_members_release(group->members);
    sh_group *owner = group->owner;
    free(group->broken_cause);
    free(group->name);
    free(group);
    sh_group_release(owner);
}
