/* What plans know of a group: its members' hosts, and whether it has shared buffers. */
#include "coll/coll.h"

#include "base/memory.h"
#include "plan/placement.h"

/* Fills in the host of each member, and returns how many real hosts there are. */
static int number_hosts(const sh_rank *rank, const sh_members *members, int *host_of) {
    sh_map firsts = {0};
    for (int member = 0; member < members->count; member++) {
        uint64_t host = (uint64_t)sh_job_host_of(&rank->job, sh_members_at(members, member));
        const int *first = sh_map_find(&firsts, host);
        host_of[member] = first ? *first : (int)firsts.count;
        if (!first) sh_map_put(&firsts, host, &host_of[member]);
    }
    int hosts = (int)firsts.count;
    sh_map_destroy(&firsts, NULL);
    for (int member = 0; !sh_rank_shares_memory(rank) && member < members->count; member++) host_of[member] = member;
    return hosts;
}

static void place_team(const sh_rank *rank, sh_members *members, sh_team *team) {
    bool is_new = !members->hosts;
    if (is_new) {
        members->host_of = sh_allocate((size_t)members->count * sizeof(int));
        members->hosts = number_hosts(rank, members, members->host_of);
    }
    team->hosts = sh_rank_shares_memory(rank) ? members->hosts : members->count;
    team->host_of = team->hosts > 1 ? members->host_of : NULL;
    if (is_new) members->placement = sh_placement_create(team);
    team->placement = members->placement;
    /* Members must agree on it, and each knows only its own host. */
    if (members->hosts > 1) team->oversubscribed = false;
}

sh_team sh_team_of(const sh_group *group) {
    const sh_rank *rank = group->rank;
    sh_team team = {.rank = group->position,
                    .size = group->size,
                    .first_side = group->traits.first_side,
                    .hosts = 1,
                    .oversubscribed = rank->oversubscribed,
                    .reproducible = group->traits.reproducible};
    if (sh_rank_has_network(rank)) place_team(rank, group->members, &team);
    /* A strict job buffers nothing, and where one thread drives every rank a sender must never wait for room. */
    if (team.hosts < team.size && !team.first_side && !group->traits.is_passing && !rank->settings.strict &&
        !rank->sibling) {
        team.buffer_bytes = SH_SHARED_BUFFER_BYTES;
        team.buffer_rounds = SH_SHARED_BUFFER_ROUNDS;
    }
    return team;
}
