/* Times a collective by running its plan. A batch of the plan's steps is boiled down to the moves that take time or
 * wait, which keeps an actor small. Copies and reductions are free, as in SimGrid, unless they touch a slot. */
#include "sim/replay/buffers.h"

#include "plan/steps.h"
#include "sim/platform/simgrid.h"

typedef struct move {
    size_t bytes;
    int peer, other_peer; /* the owners of the slots that a copy or reduction reads, or SH_NOBODY */
    uint32_t round;
    sh_action action;
} move;

typedef struct sh_running_plan {
    sh_plan plan;
    uint8_t next, count;
    bool paid; /* for the next move */
    move moves[SH_STEPS_CAPACITY + 1];
    sh_team team;
    sh_collective collective;
} sh_running_plan;

static int slot_owner(sh_region region) { return region.buffer == SH_SLOT ? region.block : SH_NOBODY; }

static void add_move(sh_running_plan *call, const sh_step *step) {
    move next = {step->bytes, step->peer, SH_NOBODY, step->round, step->action};
    if (step->action == SH_STEP_COPY || step->action == SH_STEP_REDUCE) {
        next.peer = slot_owner(step->from);
        if (step->action == SH_STEP_REDUCE) next.other_peer = slot_owner(step->with);
        if (next.peer == SH_NOBODY && next.other_peer == SH_NOBODY && step->to.buffer != SH_SLOT) return;
    }
    call->moves[call->count++] = next;
}

/* The end of a plan waits too. */
static void refill(sh_running_plan *call) {
    sh_steps steps;
    sh_plan_next(&call->plan, &steps);
    call->next = call->count = 0;
    for (size_t i = 0; i < steps.count; i++) add_move(call, &steps.step[i]);
    if (call->plan.finished) call->moves[call->count++] = (move){.action = SH_STEP_WAIT};
}

/* False if the actor must first sleep. */
static bool has_paid(sh_world *world, sh_actor *actor, double seconds) {
    actor->call->paid = seconds > 0 && !actor->call->paid;
    if (actor->call->paid) sh_actor_sleep(world, actor, seconds);
    return !actor->call->paid;
}

static sh_sim_buffer *buffer_of(const sh_world *world, const sh_actor *actor) {
    return &world->placed.buffers[actor->rank];
}

static bool or_wait(sh_world *world, sh_actor *actor, bool succeeded) {
    if (!succeeded) sh_actor_set_state(world, actor, SH_ACTOR_WAITING);
    return succeeded;
}

static bool can_read(sh_world *world, sh_actor *actor, int owner, uint32_t round) {
    return owner == SH_NOBODY ||
           or_wait(world, actor, sh_sim_buffer_await(buffer_of(world, actor), &world->placed.buffers[owner], round));
}

/* Each kind has a channel of its own, so that different collectives never match. */
static int channel_of(const sh_actor *actor) { return 1 + (int)actor->task.kind; }

/* Does whatever must come before the move. False if the actor has stopped for that. */
static bool prepare(sh_world *world, sh_actor *actor, const move *move) {
    const sh_model *model = world->model;
    bool blocking = !model->shoal_collectives && move->round == SH_SIMGRID_BLOCKING_SEND;
    switch (move->action) {
    case SH_STEP_SEND:
        return has_paid(world, actor, sh_send_overhead(world, actor, move->bytes, channel_of(actor), blocking));
    case SH_STEP_COPY:
    case SH_STEP_REDUCE:
        return can_read(world, actor, move->peer, move->round) &&
               can_read(world, actor, move->other_peer, move->round) &&
               has_paid(world, actor, (double)move->bytes / model->slot_bandwidth);
    case SH_STEP_RESERVE:
        return or_wait(world, actor, sh_sim_buffer_reserve(world, buffer_of(world, actor), move->round, move->bytes));
    case SH_STEP_PUBLISH: return has_paid(world, actor, model->slot_seconds);
    case SH_STEP_AWAIT: return can_read(world, actor, move->peer, move->round);
    default: return true;
    }
}

static void tell_read(sh_world *world, const sh_actor *actor, int owner, size_t bytes) {
    if (!world->replay->observer.message_arrives || owner == SH_NOBODY || owner == actor->rank) return;
    double start = world->clock.now - (double)bytes / world->model->slot_bandwidth;
    sh_tell_delivery(world, (sh_delivery){owner, actor->rank, bytes, true, start, .started = start}, false);
}

static shoal_status make(sh_world *world, sh_actor *actor, const move *move) {
    /* MSG's receives have no size. */
    size_t room = world->source->legacy ? SIZE_MAX : move->bytes;
    switch (move->action) {
    case SH_STEP_SEND: return sh_post_send(world, actor, move->peer, 0, channel_of(actor), move->bytes);
    case SH_STEP_RECEIVE: return sh_post_receive(world, actor, move->peer, 0, channel_of(actor), room);
    case SH_STEP_WAIT: sh_await_current(world, actor); break;
    case SH_STEP_COPY:
    case SH_STEP_REDUCE:
        tell_read(world, actor, move->peer, move->bytes);
        tell_read(world, actor, move->other_peer, move->bytes);
        break;
    case SH_STEP_PUBLISH: sh_sim_buffer_publish(world, buffer_of(world, actor), move->round); break;
    case SH_STEP_RETIRE: sh_sim_buffer_retire(world, buffer_of(world, actor), move->round); break;
    default: break;
    }
    return SHOAL_OK;
}

shoal_status sh_collective_proceed(sh_world *world, sh_actor *actor) {
    for (sh_running_plan *call = actor->call; actor->call && actor->state == SH_ACTOR_RUNNING;) {
        if (call->next < call->count) {
            if (prepare(world, actor, &call->moves[call->next])) SH_TRY(make(world, actor, &call->moves[call->next++]));
        } else if (!call->plan.finished) {
            refill(call);
        } else {
            sh_pool_give(&world->pool, call, sizeof *call);
            actor->call = NULL;
        }
    }
    return SHOAL_OK;
}

/* MSG's barrier has no messages and no cost. */
static void meet_for_free(sh_world *world, sh_actor *actor) {
    sh_actor_set_state(world, actor, SH_ACTOR_WAITING);
    if (++world->in_barrier < world->placed.team.size) return;
    world->in_barrier = 0;
    for (int rank = 0; rank < world->placed.team.size; rank++) sh_actor_wake(world, &world->actors[rank]);
}

static const sh_algorithm *choose(const sh_model *model, const sh_collective *collective) {
    if (model->shoal_collectives) return sh_plan_select(collective);
    return model->algorithms[collective->kind] ? model->algorithms[collective->kind] : sh_simgrid_select(collective);
}

static shoal_status start_call(sh_world *world, sh_actor *actor) {
    const sh_sim_task *task = &actor->task;
    sh_running_plan *call = actor->call = sh_pool_take(&world->pool, sizeof *call);
    call->next = call->count = call->paid = 0;
    call->team = world->placed.team;
    call->team.rank = actor->rank;
    call->collective = (sh_collective){.team = &call->team,
                                       .kind = task->kind,
                                       .root = task->root,
                                       .bytes = task->bytes,
                                       .input_bytes = task->input_bytes,
                                       .output_bytes = task->output_bytes,
                                       .element_bytes = sh_max(task->element_bytes, 1),
                                       .commutative = true};
    const sh_algorithm *algorithm = choose(world->model, &call->collective);
    if (!algorithm->applies(&call->collective))
        return sh_fail(SHOAL_UNSUPPORTED, "the algorithm %s cannot do %s on %d ranks", algorithm->name, task->name,
                       world->placed.team.size);
    sh_plan_start(&call->plan, &call->collective, algorithm);
    if (world->placed.buffers) sh_sim_buffer_begin_plan(buffer_of(world, actor));
    return SHOAL_OK;
}

shoal_status sh_collective_enter(sh_world *world, sh_actor *actor) {
    shoal_status status = SHOAL_OK;
    actor->collectives++;
    if (actor->rank >= world->placed.team.size)
        status = sh_fail(SHOAL_INVALID, "rank %d is beyond the comm_size of %d", actor->rank, world->placed.team.size);
    else if (world->source->legacy && actor->task.kind == SH_BARRIER && !world->model->shoal_collectives)
        meet_for_free(world, actor);
    else
        status = start_call(world, actor);
    return status == SHOAL_OK ? status : sh_at_task(world, actor, status);
}

/* SimGrid's nonblocking collectives post all their messages at once, each straight to the rank that needs it. */
static bool sends_to(const sh_sim_task *task, int from, int to) {
    if (from == to) return false;
    if (task->kind == SH_BARRIER) return from == 0 || to == 0;
    if (task->kind == SH_SCAN || task->kind == SH_EXSCAN) return from < to;
    if (!sh_kind_has_root(task->kind)) return true;
    return (task->kind == SH_BROADCAST || sh_kind_scatters(task->kind) ? from : to) == task->root;
}

/* Each peer takes two steps: the receive and the overhead of the send, and then the send. */
shoal_status sh_collective_post(sh_world *world, sh_actor *actor) {
    const sh_sim_task *task = &actor->task;
    bool only_with_root = (task->kind == SH_BARRIER || sh_kind_has_root(task->kind)) && actor->rank != task->root;
    int step = actor->progress++, peer = only_with_root ? task->root : step / 2;
    int channel = SH_FIRST_NONBLOCKING_CHANNEL + (int)task->kind;
    if (step / 2 == (only_with_root ? 1 : world->placed.team.size)) return SHOAL_OK;
    actor->phase--;
    size_t bytes = task->input_bytes ? task->input_bytes[peer] : task->bytes;
    bool sends = sends_to(task, actor->rank, peer);
    if (step % 2) return sends ? sh_post_send(world, actor, peer, task->tag, channel, bytes) : SHOAL_OK;
    if (sends_to(task, peer, actor->rank)) SH_TRY(sh_post_receive(world, actor, peer, task->tag, channel, SIZE_MAX));
    if (sends) sh_actor_sleep(world, actor, sh_send_overhead(world, actor, bytes, channel, false));
    return SHOAL_OK;
}

void sh_collectives_init(sh_world *world) {
    world->placed.team.size = world->source->members;
    if (world->model->shoal_collectives) sh_placed_group_init(&world->placed, world, world->source->members, NULL);
}
