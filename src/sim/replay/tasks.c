/* What each type of task does, as a row of phases. A phase may stop its actor, and may ask to be run again. */
#include "sim/replay/world.h"

enum { MOST_POLLS = 10000000 };

static shoal_status compute(sh_world *world, sh_actor *actor) {
    return world->model->computes || actor->task.reduces ? sh_actor_compute(world, actor, actor->task.amount)
                                                         : SHOAL_OK;
}

static shoal_status rest(sh_world *world, sh_actor *actor) {
    sh_actor_sleep(world, actor, actor->task.amount);
    return SHOAL_OK;
}

static shoal_status pay_to_send(sh_world *world, sh_actor *actor) {
    const sh_sim_task *task = &actor->task;
    bool blocking = task->type == SH_TASK_SEND && task->fate == SH_AWAITED;
    if (task->to != SH_NOBODY) sh_actor_sleep(world, actor, sh_send_overhead(world, actor, task->bytes, 0, blocking));
    return SHOAL_OK;
}

/* Which message a wildcard gets may depend on the order within one instant, where SimGrid lets ranks take turns. */
static shoal_status take_turns(sh_world *world, sh_actor *actor) {
    if (world->source->has_wildcards) sh_actor_wake(world, actor);
    return SHOAL_OK;
}

static void release_newest(sh_world *world, sh_actor *actor) {
    sh_transfer_release(world, SH_CONTAINER_OF(actor->current.previous, sh_sim_transfer, held));
}

/* A peer that has no task for a message has its end posted for it, in a channel where nothing else waits. */
static shoal_status send(sh_world *world, sh_actor *actor) {
    const sh_sim_task *task = &actor->task;
    int channel = task->sends_alone && task->to != SH_NOBODY ? SH_ONE_SIDED_CHANNEL : 0;
    if (channel) {
        SH_TRY(sh_post_receive(world, &world->actors[task->to], actor->rank, task->tag, channel, SIZE_MAX));
        release_newest(world, &world->actors[task->to]);
    }
    return sh_post_send(world, actor, task->to, task->tag, channel, task->bytes);
}

static shoal_status receive(sh_world *world, sh_actor *actor) {
    const sh_sim_task *task = &actor->task;
    int channel = task->receives_alone && task->from != SH_NOBODY ? SH_ONE_SIDED_CHANNEL : 0;
    if (channel) {
        SH_TRY(
            sh_post_send(world, &world->actors[task->from], actor->rank, task->tag, channel, task->receivable_bytes));
        release_newest(world, &world->actors[task->from]);
    }
    return sh_post_receive(world, actor, task->from, task->tag, channel, task->receivable_bytes);
}

static shoal_status await(sh_world *world, sh_actor *actor) {
    sh_await_current(world, actor);
    return SHOAL_OK;
}

static shoal_status keep(sh_world *world, sh_actor *actor) {
    sh_make_pending(world, actor);
    return SHOAL_OK;
}

static shoal_status meet_fate(sh_world *world, sh_actor *actor) {
    if (actor->task.fate != SH_FORGOTTEN) return (actor->task.fate == SH_AWAITED ? await : keep)(world, actor);
    release_newest(world, actor);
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
    actor->phase--;
    return sh_actor_compute(world, actor, world->probe_turn * world->model->probe_seconds * speed);
}

static shoal_status pass_if_alone(sh_world *world, sh_actor *actor) {
    (void)world;
    if (actor->task.to == actor->rank && actor->task.from == actor->rank) actor->task.type = SH_TASK_NOTHING;
    return SHOAL_OK;
}

static shoal_status end(sh_world *world, sh_actor *actor) {
    sh_actor_finish(world, actor);
    return SHOAL_OK;
}

static sh_phase *const PHASES[SH_TASK_TYPES][8] = {
    [SH_TASK_COMPUTE] = {compute},
    [SH_TASK_SLEEP] = {rest},
    [SH_TASK_SEND] = {pay_to_send, send, take_turns, meet_fate},
    [SH_TASK_RECEIVE] = {probe, receive, take_turns, meet_fate},
    [SH_TASK_EXCHANGE] = {pass_if_alone, pay_to_send, send, take_turns, receive, take_turns, await},
    [SH_TASK_WAIT] = {sh_choose_named, await},
    [SH_TASK_WAIT_NEWEST] = {sh_choose_newest, await},
    [SH_TASK_WAIT_ALL] = {sh_choose_all, await},
    [SH_TASK_WAIT_ANY] = {sh_choose_any, await},
    [SH_TASK_TEST] = {sh_begin_test, sh_pay_to_test, sh_test_next, sh_end_test, await},
    [SH_TASK_TEST_ALL] = {sh_begin_test_all, sh_pay_to_test, sh_test_next, sh_end_test, await},
    [SH_TASK_TEST_ANY] = {sh_pay_to_test_any, sh_test_any, await},
    [SH_TASK_COLLECTIVE] = {sh_collective_enter, sh_collective_proceed},
    [SH_TASK_START_COLLECTIVE] = {sh_collective_post, keep},
    [SH_TASK_FLUSH] = {sh_choose_one_sided, await},
    [SH_TASK_FENCE] = {sh_collective_enter, sh_collective_proceed, sh_choose_one_sided, await, sh_collective_enter,
                       sh_collective_proceed},
    [SH_TASK_END] = {end},
};

shoal_status sh_task_step(sh_world *world, sh_actor *actor, bool *more) {
    sh_phase *next = PHASES[actor->task.type][actor->phase++];
    *more = next != NULL;
    return next ? next(world, actor) : SHOAL_OK;
}
