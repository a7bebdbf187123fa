/* Sets of requests, as the calls that add to them see them. */
#ifndef SH_API_SET_H
#define SH_API_SET_H

#include "api/call.h"
#include "p2p/p2p.h"

/* A request in a set. */
typedef struct sh_pending {
    union {
        sh_request request; /* with which the other two start */
        sh_call call;
        sh_transfer transfer;
    };
    shoal_set *set;
    size_t label;
    shoal_group *group;
    const char *name, *subject; /* of the call, and of its operator or mailbox */
    shoal_envelope *envelope;   /* of a receive; may be null */
    sh_link link;
} sh_pending;

/* Gives room for a request in options->set, which the set reclaims unless sh_set_add follows. */
shoal_status sh_set_prepare(const shoal_options *options, shoal_group *group, const char *name, const char *subject,
                            sh_pending **pending);

/* Once the request has been started. */
void sh_set_add(sh_pending *pending);

/* Refuses if a set holds a request on the group or, unless `lane` is null, in that lane of it. */
shoal_status sh_sets_check_none_of(const shoal_group *group, const sh_lane *lane);

void sh_sets_destroy(sh_member *member);

/* Names the requests that no wait has reported. */
void sh_sets_list_leaks(const sh_member *member);

#endif
