/* A counting sort of members by host, into one allocation. */
#include "plan/placement.h"

#include "base/memory.h"

sh_placement *sh_placement_create(const sh_team *team) {
    if (!team->host_of || team->hosts <= 1 || team->hosts == team->size) return NULL;
    size_t numbers = 2 * (size_t)team->size + (size_t)team->hosts + 1;
    sh_placement *placement = sh_allocate_zeroed(1, sizeof *placement + numbers * sizeof(int));
    int *members = (int *)(placement + 1), *index_of = members + team->size, *first_of = index_of + team->size;
    *placement = (sh_placement){members, index_of, first_of, .in_rank_order = true};

    for (int member = 0; member < team->size; member++) index_of[member] = first_of[team->host_of[member] + 1]++;
    for (int host = 0; host < team->hosts; host++) first_of[host + 1] += first_of[host];
    for (int member = 0; member < team->size; member++) {
        index_of[member] += first_of[team->host_of[member]];
        members[index_of[member]] = member;
        if (index_of[member] != member) placement->in_rank_order = false;
    }
    return placement;
}
