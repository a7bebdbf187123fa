/* Matching and completion of messages. A send takes the oldest receive that fits it and a receive the oldest send.
 * The flow starts at the match or, for an eager message, at once. A detached send is complete as soon as it is posted.
 *
 * A transfer is freed once its actor has released it and the message no longer needs it. */
#include "sim/replay/world.h"

#include "sim/readers/lines.h"

static sh_queue_key key_of(int from, int to, int tag, int channel, bool sends) {
    return (sh_queue_key){from, to, tag, 2 * channel + sends};
}

static bool is_wildcard(sh_queue_key key) { return key.from == SH_ANY_RANK || key.tag == SH_ANY_TAG; }

static bool fits(sh_queue_key receive, sh_queue_key send) {
    return (receive.from == SH_ANY_RANK || receive.from == send.from) &&
           (receive.tag == SH_ANY_TAG || receive.tag == send.tag);
}

static sh_actor *owner_of(const sh_world *world, const sh_sim_transfer *transfer) {
    return &world->actors[transfer->sends ? transfer->unmatched.key.from : transfer->unmatched.key.to];
}

/* SimGrid compares the size as a signed 32-bit number, so 2 to 4 GiB count as small. */
static bool is_below(size_t bytes, double threshold) { return threshold > 0 && (int32_t)(uint32_t)bytes < threshold; }

static bool is_detached(const sh_world *world, const sh_actor *actor, size_t bytes, int channel) {
    if (actor->task.mode != SH_STANDARD_SEND) return actor->task.mode == SH_BUFFERED_SEND;
    if (world->source->legacy) return channel == 0 && (double)bytes < world->model->detached_below_bytes;
    return is_below(bytes, world->model->detached_below_bytes);
}

static bool is_eager(const sh_world *world, const sh_sim_transfer *send) {
    return send->detached && is_below(send->bytes, world->model->eager_below_bytes);
}

double sh_send_overhead(const sh_world *world, const sh_actor *actor, size_t bytes, int channel, bool blocking) {
    if (!blocking) return sh_overhead_at(&world->model->start_overhead, bytes);
    bool pays = actor->task.mode == SH_SYNCHRONOUS_SEND || is_detached(world, actor, bytes, channel);
    return pays ? sh_overhead_at(&world->model->send_overhead, bytes) : 0;
}

double sh_receive_overhead(const sh_world *world, const sh_sim_transfer *transfer) {
    return transfer->detached && !transfer->sends ? sh_overhead_at(&world->model->receive_overhead, transfer->bytes)
                                                  : 0;
}

static void free_if_done(sh_world *world, sh_sim_transfer *transfer) {
    if (transfer->released && transfer->matched && transfer->arrived)
        sh_pool_give(&world->pool, transfer, sizeof *transfer);
}

void sh_transfer_release(sh_world *world, sh_sim_transfer *transfer) {
    sh_list_remove(&transfer->held);
    transfer->released = true;
    free_if_done(world, transfer);
}

/* Detached messages are taken in one after another, each at its overhead. */
static void collect(sh_world *world, sh_actor *actor, sh_sim_transfer *transfer) {
    double seconds = transfer->spent ? 0 : sh_receive_overhead(world, transfer);
    if (actor->busy_until < world->clock.now) actor->busy_until = world->clock.now;
    if (seconds > 0) actor->busy_until += seconds < SH_INSTANT_SECONDS ? SH_INSTANT_SECONDS : seconds;
    sh_transfer_release(world, transfer);
}

void sh_await_current(sh_world *world, sh_actor *actor) {
    SH_LIST_EACH (link, &actor->current) {
        sh_sim_transfer *transfer = SH_CONTAINER_OF(link, sh_sim_transfer, held);
        transfer->awaited = !transfer->complete;
        actor->awaited += transfer->awaited;
        if (transfer->complete) collect(world, actor, transfer);
    }
    if (actor->awaited)
        sh_actor_set_state(world, actor, SH_ACTOR_WAITING);
    else
        sh_actor_sleep(world, actor, actor->busy_until - world->clock.now);
}

static void complete(sh_world *world, sh_sim_transfer *transfer) {
    transfer->complete = true;
    sh_actor *actor = owner_of(world, transfer);
    if (!transfer->awaited) {
        if (world->source->hides_requests && actor->task.type == SH_TASK_WAIT_ANY && !actor->awaited)
            sh_actor_rouse(world, actor->rank);
        free_if_done(world, transfer);
        return;
    }
    collect(world, actor, transfer);
    if (--actor->awaited) return;
    if (actor->busy_until > world->clock.now)
        sh_actor_sleep(world, actor, actor->busy_until - world->clock.now);
    else
        sh_actor_wake(world, actor);
}

static void deliver(sh_world *world, sh_sim_transfer *send) {
    sh_sim_transfer *receive = send->partner;
    receive->arrived = true;
    if (send->detached)
        free_if_done(world, send);
    else
        complete(world, send);
    complete(world, receive);
}

void sh_message_arrives(sh_world *world, sh_sim_transfer *send) {
    sh_queue_key key = send->unmatched.key;
    world->cause = (sh_cause){send->started_by_receiver ? key.to : key.from, send->started, false};
    if (world->replay->observer.message_arrives)
        sh_tell_delivery(world,
                         (sh_delivery){key.from, key.to, send->bytes, sh_channel_of(send) % SH_ONE_SIDED_CHANNEL != 0,
                                       send->sent, .started = send->started},
                         true);
    world->flying--;
    send->arrived = true;
    if (send->matched) deliver(world, send);
}

static shoal_status launch(sh_world *world, sh_sim_transfer *send) {
    sh_queue_key key = send->unmatched.key;
    sh_flow *flow;
    const int *hosts = world->replay->hosts;
    shoal_status status = sh_sim_network_send(&world->network, hosts[key.from], hosts[key.to], send->bytes, &flow);
    if (status != SHOAL_OK) return sh_at_place(status, world->source->file_of(world->source, key.from), send->line);
    send->started = world->clock.now;
    send->started_by_receiver = world->cause.rank != key.from;
    flow->owner = send;
    flow->of_message = true;
    world->flying++;
    return SHOAL_OK;
}

static shoal_status fail_truncated(const sh_world *world, const sh_sim_transfer *send, const sh_sim_transfer *receive) {
    const sh_task_source *source = world->source;
    sh_queue_key key = send->unmatched.key;
    return sh_fail(SHOAL_TRUNCATED, "%s:%u: rank %d has room for %zu bytes, but rank %d sends it %zu at %s:%u",
                   source->file_of(source, key.to), receive->line, key.to, receive->bytes, key.from, send->bytes,
                   source->file_of(source, key.from), send->line);
}

static shoal_status join(sh_world *world, sh_sim_transfer *send, sh_sim_transfer *receive, bool launched) {
    if (send->bytes > receive->bytes) return fail_truncated(world, send, receive);
    send->partner = receive;
    send->matched = receive->matched = true;
    receive->bytes = send->bytes;
    receive->detached = send->detached;
    world->outcome->unreceived_messages--;
    if (send->arrived) {
        deliver(world, send);
        return SHOAL_OK;
    }
    return launched ? SHOAL_OK : launch(world, send);
}

static bool is_listed(const sh_world *world, const sh_sim_transfer *transfer) {
    return world->source->has_wildcards && transfer->sends && sh_channel_of(transfer) == 0;
}

static void enqueue(sh_world *world, sh_sim_transfer *transfer) {
    if (is_listed(world, transfer))
        sh_list_append(&world->actors[transfer->unmatched.key.to].arrivals, &transfer->listed);
    sh_queues_append(&world->queues, &transfer->unmatched);
}

static void dequeue(sh_world *world, sh_sim_transfer *transfer) {
    if (is_listed(world, transfer)) sh_list_remove(&transfer->listed);
    sh_queues_remove(&world->queues, &transfer->unmatched);
}

static sh_sim_transfer *oldest(const sh_world *world, sh_queue_key key) {
    sh_queued *item = sh_queues_oldest(&world->queues, key);
    return item ? SH_CONTAINER_OF(item, sh_sim_transfer, unmatched) : NULL;
}

static sh_sim_transfer *find_receive(const sh_world *world, int from, int to, int tag, int channel) {
    sh_sim_transfer *best = oldest(world, key_of(from, to, tag, channel, false));
    if (channel || !world->source->has_wildcards) return best;
    for (int wild = 1; wild < 4; wild++) {
        sh_sim_transfer *other =
            oldest(world, key_of(wild & 1 ? SH_ANY_RANK : from, to, wild & 2 ? SH_ANY_TAG : tag, 0, false));
        if (other && (!best || other->order < best->order)) best = other;
    }
    return best;
}

sh_sim_transfer *sh_find_arrival(const sh_world *world, const sh_actor *actor, int from, int tag, int channel) {
    sh_queue_key key = key_of(from, actor->rank, tag, channel, true);
    if (!is_wildcard(key)) return oldest(world, key);
    for (sh_link *link = actor->arrivals.next; link != &actor->arrivals; link = link->next)
        if (fits(key, SH_CONTAINER_OF(link, sh_sim_transfer, listed)->unmatched.key))
            return SH_CONTAINER_OF(link, sh_sim_transfer, listed);
    return NULL;
}

/* One whose peer is nobody is complete from the start. */
static sh_sim_transfer *make_transfer(sh_world *world, sh_actor *actor, sh_queue_key key, size_t bytes) {
    sh_sim_transfer *transfer = sh_pool_take(&world->pool, sizeof *transfer);
    bool empty = key.from == SH_NOBODY || key.to == SH_NOBODY;
    transfer->unmatched.key = key;
    transfer->bytes = bytes;
    transfer->line = actor->task.line;
    transfer->sends = key.queue % 2;
    transfer->matched = transfer->arrived = transfer->complete = empty;
    transfer->detached = transfer->awaited = transfer->released = transfer->spent = transfer->aside = false;
    sh_list_append(&actor->current, &transfer->held);
    return transfer;
}

shoal_status sh_post_send(sh_world *world, sh_actor *actor, int to, int tag, int channel, size_t bytes) {
    sh_sim_transfer *send = make_transfer(world, actor, key_of(actor->rank, to, tag, channel, true), bytes);
    if (send->complete) return SHOAL_OK;
    send->sent = world->clock.now;
    send->complete = send->detached = is_detached(world, actor, bytes, channel);
    world->outcome->ranks[actor->rank].messages++;
    world->outcome->ranks[actor->rank].bytes += bytes;
    world->outcome->unreceived_messages++;
    sh_sim_transfer *receive = find_receive(world, actor->rank, to, tag, channel);
    if (receive) {
        dequeue(world, receive);
        return join(world, send, receive, false);
    }
    enqueue(world, send);
    return is_eager(world, send) ? launch(world, send) : SHOAL_OK;
}

shoal_status sh_post_receive(sh_world *world, sh_actor *actor, int from, int tag, int channel, size_t bytes) {
    sh_sim_transfer *receive = make_transfer(world, actor, key_of(from, actor->rank, tag, channel, false), bytes);
    if (receive->complete) return SHOAL_OK;
    sh_sim_transfer *send = sh_find_arrival(world, actor, from, tag, channel);
    if (send) {
        dequeue(world, send);
        return join(world, send, receive, is_eager(world, send));
    }
    receive->order = world->receives++;
    enqueue(world, receive);
    return SHOAL_OK;
}
