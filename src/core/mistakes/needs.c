/* What the checker reads of the core's queues, for a rank that has long been waiting: whether anything has moved or is
 * in flight, and what holds a collective up. */
#include "core/mistakes/internal.h"
#include "core/post.h"
#include "core/runner.h"
#include "transport/shm/board.h"

/* How many of the oldest unexpected messages are looked at. */
enum { MOST_STRAYS = 1024 };

uint64_t sh_moves_of(const sh_rank *rank, uint64_t *strays) {
    *strays = rank->post->strays;
    return rank->post->moves - *strays;
}

bool sh_add_balance(const sh_rank *rank, int peer, uint64_t *balance) {
    if (rank->network) *balance += sh_network_balance(rank->network, peer);
    return !rank->post->peers[peer].backlog;
}

/* The short cut reads one round, from the root or else from all. */
static void list_short_cut(const sh_operation *operation, sh_hold_up *hold_up) {
    const sh_collective *shape = &operation->arguments.shape;
    hold_up->needs_room = !sh_operation_is_noted(operation);
    hold_up->reads_all = !hold_up->needs_room && shape->kind != SH_BROADCAST && shape->kind != SH_SCATTER;
    if (!hold_up->needs_room && !hold_up->reads_all) hold_up->slots[hold_up->slot_count++] = shape->root;
}

static sh_hold_up hold_up_of(const sh_operation *operation, sh_visit_peer *visit, void *context) {
    sh_hold_up hold_up = {0};
    if (operation->progress == SH_PROGRESS_PLAN)
        sh_runner_explain(operation->request.group->runner, &hold_up, visit, context);
    else if (operation->progress != SH_PROGRESS_NONE)
        list_short_cut(operation, &hold_up);
    return hold_up;
}

/* This member's own board stands in for those on other hosts. */
static bool is_neighbour(const sh_board *board, int member) { return board->members[member].head != board->own; }

void sh_operation_list_needs(const sh_operation *operation, sh_visit_peer *visit, void *context) {
    const sh_group *group = operation->request.group;
    const sh_board *board = group->board;
    sh_hold_up hold_up = hold_up_of(operation, visit, context);
    for (int member = 0; board && member < board->count; member++) {
        if (!is_neighbour(board, member)) continue;
        bool is_read = hold_up.reads_all;
        for (int at = 0; at < hold_up.slot_count; at++) is_read |= hold_up.slots[at] == member;
        const uint64_t *label;
        bool lags = hold_up.needs_room && atomic_load_explicit(&board->members[member].head->retired,
                                                               memory_order_relaxed) <= board->all_retired;
        if (lags || (is_read && !sh_board_find(board, member, hold_up.round, &label)))
            visit(context, sh_members_at(group->members, member));
    }
}

static void ignore(void *context, int peer) { (void)context, (void)peer; }

/* Every slot of a round that this call reads is of the same call, whether or not it is one that it reads. */
static shoal_status check_slots(const sh_group *group, const sh_operation *operation) {
    sh_hold_up hold_up = hold_up_of(operation, ignore, NULL);
    sh_fingerprint own = sh_operation_summary(operation);
    for (int member = 0; (hold_up.reads_all || hold_up.slot_count) && member < group->board->count; member++) {
        const uint64_t *label;
        if (is_neighbour(group->board, member) && sh_board_find(group->board, member, hold_up.round, &label))
            SH_TRY(sh_fingerprint_check(group, &own, sh_members_at(group->members, member), label));
    }
    return SHOAL_OK;
}

/* A message of this call that no receive has taken may be from a member that chose another algorithm. */
static shoal_status check_messages(const sh_group *group, const sh_operation *operation) {
    const sh_queue *queue = &group->rank->post->unexpected;
    sh_fingerprint own = sh_operation_summary(operation);
    int tag = (int)((group->sequence - (operation->progress == SH_PROGRESS_PLAN)) & INT32_MAX);
    uint32_t number = queue->oldest;
    for (int seen = 0; number && seen < MOST_STRAYS; seen++, number = sh_queue_after(queue, number)) {
        const sh_entry *entry = &queue->entries[number];
        const sh_held *held = entry->arrival.held;
        if (entry->key.context == sh_collective_context(group) && entry->key.tag == tag && held &&
            held->has_fingerprint)
            SH_TRY(sh_fingerprint_check(group, &own, entry->key.source, (const void *)held->bytes));
    }
    return SHOAL_OK;
}

void sh_operations_cross_check(sh_rank *rank) {
    SH_LIST_EACH (link, &rank->busy_groups) {
        sh_group *group = SH_CONTAINER_OF(link, sh_group, busy_link);
        const sh_operation *operation = SH_CONTAINER_OF(group->operations.next, sh_operation, link);
        if (group->broken || !sh_operation_is_noted(operation)) continue;
        if (check_slots(group, operation) == SHOAL_OK && check_messages(group, operation) == SHOAL_OK) continue;
        group->history.saw_mismatch = true;
        sh_group_break(group, SHOAL_MISMATCH);
        rank->post->moves++;
        return; /* since that may have changed the list */
    }
}
