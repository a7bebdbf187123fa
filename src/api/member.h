/* What the native API keeps for one rank and for each of its groups. All of it is under the rank's lock. */
#ifndef SH_API_MEMBER_H
#define SH_API_MEMBER_H

#include "api/parting.h"
#include "data/reducer.h"
#include "fault/agreement.h"

#include <shoal.h>

typedef struct sh_declared sh_declared;
typedef struct sh_lane sh_lane;
typedef struct sh_mailbox sh_mailbox;

enum { SH_TYPES = SHOAL_DOUBLE_COMPLEX + 1, SH_REDUCTIONS = SHOAL_EXACT_SUM + 1, SH_KEPT_HANDLES = 256 };

/* What a call needs to know of a type, looked up once. */
typedef struct sh_type_facts {
    size_t bytes;
    sh_signature signature;
    const sh_reducer *reducers[SH_REDUCTIONS]; /* null where there is no kernel */
} sh_type_facts;

struct sh_member {
    sh_rank *rank;
    shoal_group *world;
    sh_group *farewell; /* for the barrier of leaving, which no failure of a group reaches */
    sh_link groups, sets;
    sh_link parted;        /* partings whose owners can be freed */
    sh_map names, bearers; /* of the ranks that have been asked for or given one: by rank in the job, and by name */
    sh_failure failure;    /* of another thread's function, which ends every group */
    sh_failure conflict;   /* between declarations; the first that was heard of */
    bool conflict_reported;
    bool closing;
    sh_type_facts types[SH_TYPES];
    void *kept[SH_KEPT_HANDLES]; /* see sh_member_discard */
    size_t kept_count;
};

struct shoal_group {
    sh_member *member;
    sh_rank *rank;
    int position, size;
    bool destroyed;
    sh_lane *direct;          /* of the calls that are made on the group itself */
    sh_mailbox *last_mailbox; /* that was used; or null */
    size_t unsettled_lanes;   /* whose members are still agreeing on where to resume */
    sh_group *core;           /* carries nothing itself: lanes and mailboxes are its channels */
    sh_group_listener core_listener, control_listener;
    sh_group *control; /* for notices and agreements; it is never revoked */
    char *name;        /* null for the default group */
    sh_failure failure;
    sh_declared *declaration; /* in its parent, while it has one */
    sh_map names, declared, lanes, mailboxes;
    sh_link lane_list, link;
    sh_agreement_state *agreement_state;
    sh_agreement agreement; /* the latest */
    bool is_agreeing;       /* no call has seen its end yet */
    sh_parting parting;
};

/* Members that pass the same `generation` belong together. It never blocks. */
sh_member *sh_member_open(sh_rank *rank, uint64_t generation);

/* Waits for every member to come this far, answering their notices meanwhile. */
shoal_status sh_member_part(sh_member *member, const sh_caller *caller);
void sh_member_close(sh_member *member);

/* Fails every group of the member, those declared later too. */
void sh_member_fail(sh_member *member, shoal_status status, const char *cause);

/* Frees what is left of a group, operator or set, but only after SH_KEPT_HANDLES others. Until then a call that is
 * given it can see that it is destroyed. */
void sh_member_discard(sh_member *member, void *handle);

const char *sh_member_name(const shoal_group *group, int rank);

/* Takes over `core`. */
shoal_group *sh_api_group_create(sh_member *member, sh_group *core, const char *name);
void sh_api_group_free(shoal_group *group);
void sh_api_group_fail(shoal_group *group, shoal_status status, const char *cause);

static inline bool sh_api_group_is_usable(const shoal_group *group) { return group && !group->destroyed; }

/* Takes in the notices that have arrived. With ranks that one thread drives, that is all which were ever sent. */
void sh_member_catch_up(sh_member *member);

#endif
