/* The names that have been declared in a group, and the check that its members declared each alike.
 *
 * A declaration's digest is part of the context in which it is used, so members that differ never exchange data; they
 * would only wait. Each therefore sends its declaration to the next member, without waiting. If any two differ, so do
 * two neighbours, and the one that sees it tells everybody.
 *
 * A name may be declared again once its holder is destroyed. Members count their declarations of each name, and those
 * of one number, or generation, belong together. That count is all that stays of a declaration. */
#ifndef SH_API_DECLARED_H
#define SH_API_DECLARED_H

#include "api/member.h"

typedef enum sh_declared_kind { SH_DECLARED_GROUP = 1, SH_DECLARED_OPERATOR } sh_declared_kind;

struct sh_declared {
    uint64_t key; /* of the two below */
    uint64_t name, generation;
    shoal_group *owner; /* in which it is declared */
    uint64_t digest;    /* with `text`, of the first declaration that this member made or heard of */
    char *text;
    char *conflict; /* once one is known */
    /* What this member declared, if it has. */
    shoal_group *group;
    shoal_operator *op;
    sh_call_queue *queue; /* the operator's */
};

/* Refuses a name that is none, or whose holder has not been destroyed. */
shoal_status sh_declared_check_free(shoal_group *group, sh_declared_kind kind, const char *name);

/* The entry for the next generation of a name that is free. */
sh_declared *sh_declared_add(shoal_group *group, sh_declared_kind kind, const char *name);

/* Counts a generation in which this member has no part. */
void sh_declared_skip(shoal_group *group, sh_declared_kind kind, const char *name);

/* The entry of the name's holder. */
shoal_status sh_declared_find(shoal_group *group, sh_declared_kind kind, const char *name, sh_declared **declared);

/* Once the entry has its group or operator: shows the declaration to two members, who may be the same or this one. */
void sh_declared_announce(sh_declared *declared, uint64_t digest, const char *text, int first_peer, int second_peer);

/* Whether the message is about a declaration that this member has skipped, or has freed. */
bool sh_declared_is_past(const shoal_group *group, const sh_control_message *message);
void sh_declared_compare(shoal_group *group, const sh_control_message *message);
void sh_declared_note_conflict(shoal_group *group, const sh_control_message *message);

/* Frees the name, though the entry stays. */
void sh_declared_retire(sh_declared *declared);

/* These free an operator with its entry. A group outlives it. */
void sh_declared_remove(sh_declared *declared);
void sh_declared_remove_all(shoal_group *group);

/* In operator.c. Its queue has gone already. */
void sh_operator_free(shoal_operator *op);

#endif
