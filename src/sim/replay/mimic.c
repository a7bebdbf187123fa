/* What a recorded rank does with each of its tasks, and how it waits: like the core, it moves collectives first, then
 * what it has to send, then what has arrived, and blocks only when none of them can move. */
#include "sim/replay/mimic.h"

#include "base/memory.h"

#include <math.h>

sh_goal *sh_goal_make(sh_world *world, sh_need need) {
    sh_goal *goal = sh_pool_take(&world->pool, sizeof *goal);
    *goal = (sh_goal){.need = need};
    return goal;
}

static void free_if_over(sh_world *world, sh_goal *goal) {
    if (goal->dropped && !goal->open) sh_pool_give(&world->pool, goal, sizeof *goal);
}

void sh_goal_advance(sh_world *world, sh_goal *goal, int rank) {
    if (--goal->open == 0) sh_actor_rouse(world, rank);
    free_if_over(world, goal);
}

static void drop(sh_world *world, sh_mimic *mimic, uint32_t request) {
    mimic->requests[request]->dropped = true;
    free_if_over(world, mimic->requests[request]);
}

static sh_need message_need(const sh_event *event) {
    bool has_peer = event->type != SH_EVENT_COLLECTIVE && event->peer != SH_EVENT_ANY;
    return (sh_need){.kind = event->type == SH_EVENT_SEND ? SH_NEED_SEND : SH_NEED_RECEIVE,
                     .group = event->group->name,
                     .peer = has_peer ? sh_recorded_member(event->group, event->peer) : SH_WAITS_ANY,
                     .member = event->peer,
                     .tag = event->tag};
}

static sh_key incoming_key(const sh_event *event) {
    return sh_message_key(event->group, event->peer, event->position, event->tag, false);
}

/* A receive whose end was not recorded may still have let a send complete. */
static bool has_traffic(const sh_event *event) {
    if (event->outcome != SH_OUTCOME_UNFINISHED) return event->outcome == SH_OUTCOME_NORMAL;
    return event->type != SH_EVENT_RECEIVE || !(event->any_source || event->any_tag);
}

static void start(sh_world *world, sh_mimic *mimic, const sh_event *event) {
    mimic->requests = sh_grow(mimic->requests, &mimic->request_capacity, (size_t)event->request + 1, sizeof(void *));
    sh_goal *goal = mimic->requests[event->request] = sh_goal_make(world, message_need(event));
    if (!has_traffic(event)) return;
    sh_posting posting = {.bytes = event->bytes, .synchronous = event->synchronous, .scattered = event->scattered};
    if (event->type == SH_EVENT_SEND) {
        posting.key = sh_message_key(event->group, event->position, event->peer, event->tag, false);
        sh_mimic_send(world, &posting, goal);
    } else if (event->type == SH_EVENT_RECEIVE) {
        posting.key = incoming_key(event);
        sh_mimic_receive(world, &posting, goal);
    } else {
        sh_mimic_collect(world, mimic, event, goal);
    }
}

static bool progress(sh_world *world, sh_mimic *mimic) {
    return sh_mimic_advance(world, mimic) || sh_mimic_flush(world, mimic) || sh_mimic_take(world, mimic);
}

void sh_mimic_warm_up(sh_mimic *mimic, const sh_way *way) {
    if (mimic->cooled > 0) mimic->owed += sh_level_at(&way->cold, 1e9 * mimic->cooled);
    mimic->cooled = 0;
}

static void look_up(sh_world *world, sh_errand *errand) {
    sh_actor_rouse(world, SH_CONTAINER_OF(errand, sh_mimic, looks_up)->actor->rank);
}

static void block(sh_world *world, sh_mimic *mimic) {
    double hold = fmin(sh_core_hold(world, mimic) - mimic->polled, sh_core_allowance(world, mimic));
    mimic->blocked_since = world->clock.now;
    sh_actor_set_state(world, mimic->actor, SH_ACTOR_WAITING);
    if (hold >= SH_INSTANT_SECONDS)
        sh_errand_set(world, &mimic->looks_up, world->clock.now + hold, look_up);
    else
        sh_core_leave(world, mimic);
}

static void unblock(sh_world *world, sh_mimic *mimic) {
    sh_clock_cancel(&world->clock, &mimic->looks_up.timer);
    mimic->polled += world->clock.now - mimic->blocked_since;
    mimic->blocked_since = -1;
    if (mimic->polled <= sh_curve_at(&world->mimicry->widest->poll, 0)) return;
    mimic->owed += sh_curve_at(&sh_mimic_way_in(world, mimic)->wake, 0);
    mimic->polled = 0;
}

/* Says whether the wait goes on. */
static bool wait_until(sh_world *world, sh_mimic *mimic, bool is_over) {
    if (is_over || progress(world, mimic))
        mimic->polled = 0;
    else
        block(world, mimic);
    return !is_over;
}

static void compute(sh_world *world, sh_mimic *mimic, double nanoseconds) {
    if (!world->model->computes) return;
    int host = world->replay->hosts[mimic->actor->rank];
    double flops = 1e-9 * nanoseconds * world->model->costs.recorded_speed;
    shoal_status status = sh_network_time_compute(&world->network, host, flops, &mimic->owed);
    if (status != SHOAL_OK) world->mimicry->status = status;
    mimic->cooled += mimic->owed;
    sh_mimic_go_away(world, mimic, mimic->owed);
}

static void rest(sh_world *world, sh_mimic *mimic, double seconds) {
    sh_mimic_go_away(world, mimic, seconds);
    sh_actor_sleep(world, mimic->actor, seconds);
    sh_core_leave(world, mimic);
}

static void finish(sh_world *world, sh_mimic *mimic) {
    world->outcome->ranks[mimic->actor->rank].end = world->outcome->makespan = world->clock.now;
    sh_actor_set_state(world, mimic->actor, SH_ACTOR_FINISHED);
    sh_core_leave(world, mimic);
}

static bool complete(sh_world *world, sh_mimic *mimic, const sh_event *event) {
    if (event->type == SH_EVENT_PROBE)
        return event->outcome == SH_OUTCOME_NORMAL &&
               wait_until(world, mimic, sh_mimic_has_heard(world, incoming_key(event)));
    if (event->type == SH_EVENT_WAIT && wait_until(world, mimic, !mimic->requests[event->request]->open)) return true;
    drop(world, mimic, event->request);
    return false;
}

/* Says whether the task needs doing again. */
static bool do_task(sh_world *world, sh_mimic *mimic, const sh_task *task) {
    switch (task->type) {
    case SH_TASK_COMPUTE: compute(world, mimic, task->amount); break;
    case SH_TASK_SLEEP: rest(world, mimic, task->amount); break;
    case SH_TASK_SEND:
    case SH_TASK_RECEIVE:
    case SH_TASK_COLLECTIVE: start(world, mimic, task->event); break;
    case SH_TASK_WAIT: return complete(world, mimic, task->event);
    case SH_TASK_TEST: return progress(world, mimic);
    case SH_TASK_END:
        if (!wait_until(world, mimic, !mimic->open)) finish(world, mimic);
        return true;
    default: break;
    }
    return false;
}

/* What a call that has started something does before it returns. */
static bool follow_through(sh_world *world, sh_mimic *mimic) {
    if (sh_mimic_push(world, mimic) || (mimic->starting && sh_seat_advance(world, mimic->starting))) return true;
    mimic->starting = NULL;
    return false;
}

shoal_status sh_mimic_step(sh_world *world, sh_actor *actor, bool *more) {
    sh_mimic *mimic = sh_mimic_at(world, actor->rank);
    *more = true;
    if (mimic->blocked_since >= 0) unblock(world, mimic);
    if (!sh_core_take(world, mimic)) return SHOAL_OK;
    if (mimic->owed >= SH_INSTANT_SECONDS) {
        double seconds = fmin(mimic->owed, sh_core_allowance(world, mimic));
        mimic->owed -= seconds;
        sh_actor_sleep(world, actor, seconds);
    } else if (!follow_through(world, mimic)) {
        if (actor->phase)
            *more = false;
        else
            actor->phase = !do_task(world, mimic, &actor->task);
    }
    return world->mimicry->status;
}

sh_need sh_mimic_need(const sh_world *world, const sh_actor *actor) {
    const sh_event *event = actor->task.event;
    if (event->type == SH_EVENT_PROBE) return message_need(event);
    const sh_goal *goal = sh_mimic_at(world, actor->rank)->requests[event->request];
    return goal->seat ? sh_seat_need(goal->seat) : goal->need;
}

/* A rank that is leaving does not wait for what nobody will receive. */
shoal_status sh_mimics_stall(sh_world *world) {
    for (int rank = 0; rank < world->source->ranks && !world->source->is_cut; rank++)
        if (world->actors[rank].task.type != SH_TASK_END) return sh_fail_deadlock(world);
    world->cause = (sh_cause){SH_NOBODY, world->clock.now, false};
    for (int rank = 0; rank < world->source->ranks; rank++)
        if (world->actors[rank].state != SH_ACTOR_FINISHED) {
            sh_account_task(world, &world->actors[rank]);
            finish(world, sh_mimic_at(world, rank));
        }
    return SHOAL_OK;
}

void sh_mimics_init(sh_world *world) {
    world->mimicry = sh_allocate_zeroed(1, sizeof(sh_mimicry));
    world->mimicry->widest = &world->model->costs.host;
    world->mimicry->mimics = sh_allocate_zeroed((size_t)world->source->ranks, sizeof(sh_mimic));
    for (int rank = 0; rank < world->source->ranks; rank++) {
        sh_mimic *mimic = sh_mimic_at(world, rank);
        *mimic = (sh_mimic){.actor = &world->actors[rank], .blocked_since = -1};
        sh_list_init(&mimic->inbox);
        sh_list_init(&mimic->backlog);
        sh_list_init(&mimic->lent);
        sh_list_init(&mimic->seats);
        if (world->replay->hosts[rank] != world->replay->hosts[0])
            world->mimicry->widest = &world->model->costs.network;
    }
    sh_cores_init(world);
}

void sh_mimics_destroy(sh_world *world) {
    if (!world->mimicry) return;
    for (int rank = 0; rank < world->source->ranks; rank++) free(sh_mimic_at(world, rank)->requests);
    sh_gatherings_destroy(world->mimicry);
    free(world->mimicry->cores);
    free(world->mimicry->mimics);
    free(world->mimicry);
}
