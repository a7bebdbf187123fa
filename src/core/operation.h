/* Collectives under way. Members start a group's collectives in the same order, and each runs them one at a time. */
#ifndef SH_CORE_OPERATION_H
#define SH_CORE_OPERATION_H

#include "core/group.h"
#include "data/fold.h"
#include "data/view.h"

/* A user's INPUT or OUTPUT. plan/collective.h says which of the two forms each kind has. */
typedef struct sh_operand {
    sh_view view;                   /* a block, or all the blocks end to end */
    const sh_view *blocks;          /* own blocks */
    sh_signature signature;         /* of SH_ELEMENT_PACKED, or zeroed, it matches any */
    const sh_signature *signatures; /* where own blocks differ in it; otherwise null */
} sh_operand;

/* What the caller says of a collective. It has checked the arguments, and keeps all that this points to until the
 * operation is done. Of `shape` the core fills in the team, the sizes of own blocks and what it learns from `fold`. */
typedef struct sh_arguments {
    sh_collective shape;
    sh_operand input, output;
    const sh_fold *fold;
} sh_arguments;

typedef struct sh_operation {
    sh_request request;
    sh_arguments arguments;

    /* The rest is the core's. */
    sh_link link;
    int progress;
    sh_site site;
} sh_operation;

/* The caller has filled in operation->arguments. One that is done may be started again. */
void sh_operation_start(sh_operation *operation, sh_group *group);

/* The same on behalf of a user's call, which reports then name. */
void sh_operation_start_from(sh_operation *operation, sh_group *group, sh_site site);

/* The blocking form. */
shoal_status sh_operation_run(sh_operation *operation, sh_group *group, const sh_caller *caller);

/* Starts a collective in which the members decide whether the group gets boards, which make later ones faster. It
 * makes those later ones wait until every member has come this far. A group does it by itself, after its
 * `settles_after` collectives. It does not block. */
void sh_group_settle(sh_group *group);

#endif
