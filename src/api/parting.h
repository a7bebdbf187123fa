/* The end of a group or operator. Destroying one is local, but the other members may still need this one: to settle a
 * call that one of them gives up, or to hear the outcome of an agreement. So it is only marked, and is freed once the
 * living members have agreed, in the background, that each has destroyed it. */
#ifndef SH_API_PARTING_H
#define SH_API_PARTING_H

#include "fault/agreement.h"

typedef struct sh_member sh_member;

/* Zeroed until it begins. */
typedef struct sh_parting {
    sh_agreement agreement;
    sh_agreement_state *agreement_state;
    sh_member *member;
    void (*free_owner)(struct sh_parting *parting);
    sh_link link; /* among the member's `parted`, once all have agreed */
} sh_parting;

/* `among` gives the members, and a context that serves no other agreement. It never blocks. */
void sh_parting_begin(sh_parting *parting, sh_member *member, sh_group *among, void (*free_owner)(sh_parting *));

/* Before its owner is freed, at whatever stage it is. */
void sh_parting_forget(sh_parting *parting);

/* Frees what all have parted from. Only for the start of a public call, where nothing points into it. */
void sh_partings_reap(sh_member *member);

#endif
