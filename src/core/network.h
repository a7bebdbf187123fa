/* The part of a rank that reaches other hosts. A job on one host has none, unless SHOAL_TRANSPORT names a network:
 * every rank then counts as a host of its own. */
#ifndef SH_CORE_NETWORK_H
#define SH_CORE_NETWORK_H

#include "core/rank.h"
#include "transport/transport.h"

/* Sets the rank's `network` if the job needs one. With several hosts it waits until every rank has called it. */
shoal_status sh_network_open(sh_rank *rank, sh_receiver receiver);

/* Delivers what has been sent, says goodbye, and frees it. It may be null. */
void sh_network_close(sh_network *network);

/* The seat at which shared memory reaches a rank of the job, or SH_ELSEWHERE. */
int sh_network_seat_of(const sh_network *network, int peer);

/* As sh_shm_send, to any rank of the job, by whichever transport reaches it. */
ptrdiff_t sh_network_pass(sh_network *network, int peer, const sh_frame *frame, const sh_view *view, size_t offset,
                          size_t bytes);

/* As sh_shm_poll, for every transport. */
bool sh_network_poll(sh_network *network);

/* How much more this rank has sent to the peer than it has received from it, by a carrier and the checker's messages
 * aside, modulo 2^64. Over any set of ranks these add up to what is in flight among them. */
uint64_t sh_network_balance(const sh_network *network, int peer);

/* Brackets a sleep on the rank's bell, which has been armed, so that the network rings it too. */
void sh_network_set_asleep(sh_network *network, bool asleep);

/* Tells a new group's team about hosts. Its `host_of` and `placement` belong to the members. */
void sh_network_place_team(const sh_network *network, sh_members *members, sh_team *team);

static inline int sh_rank_seat_of(const sh_rank *rank, int peer) {
    if (SH_UNLIKELY(rank->network)) return sh_network_seat_of(rank->network, peer);
    if (peer < 0) __builtin_unreachable(); /* so that a test for SH_ELSEWHERE costs one host nothing */
    return peer;
}

#endif
