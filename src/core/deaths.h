/* The failure detector of a job that survives: which peers a rank holds to have failed. Other jobs have no `deaths`.
 *
 * A peer is first declared failed, which breaks the groups that hold it. Once what it sent has been taken in, it is
 * marked failed: transfers with it fail, and no frame passes in either direction again. Neither is ever undone.
 *
 * A lost connection does not show which end is at fault, so no rank is failed on another's word. A rank declares a peer
 * only if the peer's host has seen its process end, if the peer says that it is ending, or if their own connection is
 * lost. In that last case it tells the ranks that it is in touch with, which include all that wait for it, and each
 * relays the report to the accused. Either the relay loses the accused too, and reports that in turn, or the report
 * arrives: both ends live, and have a dispute. Each then pings every rank, and sends the other, through the relays,
 * the number that it reaches. Both compare the same two numbers, and the one that reaches fewer is expelled: it ends
 * its process, which is a death like any other. On a tie the later host gives way, or else the higher rank.
 *
 * Hence, whatever is cut, in which direction, and whether or not it heals:
 *   - Only an end of a broken connection is expelled, and only in favour of a rank that reaches at least as many. A
 *     rank that reaches a majority never gives way to one that does not.
 *   - Once the cuts stop, living ranks that are in touch come to hold the same ranks failed. Were A to have lost B
 * while C had lost neither, C would have relayed their dispute. So nobody waits for ever on a rank that has given up a
 *     collective, and an agreement can wait for the members' lists to match.
 *   - Sides with no connection left between them cannot tell that from death, and each goes on.
 *
 * Nothing here waits for a quorum, so a death is seen however many ranks have died or are computing.
 * tests/fault/agreement.pml is the model. */
#ifndef SH_CORE_DEATHS_H
#define SH_CORE_DEATHS_H

#include "core/message.h"
#include "core/rank.h"
#include "transport/transport.h"

void sh_deaths_open(sh_rank *rank);
void sh_deaths_close(sh_deaths *deaths);

/* Whether the peer has been declared failed. */
bool sh_deaths_include(const sh_rank *rank, int peer);

/* Whether a failure is being looked into that may yet end any wait of this rank's, which is then no deadlock. */
bool sh_deaths_are_pending(const sh_rank *rank);

/* For a rank that is about to leave: says so if its side of a split job holds no majority. */
void sh_deaths_report_split(const sh_rank *rank);

/* The members that have been declared failed, in that order: returns how many, and stores up to `capacity`. */
int sh_group_list_dead(sh_group *group, int *members, int capacity);

/* Whether the member has been marked failed. */
bool sh_group_has_buried(const sh_group *group, int member);

/* Makes sure that this rank will hear of the failure of any member. */
void sh_group_watch(sh_group *group);

/* The failure of a probe for that member, or for SH_ANY_SOURCE, that has found no message; else SHOAL_OK. */
shoal_status sh_group_check_source(sh_group *group, int member);

/* Fails where the request is a receive from any source, in a group with failures that have not been acknowledged. */
shoal_status sh_request_check_wildcard(const sh_request *request);

/* The rest is for the core. */

/* A transport has lost the peer. A null cause says that it has left in good order. */
void sh_deaths_declare(sh_rank *rank, int peer, const char *cause);

/* Follows a poll of the transports, and says whether either has moved anything. */
bool sh_deaths_poll(sh_rank *rank, bool moved);

/* For a transfer that is about to wait: watches its peer, or notes that it has failed and returns false. */
bool sh_deaths_admit(sh_transfer *transfer);

/* The failure of a call that needs a peer who has been declared failed. */
shoal_status sh_deaths_failure(const sh_rank *rank, int peer);

void sh_deaths_catch_up(sh_group *group);
void sh_deaths_on_news(sh_rank *rank, int peer, const sh_frame *frame, const char *cause);

#endif
