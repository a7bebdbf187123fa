#include "sim/boards.h"

#include "base/memory.h"

/* Rounds here are counted over all plans, and `published` and `retired` are one past the last such round. */
typedef struct sh_board {
    uint64_t base, published, retired;
    uint64_t retired_by_all;    /* at least */
    struct sh_board *companion; /* the next on its host, in a ring */
    struct sh_board *watched, *first_watcher, *next_watcher;
    struct slot {
        uint64_t round;
        size_t bytes;
    } * slots; /* a ring of those that not all are known to have retired */
    uint64_t first_slot, end_slot;
    size_t slot_bytes;
} board;

void sh_boards_init(sh_world *world) {
    board *boards = world->boards = sh_allocate_zeroed((size_t)world->team.size, sizeof(board));
    board **first = sh_allocate_zeroed((size_t)world->team.hosts, sizeof(void *));
    for (int rank = 0; rank < world->team.size; rank++) {
        board **head = &first[world->team_hosts[rank]];
        if (!*head) *head = boards[rank].companion = &boards[rank];
        boards[rank].companion = (*head)->companion;
        (*head)->companion = &boards[rank];
    }
    free(first);
}

void sh_board_begin_plan(sh_world *world, const sh_actor *actor) {
    if (world->boards) world->boards[actor->rank].base = world->boards[actor->rank].retired;
}

static bool watch(sh_world *world, sh_actor *actor, board *watched) {
    board *own = &world->boards[actor->rank];
    own->watched = watched;
    own->next_watcher = watched->first_watcher;
    watched->first_watcher = own;
    sh_actor_set_state(world, actor, SH_ACTOR_WAITING);
    return false;
}

static void tell_watchers(sh_world *world, board *watched) {
    for (board *watcher = watched->first_watcher; watcher; watcher = watcher->next_watcher) {
        watcher->watched = NULL;
        sh_actor_wake(world, &world->actors[watcher - world->boards]);
    }
    watched->first_watcher = NULL;
}

static bool has_room(board *own, uint64_t round, size_t bytes) {
    for (; own->first_slot < own->end_slot; own->first_slot++) {
        const struct slot *oldest = &own->slots[own->first_slot % SH_SIM_BOARD_ROUNDS];
        if (oldest->round >= own->retired_by_all) break;
        own->slot_bytes -= oldest->bytes;
    }
    return round < own->retired_by_all + SH_SIM_BOARD_ROUNDS && own->slot_bytes + 2 * bytes <= SH_SIM_BOARD_BYTES;
}

bool sh_board_reserve(sh_world *world, sh_actor *actor, uint32_t round, size_t bytes) {
    board *own = &world->boards[actor->rank], *slowest = own;
    if (!has_room(own, own->base + round, bytes)) {
        for (board *other = own->companion; other != own; other = other->companion)
            if (other->retired < slowest->retired) slowest = other;
        own->retired_by_all = slowest->retired;
        if (!has_room(own, own->base + round, bytes)) return watch(world, actor, slowest);
    }
    if (!own->slots) own->slots = sh_pool_take(&world->pool, SH_SIM_BOARD_ROUNDS * sizeof *own->slots);
    own->slots[own->end_slot++ % SH_SIM_BOARD_ROUNDS] = (struct slot){own->base + round, bytes};
    own->slot_bytes += bytes;
    return true;
}

bool sh_board_await(sh_world *world, sh_actor *actor, int owner, uint32_t round) {
    if (owner == actor->rank || world->boards[owner].published > world->boards[actor->rank].base + round) return true;
    return watch(world, actor, &world->boards[owner]);
}

void sh_board_publish(sh_world *world, const sh_actor *actor, uint32_t round) {
    board *own = &world->boards[actor->rank];
    own->published = own->base + round + 1;
    tell_watchers(world, own);
}

void sh_board_retire(sh_world *world, const sh_actor *actor, uint32_t round) {
    board *own = &world->boards[actor->rank];
    own->retired = own->base + round + 1;
    tell_watchers(world, own);
}

int sh_board_watched(const sh_world *world, const sh_actor *actor) {
    const board *watched = world->boards ? world->boards[actor->rank].watched : NULL;
    return watched ? (int)(watched - world->boards) : SH_NOBODY;
}
