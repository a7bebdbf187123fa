/* Ranks that behave as Shoal's core does, for replaying recordings. Shared by the mimic_*.c files.
 *
 * Whatever a rank does has its effect at once, and leaves it owing processor time, which it pays before it does
 * anything more. Data moves only inside calls: a packet that arrives waits in the inbox until its receiver looks. */
#ifndef SH_SIM_REPLAY_MIMIC_H
#define SH_SIM_REPLAY_MIMIC_H

#include "sim/replay/world.h"
#include "trace/waits.h"

/* What a rank may wait for: a request, or the transfers of a plan. */
typedef struct sh_goal {
    uint32_t open;        /* how many things must still happen */
    bool dropped;         /* nobody waits for it, so it is freed once it is reached */
    sh_need need;         /* for the report on a deadlock */
    struct sh_seat *seat; /* of a collective */
} sh_goal;

typedef struct sh_mimic {
    sh_actor *actor;
    double owed;          /* seconds of the processor */
    double blocked_since; /* negative unless it has been waiting */
    double polled;        /* since anything last moved */
    double cooled;        /* seconds of other work on its core since its last traffic */
    double left_core;
    sh_errand looks_up; /* ends a spell of polling */
    double away_until;  /* at least; it computes or sleeps until then */
    uint32_t open;      /* its sends and collectives that are under way */
    sh_goal **requests; /* by number */
    size_t request_capacity;

    sh_link inbox;     /* packets */
    sh_link backlog;   /* channels that have both something to send and room for it */
    sh_link lent;      /* offers that were cleared, and which a receiver on its host could pull */
    size_t push_bytes; /* how much more it sends at once, having just queued a send */
    int pushed_to;
    int streamed_to, streamed; /* how many short messages it has sent there in a row */
    double streamed_until;

    sh_link seats;            /* those with a collective that may be able to move */
    struct sh_seat *starting; /* in the call that has started a collective there */

    struct sh_core *core; /* null where it has one to itself */
    sh_link queued;       /* for that */
} sh_mimic;

typedef struct sh_mimicry {
    sh_mimic *mimics;
    struct sh_gathering **gatherings; /* by the index of their group */
    size_t gathering_count, gathering_capacity;
    struct sh_core *cores;
    const sh_way *widest; /* that the job uses, which sets how ranks wait */
    shoal_status status;  /* of what happens outside a rank's turn */
} sh_mimicry;

static inline sh_mimic *sh_mimic_at(const sh_world *world, int rank) { return &world->mimicry->mimics[rank]; }

/* mimic.c */

sh_goal *sh_goal_make(sh_world *world, sh_need need);

/* The rank is about to use the way, and owes what its cold caches cost. */
void sh_mimic_warm_up(sh_mimic *mimic, const sh_way *way);

/* One of the things has happened that the rank's goal needs. */
void sh_goal_advance(sh_world *world, sh_goal *goal, int rank);

/* mimic_messages.c. The key is from sh_message_key. Each counts in the goal until it is complete. */

typedef struct sh_posting {
    sh_key key;
    size_t bytes;
    bool synchronous, scattered;
} sh_posting;

static inline sh_key sh_message_key(const sh_recorded_group *group, int from, int to, int tag, bool of_collective) {
    return (sh_key){sh_recorded_member(group, from), sh_recorded_member(group, to), tag,
                    (int)(4 * group->index) + 2 * of_collective};
}

void sh_mimic_send(sh_world *world, const sh_posting *posting, sh_goal *goal);
void sh_mimic_receive(sh_world *world, const sh_posting *posting, sh_goal *goal);
bool sh_mimic_has_heard(const sh_world *world, sh_key key);

/* Each does one thing, or returns false: sends a packet of the send just started; of any send; takes one in. */
bool sh_mimic_push(sh_world *world, sh_mimic *mimic);
bool sh_mimic_flush(sh_world *world, sh_mimic *mimic);
bool sh_mimic_take(sh_world *world, sh_mimic *mimic);

/* The rank has gone back to computing, so receivers may pull what it has offered. */
void sh_mimic_go_away(sh_world *world, sh_mimic *mimic, double seconds);

/* The way by which whatever has roused the rank came. */
const sh_way *sh_mimic_way_in(const sh_world *world, const sh_mimic *mimic);

/* mimic_collectives.c */

void sh_mimic_collect(sh_world *world, sh_mimic *mimic, const sh_event *event, sh_goal *goal);

/* Takes a step of the seat's first collective, or returns false. */
bool sh_seat_advance(sh_world *world, struct sh_seat *seat);
bool sh_mimic_advance(sh_world *world, sh_mimic *mimic);

/* What holds up the seat's first collective. */
sh_need sh_seat_need(const struct sh_seat *seat);
void sh_gatherings_destroy(sh_mimicry *mimicry);

/* mimic_cores.c */

void sh_cores_init(sh_world *world);

/* Whether the rank has a core. If not it is queued, and is woken once it has one. */
bool sh_core_take(sh_world *world, sh_mimic *mimic);
void sh_core_leave(sh_world *world, sh_mimic *mimic);

/* How long a rank that waits keeps its core from those that share it. */
double sh_core_hold(const sh_world *world, const sh_mimic *mimic);

/* How much of what it owes the rank may pay before another's turn. */
double sh_core_allowance(const sh_world *world, const sh_mimic *mimic);

#endif
