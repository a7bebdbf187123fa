/* Tells an observer what ranks spend their time on. A span ends whenever its actor changes state, and only a replay
 * that is observed keeps track. */
#include "sim/replay/world.h"

static void tell(const sh_world *world, const sh_actor *actor, sh_activity activity, double end, sh_cause cause) {
    const sh_observer *observer = &world->replay->observer;
    double *since = &world->span_starts[actor->rank];
    if (end <= *since) return;
    sh_stretch span = {actor->rank, activity,  *since, end, actor->task.name ? actor->task.name : "start",
                       cause.rank,  cause.time};
    observer->span_ends(observer->context, &span);
    *since = end;
}

static sh_activity activity_of(const sh_actor *actor) {
    if (actor->polls) return SH_WAITING;
    if (actor->task.type == SH_TASK_COMPUTE) return SH_COMPUTING;
    return actor->task.type == SH_TASK_SLEEP ? SH_SLEEPING : SH_TRANSFERRING;
}

/* A wait lasts until its cause, and from then on the message is under way. */
void sh_span_end(const sh_world *world, const sh_actor *actor) {
    const sh_cause none = {SH_NOBODY, 0, false}, cause = world->cause;
    double now = world->clock.now;
    if (actor->state != SH_ACTOR_WAITING && actor->state != SH_ACTOR_QUEUED) {
        tell(world, actor, activity_of(actor), now, none);
        return;
    }
    if (!cause.flowed) tell(world, actor, SH_WAITING, cause.time, cause.time < now ? none : cause);
    tell(world, actor, SH_TRANSFERRING, now, cause);
}

void sh_tell_delivery(sh_world *world, sh_delivery delivery, bool routed) {
    const sh_replay *replay = world->replay;
    sh_route *route = &world->network.route;
    route->count = 0;
    if (routed) sh_platform_route(replay->platform, replay->hosts[delivery.from], replay->hosts[delivery.to], route);
    delivery.arrived = world->clock.now;
    delivery.route = route;
    replay->observer.message_arrives(replay->observer.context, &delivery);
}
