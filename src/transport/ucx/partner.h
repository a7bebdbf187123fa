/* The state of the UCX transport. Each frame is one eager active message, out of a parcel that holds a copy of its
 * payload, since UCX keeps a buffer until it has sent it and cannot give one back early.
 *
 * UCX neither keeps active messages in order nor slows their sender, so frames are numbered, and a sender may be only
 * a window ahead of what its partner's core has taken. All is under the control thread's lock, UCX's callbacks too. */
#ifndef SH_TRANSPORT_UCX_PARTNER_H
#define SH_TRANSPORT_UCX_PARTNER_H

#include "base/list.h"
#include "base/map.h"
#include "transport/ucx/library.h"

typedef struct sh_ucx sh_ucx;

/* An active message's header, of which only the frame's own words travel. */
typedef struct sh_label {
    uint64_t seal; /* of the pair of ranks, so that no other job's message counts */
    int32_t from;
    uint32_t number;
    sh_frame frame;
} sh_label;

typedef struct sh_partner {
    sh_endpoint base;
    sh_ucx *ucx;
    uint64_t seal;
    ucp_ep_h endpoint; /* null until its card is found */
    sh_link link, sought_link;
    uint64_t sought_since_ns;
    sh_failure failure;
    bool said_goodbye, has_parted; /* it has left, or has had all that this rank sent before leaving */

    sh_link unsent; /* parcels that wait for the endpoint */
    uint32_t sent;
    uint64_t spent, refunded; /* of the window, in all */

    sh_link early; /* parcels that overtook another, by number */
    uint32_t received;
    uint64_t taken, credited; /* what its frames cost, and how much of that it has been told */
} sh_partner;

struct sh_ucx {
    sh_transport transport;
    sh_network_place place;
    sh_ucx_library library;
    sh_map by_rank;
    sh_link partners;
    sh_link sought;  /* partners whose cards have yet to be found */
    sh_link arrived; /* parcels for the core, in order */
    sh_alarm search_alarm, absence_alarm;
    sh_watch activity;
    bool was_polled; /* since the control thread last looked */
    bool leaving;
    unsigned sleepers;
};

/* partner.c; with the lock held */

sh_partner *sh_partner_of(sh_ucx *ucx, int peer);

/* Makes a partner with its endpoint, or else nothing, and says which. */
bool sh_partner_try(sh_ucx *ucx, int peer, const sh_card *card);

/* On the control thread: makes the endpoints of those whose cards can be found. */
void sh_partners_seek(sh_ucx *ucx);

/* As a transport's send. */
ptrdiff_t sh_partner_send(sh_partner *partner, const sh_frame *frame, const sh_view *view, size_t offset, size_t bytes);
ucs_status_t sh_ucx_on_message(void *owner, const void *header, size_t header_bytes, void *data, size_t bytes,
                               const ucp_am_recv_param_t *details);

/* Hands the oldest arrival to the core, without the lock, and says whether there was one. */
bool sh_ucx_deliver(sh_ucx *ucx);

/* Says goodbye, once, and whether the partner needs no more of this rank. */
bool sh_partner_part(sh_partner *partner);
void sh_partners_destroy(sh_ucx *ucx);

#endif
