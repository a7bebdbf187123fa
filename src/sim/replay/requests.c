/* The requests that a rank of a trace keeps for later, and the waits and tests that end them. A request is one
 * transfer or, for a nonblocking collective, a run of them that come from one line. */
#include "sim/replay/world.h"

static sh_sim_transfer *held_at(sh_link *link) { return SH_CONTAINER_OF(link, sh_sim_transfer, held); }

static bool is_collective(const sh_sim_transfer *transfer) { return transfer->unmatched.key.tag < SH_ONE_SIDED_TAG; }

/* The link after the request that starts here. */
static sh_link *request_end(const sh_link *list, sh_link *first) {
    sh_link *link = first->next;
    while (link != list && held_at(link)->line == held_at(first)->line) link = link->next;
    return link;
}

static int count_requests(sh_link *list) {
    int count = 0;
    for (sh_link *link = list->next; link != list; link = request_end(list, link)) count++;
    return count;
}

/* Both ends of a message may be pending at once, so each has a queue of its own. */
static sh_queue_key pending_key(const sh_actor *actor, int from, int to, int tag) {
    return (sh_queue_key){from, to, tag, from == actor->rank ? -1 : -2};
}

void sh_make_pending(sh_world *world, sh_actor *actor) {
    SH_LIST_EACH (link, &actor->current) {
        sh_sim_transfer *transfer = held_at(link);
        sh_queue_key key = transfer->unmatched.key;
        if (is_collective(transfer)) key.from = key.to = actor->rank;
        transfer->pending.key = pending_key(actor, key.from, key.to, key.tag);
        transfer->awaited = false;
        sh_list_remove(link);
        sh_list_append(&actor->pending, link);
        sh_queues_append(&world->queues, &transfer->pending);
    }
}

/* Makes a pending request current, and returns the link after it. */
static sh_link *choose(sh_world *world, sh_actor *actor, sh_link *first) {
    sh_link *end = request_end(&actor->pending, first);
    for (sh_link *link = first, *next; link != end; link = next) {
        next = link->next;
        sh_queues_remove(&world->queues, &held_at(link)->pending);
        sh_list_remove(link);
        sh_list_append(&actor->current, link);
    }
    return end;
}

/* A wait names the source of a persistent receive, which its start did not. */
static sh_link *find_named(const sh_world *world, const sh_actor *actor) {
    const sh_sim_task *task = &actor->task;
    if (task->from != actor->rank && task->to != actor->rank) return NULL;
    sh_queued *item = sh_queues_oldest(&world->queues, pending_key(actor, task->from, task->to, task->tag));
    if (!item && world->source->hides_requests && task->to == actor->rank && task->from != SH_NOBODY)
        item = sh_queues_oldest(&world->queues, pending_key(actor, SH_ANY_RANK, task->to, task->tag));
    return item ? &SH_CONTAINER_OF(item, sh_sim_transfer, pending)->held : NULL;
}

static shoal_status require_pending(const sh_world *world, const sh_actor *actor) {
    if (!sh_list_is_empty(&actor->pending) || world->source->hides_requests) return SHOAL_OK;
    return sh_at_task(world, actor, sh_fail(SHOAL_INVALID, "rank %d waits, but has no request pending", actor->rank));
}

shoal_status sh_choose_named(sh_world *world, sh_actor *actor) {
    SH_TRY(require_pending(world, actor));
    sh_link *named = find_named(world, actor);
    if (named) choose(world, actor, named);
    return SHOAL_OK;
}

shoal_status sh_choose_newest(sh_world *world, sh_actor *actor) {
    SH_TRY(require_pending(world, actor));
    if (!sh_list_is_empty(&actor->pending)) choose(world, actor, actor->pending.previous);
    return SHOAL_OK;
}

shoal_status sh_choose_all(sh_world *world, sh_actor *actor) {
    for (sh_link *link = actor->pending.next; link != &actor->pending; actor->progress++)
        link = choose(world, actor, link);
    return SHOAL_OK;
}

shoal_status sh_choose_one_sided(sh_world *world, sh_actor *actor) {
    for (sh_link *link = actor->pending.next; link != &actor->pending;)
        link = held_at(link)->unmatched.key.tag == SH_ONE_SIDED_TAG ? choose(world, actor, link) : link->next;
    return SHOAL_OK;
}

/* Like SimGrid's replay, a waitall takes every pending request. The program may have meant fewer. */
bool sh_cut_waits_short(sh_world *world) {
    bool has_cut = false;
    world->cause = (sh_cause){SH_NOBODY, world->clock.now, false};
    for (sh_actor *actor = world->actors; actor < world->actors + world->source->ranks; actor++) {
        if (actor->state != SH_ACTOR_WAITING || actor->task.type != SH_TASK_WAIT_ALL || !actor->task.requests) continue;
        if (actor->progress - count_requests(&actor->current) < actor->task.requests) continue;
        sh_make_pending(world, actor);
        actor->awaited = 0;
        sh_actor_wake(world, actor);
        has_cut = world->outcome->has_cut_waits = true;
    }
    return has_cut;
}

static bool is_complete(const sh_actor *actor, sh_link *first) {
    for (sh_link *link = first, *end = request_end(&actor->pending, first); link != end; link = link->next)
        if (!held_at(link)->complete) return false;
    return true;
}

/* Where more requests are pending than a wait for any was given, it most likely was given the receives. */
static void set_sends_aside(sh_actor *actor) {
    if (!actor->task.requests || count_requests(&actor->pending) <= actor->task.requests) return;
    SH_LIST_EACH (link, &actor->pending) held_at(link)->aside = held_at(link)->sends && !is_collective(held_at(link));
}

static bool has_only_aside(sh_actor *actor) {
    SH_LIST_EACH (link, &actor->pending)
        if (!held_at(link)->aside) return false;
    return true;
}

shoal_status sh_choose_any(sh_world *world, sh_actor *actor) {
    if (sh_list_is_empty(&actor->pending)) return SHOAL_OK;
    set_sends_aside(actor);
    bool takes_aside = has_only_aside(actor);
    for (sh_link *link = actor->pending.next; link != &actor->pending; link = request_end(&actor->pending, link)) {
        if ((held_at(link)->aside && !takes_aside) || !is_complete(actor, link)) continue;
        choose(world, actor, link);
        return SHOAL_OK;
    }
    actor->phase--;
    sh_actor_set_state(world, actor, SH_ACTOR_WAITING);
    return SHOAL_OK;
}

/* Tests cost what they do in SimGrid: each transfer is polled in turn, after a sleep that grows with every failure. */

shoal_status sh_pay_to_test(sh_world *world, sh_actor *actor) {
    if (actor->tested) sh_actor_sleep(world, actor, world->test_turn * world->model->test_seconds);
    return SHOAL_OK;
}

/* A message that an earlier test found complete is left for the trace's own wait, and the next test takes it free. */
shoal_status sh_begin_test(sh_world *world, sh_actor *actor) {
    actor->tested = find_named(world, actor);
    if (!actor->tested) return SHOAL_OK;
    if (is_collective(held_at(actor->tested))) return sh_pay_to_test(world, actor);
    if (!held_at(actor->tested)->spent) return SHOAL_OK;
    choose(world, actor, actor->tested);
    actor->tested = NULL;
    return SHOAL_OK;
}

shoal_status sh_begin_test_all(sh_world *world, sh_actor *actor) {
    (void)world;
    actor->tested = sh_list_is_empty(&actor->pending) ? NULL : actor->pending.next;
    return SHOAL_OK;
}

/* It follows sh_pay_to_test, and goes back there for the next transfer. */
shoal_status sh_test_next(sh_world *world, sh_actor *actor) {
    if (!actor->tested) return SHOAL_OK;
    sh_sim_transfer *transfer = held_at(actor->tested);
    sh_link *next = actor->tested->next;
    if (!transfer->spent) {
        transfer->spent = transfer->complete;
        world->test_turn = transfer->complete ? 1 : world->test_turn + 1;
        if (transfer->complete) sh_actor_sleep(world, actor, sh_receive_overhead(world, transfer));
    }
    bool goes_on =
        next != &actor->pending && (actor->task.type == SH_TASK_TEST_ALL || held_at(next)->line == transfer->line);
    actor->tested = goes_on ? next : NULL;
    if (goes_on) actor->phase -= 2;
    return SHOAL_OK;
}

static bool is_spent(const sh_actor *actor, sh_link *first) {
    for (sh_link *link = first, *end = request_end(&actor->pending, first); link != end; link = link->next)
        if (!held_at(link)->spent) return false;
    return true;
}

/* A message that was tested by name goes behind the others of that name, as in SimGrid. */
static void end_named_test(sh_world *world, sh_actor *actor, sh_link *named) {
    if (is_collective(held_at(named))) {
        world->test_turn = is_spent(actor, named) ? 1 : world->test_turn + 1;
        if (is_spent(actor, named)) choose(world, actor, named);
    } else {
        choose(world, actor, named);
        sh_make_pending(world, actor);
    }
}

/* Chooses the requests that the test has ended. */
shoal_status sh_end_test(sh_world *world, sh_actor *actor) {
    if (actor->task.type == SH_TASK_TEST) {
        sh_link *named = sh_list_is_empty(&actor->current) ? find_named(world, actor) : NULL;
        if (named) end_named_test(world, actor, named);
        return SHOAL_OK;
    }
    for (sh_link *link = actor->pending.next; link != &actor->pending;)
        link = is_spent(actor, link) ? choose(world, actor, link) : request_end(&actor->pending, link);
    return SHOAL_OK;
}

/* SimGrid's test for any passes over detached sends. */
static bool is_polled(const sh_sim_transfer *transfer) { return !(transfer->sends && transfer->detached); }

shoal_status sh_pay_to_test_any(sh_world *world, sh_actor *actor) {
    SH_LIST_EACH (link, &actor->pending) {
        if (!is_polled(held_at(link))) continue;
        actor->progress = 1;
        sh_actor_sleep(world, actor, world->test_any_turn * world->model->test_seconds);
        break;
    }
    return SHOAL_OK;
}

shoal_status sh_test_any(sh_world *world, sh_actor *actor) {
    for (sh_link *link = actor->pending.next; link != &actor->pending; link = request_end(&actor->pending, link)) {
        if ((!is_polled(held_at(link)) && !is_collective(held_at(link))) || !is_complete(actor, link)) continue;
        choose(world, actor, link);
        world->test_any_turn = 1;
        return SHOAL_OK;
    }
    world->test_any_turn += actor->progress;
    return SHOAL_OK;
}
