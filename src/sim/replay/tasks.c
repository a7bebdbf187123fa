/* What each type of task does, as a row of phases. A phase may stop its actor, and may ask to be run again. */
#include "sim/replay/world.h"

enum { MOST_POLLS = 10000000 };

typedef shoal_status phase(sh_world *world, sh_actor *actor);

static sh_transfer *held_at(sh_link *link) { return SH_CONTAINER_OF(link, sh_transfer, held); }

/* Both ends of a message may be pending at once, so each has a queue of its own. */
static sh_key pending_key(const sh_actor *actor, sh_key key) {
    key.queue = key.from == actor->rank ? -1 : -2;
    return key;
}

static void make_pending(sh_world *world, sh_actor *actor, sh_transfer *transfer) {
    sh_list_remove(&transfer->held);
    sh_list_append(&actor->pending, &transfer->held);
    sh_queues_append(&world->queues, &transfer->pending);
}

static void make_current(sh_world *world, sh_actor *actor, sh_transfer *transfer) {
    sh_queues_remove(&world->queues, &transfer->pending);
    sh_list_remove(&transfer->held);
    sh_list_append(&actor->current, &transfer->held);
}

static shoal_status compute(sh_world *world, sh_actor *actor) {
    if (world->model->computes || actor->task.folds) sh_actor_compute(world, actor, actor->task.amount);
    return SHOAL_OK;
}

static shoal_status rest(sh_world *world, sh_actor *actor) {
    sh_actor_sleep(world, actor, actor->task.amount);
    return SHOAL_OK;
}

static shoal_status pay_to_send(sh_world *world, sh_actor *actor) {
    const sh_task *task = &actor->task;
    bool blocking = task->type == SH_TASK_SEND && task->fate == SH_AWAITED;
    if (task->to != SH_NOBODY) sh_actor_sleep(world, actor, sh_send_overhead(world, task->bytes, 0, blocking));
    return SHOAL_OK;
}

/* Which message a wildcard gets may depend on the order within one instant, where SimGrid lets ranks take turns. */
static shoal_status take_turns(sh_world *world, sh_actor *actor) {
    if (world->source->has_wildcards) sh_actor_wake(world, actor);
    return SHOAL_OK;
}

static shoal_status send(sh_world *world, sh_actor *actor) {
    return sh_post_send(world, actor, actor->task.to, actor->task.tag, 0, actor->task.bytes);
}

static shoal_status receive(sh_world *world, sh_actor *actor) {
    return sh_post_receive(world, actor, actor->task.from, actor->task.tag, 0, actor->task.receivable_bytes);
}

static shoal_status await(sh_world *world, sh_actor *actor) {
    sh_await_current(world, actor);
    return SHOAL_OK;
}

static shoal_status meet_fate(sh_world *world, sh_actor *actor) {
    if (actor->task.fate == SH_AWAITED) return await(world, actor);
    sh_transfer *transfer = held_at(actor->current.next);
    transfer->pending.key = pending_key(actor, transfer->unmatched.key);
    if (actor->task.fate == SH_PENDING)
        make_pending(world, actor, transfer);
    else
        sh_transfer_release(world, transfer);
    return SHOAL_OK;
}

static bool has_arrival(const sh_world *world, const sh_actor *actor) {
    return sh_find_arrival(world, actor, actor->task.from, actor->task.tag, 0) != NULL;
}

static bool all_poll_in_vain(const sh_world *world) {
    if (world->flying || world->in_state[SH_ACTOR_BUSY] + 1 > world->probing) return false;
    for (int rank = 0; rank < world->source->ranks; rank++)
        if (world->actors[rank].polls && has_arrival(world, &world->actors[rank])) return false;
    return true;
}

/* Each poll burns processor time first. */
static shoal_status probe(sh_world *world, sh_actor *actor) {
    if (!actor->task.probes || actor->task.from == SH_NOBODY) return SHOAL_OK;
    if (actor->polls && has_arrival(world, actor)) {
        actor->polls = 0;
        world->probing--;
        world->probe_turn = 1;
        return SHOAL_OK;
    }
    if (actor->polls && all_poll_in_vain(world)) return sh_fail_deadlock(world);
    if (actor->polls == MOST_POLLS)
        return sh_at_task(world, actor, sh_fail(SHOAL_INVALID, "the receive has polled %d times", MOST_POLLS));
    if (actor->polls++)
        world->probe_turn++;
    else
        world->probing++;
    double speed = world->replay->platform->points[world->replay->hosts[actor->rank]].speed;
    sh_actor_compute(world, actor, world->probe_turn * world->model->probe_seconds * speed);
    actor->phase--;
    return SHOAL_OK;
}

static shoal_status pass_if_alone(sh_world *world, sh_actor *actor) {
    (void)world;
    if (actor->task.to == actor->rank && actor->task.from == actor->rank) actor->task.type = SH_TASK_NOTHING;
    return SHOAL_OK;
}

static shoal_status require_pending(sh_world *world, sh_actor *actor) {
    if (!sh_list_is_empty(&actor->pending)) return SHOAL_OK;
    return sh_at_task(world, actor, sh_fail(SHOAL_INVALID, "rank %d waits, but has no request pending", actor->rank));
}

static shoal_status choose_by_key(sh_world *world, sh_actor *actor) {
    const sh_task *task = &actor->task;
    if (task->from != actor->rank && task->to != actor->rank) return SHOAL_OK;
    sh_queued *item =
        sh_queues_oldest(&world->queues, pending_key(actor, (sh_key){task->from, task->to, task->tag, 0}));
    if (item) make_current(world, actor, SH_CONTAINER_OF(item, sh_transfer, pending));
    return SHOAL_OK;
}

static shoal_status choose_newest(sh_world *world, sh_actor *actor) {
    make_current(world, actor, held_at(actor->pending.previous));
    return SHOAL_OK;
}

static shoal_status choose_all(sh_world *world, sh_actor *actor) {
    SH_LIST_EACH (link, &actor->pending) make_current(world, actor, held_at(link));
    return SHOAL_OK;
}

/* The request that is being tested: null if there is none, or an earlier test has spent it. */
static sh_transfer *tested(sh_actor *actor) {
    return sh_list_is_empty(&actor->current) || held_at(actor->current.next)->spent ? NULL
                                                                                    : held_at(actor->current.next);
}

static shoal_status pay_to_test(sh_world *world, sh_actor *actor) {
    if (tested(actor)) sh_actor_sleep(world, actor, world->test_turn * world->model->test_seconds);
    return SHOAL_OK;
}

/* The request stays pending either way, so that the trace's own wait finds it. */
static shoal_status test(sh_world *world, sh_actor *actor) {
    sh_transfer *transfer = tested(actor);
    if (!transfer) return await(world, actor);
    transfer->spent = transfer->complete;
    world->test_turn = transfer->complete ? 1 : world->test_turn + 1;
    make_pending(world, actor, transfer);
    if (transfer->complete) sh_actor_sleep(world, actor, sh_receive_overhead(world, transfer));
    return SHOAL_OK;
}

static shoal_status proceed(sh_world *world, sh_actor *actor) {
    SH_TRY(sh_collective_proceed(world, actor));
    if (actor->call) actor->phase--;
    return SHOAL_OK;
}

static shoal_status end(sh_world *world, sh_actor *actor) {
    world->outcome->ranks[actor->rank].end = world->outcome->makespan = world->clock.now;
    sh_actor_set_state(world, actor, SH_ACTOR_FINISHED);
    return SHOAL_OK;
}

static phase *const PHASES[SH_TASK_TYPES][8] = {
    [SH_TASK_COMPUTE] = {compute},
    [SH_TASK_SLEEP] = {rest},
    [SH_TASK_SEND] = {pay_to_send, send, take_turns, meet_fate},
    [SH_TASK_RECEIVE] = {probe, receive, take_turns, meet_fate},
    [SH_TASK_EXCHANGE] = {pass_if_alone, pay_to_send, send, take_turns, receive, take_turns, await},
    [SH_TASK_WAIT] = {require_pending, choose_by_key, await},
    [SH_TASK_TEST] = {choose_by_key, pay_to_test, test},
    [SH_TASK_WAIT_NEWEST] = {require_pending, choose_newest, await},
    [SH_TASK_WAIT_ALL] = {choose_all, await},
    [SH_TASK_COLLECTIVE] = {sh_collective_enter, proceed},
    [SH_TASK_END] = {end},
};

shoal_status sh_task_step(sh_world *world, sh_actor *actor, bool *more) {
    phase *next = PHASES[actor->task.type][actor->phase++];
    *more = next != NULL;
    return next ? next(world, actor) : SHOAL_OK;
}
