/* The names that have been declared in a group, and the check that its members declared each alike.
 *
 * A declaration's digest is part of the context in which it is used, so members that differ never exchange data; they
 * would only wait. Each therefore sends its declaration to the next member, without waiting. If any two differ, so do
 * two neighbours, and the one that sees it tells everybody. */
#ifndef SH_API_DECLARED_H
#define SH_API_DECLARED_H

#include "api/notice.h"

typedef enum sh_declared_kind { SH_DECLARED_GROUP = 1, SH_DECLARED_OPERATOR } sh_declared_kind;

typedef struct sh_declared {
    uint64_t key;
    uint64_t digest; /* with `text`, of the first declaration that this member made or heard of */
    char *text;
    char *conflict; /* once one is known */
    /* What this member declared, if it has. */
    shoal_group *group;
    shoal_operator *op;
} sh_declared;

uint64_t sh_declared_key(sh_declared_kind kind, const char *name);

/* The entry for a name that this member is about to declare; it must not have done so before. */
shoal_status sh_declared_reserve(shoal_group *group, sh_declared_kind kind, const char *name, sh_declared **declared);

/* The entry for a name that this member has declared. */
shoal_status sh_declared_find(shoal_group *group, sh_declared_kind kind, const char *name, sh_declared **declared);

/* Once the entry has its group or operator: shows the declaration to two members, who may be the same or this one. */
void sh_declared_announce(shoal_group *group, sh_declared *declared, uint64_t digest, const char *text, int first_peer,
                          int second_peer);

void sh_declared_compare(shoal_group *group, const sh_notice *notice);
void sh_declared_condemn(shoal_group *group, const sh_notice *notice);

void sh_declared_destroy(void *object);

#endif
