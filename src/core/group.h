/* A group is some of the job's ranks with a context of their own, in which their messages and collectives meet.
 *
 * A context is a 64-bit hash of how the group came to be, so members arrive at the same one without a word, and none
 * is ever used again. Groups are counted by reference. */
#ifndef SH_CORE_GROUP_H
#define SH_CORE_GROUP_H

#include "base/list.h"
#include "core/members.h"
#include "core/mistakes/history.h"
#include "core/wait.h"
#include "plan/collective.h"

typedef struct sh_board sh_board;
typedef struct sh_runner sh_runner;

/* Visits the requests of the core that a foreign request waits for, or null for one that is not known, and says whether
 * any one of them is enough. Such a request is waited for alone. */
typedef void sh_visit_request(void *context, const sh_request *request);
typedef bool sh_explain(const sh_group *group, const sh_request *request, sh_visit_request *visit, void *context);

struct sh_group {
    sh_rank *rank;
    sh_members *members;
    sh_team team; /* its maker may set `first_side` and `reproducible` before the first collective */
    uint64_t context;
    size_t references;
    char *name;        /* for messages; may be null */
    sh_group *owner;   /* of a channel; otherwise null */
    uint64_t children; /* how many contexts sh_group_next_context has given */
    sh_link link;      /* among the rank's groups */
    sh_link channels, channel_link;
    sh_group *next_in_chain; /* of the rank's directory */

    /* Once a collective has failed the members are out of step, so all later ones fail, with this status and cause. */
    shoal_status broken;
    char *broken_cause;
    bool notified; /* the other members have been told */
    union {
        struct {
            bool revoked;     /* broken, and its messages fail too */
            bool is_recorded; /* as its rank is */
        };
        uint16_t detours; /* either: one test keeps both off the fast paths of messages */
    };
    uint32_t recorded_as; /* its number in the recording, from one; zero until it is first used */

    void (*hear)(void *listener, const void *word, size_t bytes); /* see sh_group_listen */
    void (*on_broken)(void *listener); /* or null; called as a completion's callback is, on each revocation or burial */
    void *listener;

    /* See deaths.h. */
    int dead;             /* how many members have been declared so */
    int acknowledged;     /* by its maker: how many of the first of them no longer fail a receive from any source */
    bool keeps_wildcards; /* by its maker: a death fails only the waits for such a receive, which stays posted */
    bool watched, must_mourn;

    /* What its maker may tell the search for deadlocks. */
    const char *noun;    /* such as "mailbox", for one whose name is the user's and whose tags are not */
    bool is_farewell;    /* its one collective is the barrier of leaving */
    bool relays;         /* the completions of its transfers may start others in it */
    bool leads_on;       /* those of its collectives may start some in another group */
    sh_explain *explain; /* without it, a wait for a foreign request of the group is never a deadlock */

    /* Its collectives, which run one at a time in the order in which they were started. */
    sh_link operations;
    sh_link busy_link; /* among the rank's groups that have any */
    sh_runner *runner;
    sh_board *board;
    uint16_t short_cut_below[SH_KINDS]; /* in bytes */
    uint32_t sequence;
    uint32_t settles_after; /* this many more collectives; its maker may lower it, alike at every member */
    bool settled;           /* whether it has boards is decided, or being decided */
    sh_history history;
};

/* This rank is one of the members, which are retained. Every member passes the same context. It never blocks. */
sh_group *sh_group_create(sh_rank *rank, sh_members *members, uint64_t context);

/* The context for the next group that all of `parent` make together. Groups without a common member may share one. */
uint64_t sh_group_next_context(sh_group *parent);

/* A channel is a second group of the same members, whose collectives are independent of its owner's. Members that
 * pass the same key get the same channel. It never blocks. */
sh_group *sh_group_channel(sh_group *owner, uint64_t key);

void sh_group_set_name(sh_group *group, const char *name);

/* Its own name, or its owner's, or else words that stand for one. */
const char *sh_group_name(const sh_group *group);

/* Fails the pending and later operations of the group and its channels with SHOAL_REVOKED, here and, as soon as they
 * make any call, at every member, even one that has not made the group yet. It never blocks. */
void sh_group_revoke(sh_group *group);

/* The same for its collectives alone, with a failure that sh_fail has just worded. */
void sh_group_break(sh_group *group, shoal_status status);

/* Sends another member a word of up to SH_WHOLE_BYTES, in order with its other words. It never blocks. */
void sh_group_tell(const sh_group *group, int member, const void *word, size_t bytes);

/* From now on `hear` gets each word as a completion's callback would, and first those that came early. */
void sh_group_listen(sh_group *group, void (*hear)(void *listener, const void *word, size_t bytes), void *listener);

static inline sh_group *sh_group_retain(sh_group *group) {
    group->references++;
    return group;
}

void sh_group_destroy(sh_group *group);

static inline void sh_group_release(sh_group *group) {
    if (group && --group->references == 0) sh_group_destroy(group);
}

#endif
