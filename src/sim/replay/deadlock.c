/* Describes a replay that has come to a stand as a wait graph, so that it gets the report that a live job would. */
#include "sim/replay/buffers.h"

#include "base/memory.h"
#include "plan/steps.h"
#include "trace/waits.h"

#include <string.h>

/* Ranks that are stuck in so many different collectives each get a set of those that have not come as far. */
enum { MOST_STAGES = 8, MOST_NAMES = 8 };

typedef struct snapshot {
    const sh_world *world;
    sh_waiter *waiters;
    sh_need *needs;
    size_t need_count, need_capacity;
    sh_rank_set *sets; /* everyone, and then the stages */
    uint64_t stages[MOST_STAGES];
    size_t stage_count;
} snapshot;

static void add_need(snapshot *snapshot, sh_waiter *waiter, sh_need need) {
    snapshot->needs = sh_grow(snapshot->needs, &snapshot->need_capacity, snapshot->need_count + 1, sizeof need);
    snapshot->needs[snapshot->need_count++] = need;
    waiter->need_count++;
}

static sh_need message_need(const sh_world *world, bool sends, int peer, int tag, bool tagged) {
    return (sh_need){.kind = sends ? SH_NEED_SEND : SH_NEED_RECEIVE,
                     .peer = peer == SH_ANY_RANK ? SH_WAITS_ANY : peer,
                     .tag = !tagged || world->source->legacy ? SH_WAITS_NONE
                            : tag == SH_ANY_TAG              ? SH_WAITS_ANY
                                                             : tag};
}

/* The set of the members that have not entered their collective of this number; zero if there are none. */
static size_t find_stage(snapshot *snapshot, uint64_t number) {
    size_t stage = 0;
    while (stage < snapshot->stage_count && snapshot->stages[stage] != number) stage++;
    if (stage == MOST_STAGES) return 0;
    sh_rank_set *set = &snapshot->sets[1 + stage];
    if (stage == snapshot->stage_count) {
        const sh_world *world = snapshot->world;
        int *behind = sh_allocate_zeroed((size_t)world->placed.team.size, sizeof *behind);
        *set = (sh_rank_set){behind, 0};
        for (int rank = 0; rank < world->placed.team.size; rank++)
            if (world->actors[rank].collectives < number) behind[set->count++] = rank;
        snapshot->stages[snapshot->stage_count++] = number;
    }
    return set->count ? 1 + stage : 0;
}

static void add_collective_need(snapshot *snapshot, const sh_sim_task *task, sh_waiter *waiter, size_t set) {
    add_need(snapshot, waiter,
             (sh_need){.kind = SH_NEED_COLLECTIVE,
                       .set = set,
                       .collective = sh_kind_name(task->kind),
                       .root = sh_kind_has_root(task->kind) ? task->root : SH_WAITS_NONE,
                       .bytes = sh_kind_has_own_blocks(task->kind) ? 0 : task->bytes});
}

/* Where all have entered the collective they disagree about it, and its messages say most about how. */
static void add_needs(snapshot *snapshot, const sh_actor *actor, sh_waiter *waiter) {
    const sh_world *world = snapshot->world;
    const sh_sim_task *task = &actor->task;
    if (world->job) {
        add_need(snapshot, waiter, sh_sim_rank_need(world, actor));
        return;
    }
    bool collective = task->type == SH_TASK_COLLECTIVE || task->type == SH_TASK_FENCE;
    size_t behind = collective ? find_stage(snapshot, actor->collectives) : 0;
    if (behind) {
        add_collective_need(snapshot, task, waiter, behind);
        return;
    }
    if (actor->polls) add_need(snapshot, waiter, message_need(world, false, task->from, task->tag, true));
    const sh_link *requests = task->type == SH_TASK_WAIT_ANY ? &actor->pending : &actor->current;
    for (sh_link *link = requests->next; link != requests; link = link->next) {
        const sh_sim_transfer *transfer = SH_CONTAINER_OF(link, sh_sim_transfer, held);
        sh_queue_key key = transfer->unmatched.key;
        if (transfer->complete) continue;
        add_need(snapshot, waiter,
                 message_need(world, transfer->sends, transfer->sends ? key.to : key.from, key.tag,
                              !collective && key.tag >= SH_ANY_TAG));
    }
    const sh_sim_buffer *watched =
        collective && world->placed.buffers ? world->placed.buffers[actor->rank].watched : NULL;
    if (watched) add_need(snapshot, waiter, message_need(world, false, watched->rank, 0, false));
    if (waiter->need_count == 0) add_collective_need(snapshot, task, waiter, 0);
}

static void take_snapshot(snapshot *snapshot) {
    const sh_task_source *source = snapshot->world->source;
    for (int rank = 0; rank < source->ranks; rank++) {
        const sh_actor *actor = &snapshot->world->actors[rank];
        sh_waiter *waiter = &snapshot->waiters[rank];
        *waiter = (sh_waiter){.state = actor->task.type == SH_TASK_END ? SH_WAITER_FINISHED : SH_WAITER_WAITING,
                              .call = actor->task.name,
                              .file = source->file_of(source, rank),
                              .line = actor->task.line};
        if (waiter->state == SH_WAITER_WAITING) add_needs(snapshot, actor, waiter);
    }
    for (size_t rank = 0, first = 0; rank < (size_t)source->ranks; first += snapshot->waiters[rank++].need_count)
        snapshot->waiters[rank].needs = snapshot->needs + first;
}

static void add_names(const sh_task_source *source, const bool *stuck) {
    for (int rank = 0, named = 0; rank < source->ranks && named < MOST_NAMES; rank++)
        if (stuck[rank] && sh_actor_name(source, rank))
            sh_set_error("%s%srank %d is %.60s", sh_error_text(), named++ ? ", " : "\n  ", rank,
                         sh_actor_name(source, rank));
}

shoal_status sh_fail_deadlock(const sh_world *world) {
    size_t ranks = (size_t)world->source->ranks;
    sh_rank_set sets[1 + MOST_STAGES] = {{NULL, ranks}};
    snapshot snapshot = {.world = world, .waiters = sh_allocate_zeroed(ranks, sizeof(sh_waiter)), .sets = sets};
    take_snapshot(&snapshot);
    sh_waits waits = {snapshot.waiters, ranks, sets, 1 + snapshot.stage_count};
    bool *stuck = sh_allocate_zeroed(ranks, sizeof *stuck);
    sh_waits_find_stuck(&waits, stuck);
    char *report = sh_waits_report(&waits, stuck);
    sh_set_error("%s", report);
    add_names(world->source, stuck);

    for (size_t i = 1; i < waits.set_count; i++) free((void *)sets[i].ranks);
    free(report);
    free(stuck);
    free(snapshot.waiters);
    free(snapshot.needs);
    return SHOAL_DEADLOCK;
}
