#include "sim/replay/boards.h"

#include "base/memory.h"
#include "plan/placement.h"

static int rank_at(const sh_recorded_group *group, int member) {
    return group ? sh_recorded_member(group, member) : member;
}

/* As in the core, only a team on one host knows that it is crowded. */
static void number_hosts(sh_circle *circle, sh_world *world, const sh_recorded_group *group) {
    sh_team *team = &circle->team;
    const int *hosts = world->replay->hosts;
    for (int member = 0; member < team->size; member++) {
        sh_machine *machine = &world->machines[hosts[rank_at(group, member)]];
        if (!machine->number) machine->number = ++team->hosts;
        circle->host_of[member] = machine->number - 1;
        team->crowded |= machine->processor != NULL;
    }
    for (int member = 0; member < team->size; member++) world->machines[hosts[rank_at(group, member)]].number = 0;
    team->crowded &= team->hosts == 1;
    if (!world->model->costs.lacks_shared_memory) return;
    for (team->hosts = 0; team->hosts < team->size; team->hosts++) circle->host_of[team->hosts] = team->hosts;
}

static void add_boards(sh_circle *circle, const sh_recorded_group *group) {
    sh_board *boards = circle->boards = sh_allocate_zeroed((size_t)circle->team.size, sizeof(sh_board));
    sh_board **first = sh_allocate_zeroed((size_t)circle->team.hosts, sizeof(void *));
    for (int member = 0; member < circle->team.size; member++) {
        sh_board **head = &first[circle->host_of[member]];
        if (!*head) *head = boards[member].companion = &boards[member];
        boards[member].rank = rank_at(group, member);
        boards[member].companion = (*head)->companion;
        (*head)->companion = &boards[member];
    }
    free(first);
    circle->team.board_bytes = SH_BOARD_BYTES;
    circle->team.board_rounds = SH_BOARD_ROUNDS;
}

void sh_circle_init(sh_circle *circle, sh_world *world, int size, const sh_recorded_group *group) {
    sh_team *team = &circle->team;
    *circle = (sh_circle){{.size = size, .first_side = group ? group->first_side : 0},
                          .host_of = sh_allocate_zeroed((size_t)size, sizeof(int))};
    number_hosts(circle, world, group);
    if (team->hosts > 1) team->host_of = circle->host_of;
    team->placement = sh_placement_create(team);
    if (team->hosts < size && !team->first_side) add_boards(circle, group);
}

void sh_circle_destroy(sh_circle *circle) {
    free((void *)circle->team.placement);
    free(circle->host_of);
    free(circle->boards);
}

static bool watch(sh_board *own, sh_board *watched) {
    if (own->watched) return false;
    own->watched = watched;
    own->next_watcher = watched->first_watcher;
    watched->first_watcher = own;
    return false;
}

static void tell_watchers(sh_world *world, sh_board *watched) {
    for (sh_board *watcher = watched->first_watcher; watcher; watcher = watcher->next_watcher) {
        watcher->watched = NULL;
        sh_actor_rouse(world, watcher->rank);
    }
    watched->first_watcher = NULL;
}

static bool has_room(sh_board *own, uint64_t round, size_t bytes) {
    for (; own->first_slot < own->end_slot; own->first_slot++) {
        const struct sh_board_lease *oldest = &own->slots[own->first_slot % SH_BOARD_ROUNDS];
        if (oldest->round >= own->retired_by_all) break;
        own->slot_bytes -= oldest->bytes;
    }
    return round < own->retired_by_all + SH_BOARD_ROUNDS && own->slot_bytes + 2 * bytes <= SH_BOARD_BYTES;
}

bool sh_board_reserve(sh_world *world, sh_board *own, uint32_t round, size_t bytes) {
    sh_board *slowest = own;
    if (!has_room(own, own->base + round, bytes)) {
        for (sh_board *other = own->companion; other != own; other = other->companion)
            if (other->retired < slowest->retired) slowest = other;
        own->retired_by_all = slowest->retired;
        if (!has_room(own, own->base + round, bytes)) return watch(own, slowest);
    }
    if (!own->slots) own->slots = sh_pool_take(&world->pool, SH_BOARD_ROUNDS * sizeof *own->slots);
    own->slots[own->end_slot++ % SH_BOARD_ROUNDS] = (struct sh_board_lease){own->base + round, bytes};
    own->slot_bytes += bytes;
    return true;
}

bool sh_board_await(sh_board *own, sh_board *other, uint32_t round) {
    return other == own || other->published > own->base + round || watch(own, other);
}

void sh_board_publish(sh_world *world, sh_board *own, uint32_t round) {
    own->published = own->base + round + 1;
    tell_watchers(world, own);
}

void sh_board_retire(sh_world *world, sh_board *own, uint32_t round) {
    own->retired = own->base + round + 1;
    tell_watchers(world, own);
}
