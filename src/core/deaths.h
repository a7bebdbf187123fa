/* What a rank of a job that survives knows of its dead, and what follows from it. Other jobs have no `deaths`.
 *
 * A peer is first declared dead, which breaks the groups that hold it. Once what it sent has been taken in, it is
 * buried: transfers with it fail, and no frame passes in either direction again. Neither is ever undone.
 *
 * On a host the roster carries the news. Between hosts a rank gets in touch with each peer that it waits for. The
 * connection's end then shows that peer's death, and the two tell each other of all others. */
#ifndef SH_CORE_DEATHS_H
#define SH_CORE_DEATHS_H

#include "core/message.h"
#include "core/rank.h"
#include "transport/transport.h"

void sh_deaths_open(sh_rank *rank);
void sh_deaths_close(sh_deaths *deaths);

/* Declares a rank of the job dead, unless it has been. A null cause says that it has left in good order. */
void sh_deaths_declare(sh_rank *rank, int peer, const char *cause);

bool sh_deaths_include(const sh_rank *rank, int peer);

/* The members that have been declared dead, in that order: returns how many, and stores up to `capacity`. */
int sh_group_list_dead(sh_group *group, int *members, int capacity);

bool sh_group_has_buried(const sh_group *group, int member);

/* Makes sure that this rank will hear of the death of any member. */
void sh_group_watch(sh_group *group);

/* The failure of a probe for that member, or for SH_ANY_SOURCE, that has found no message; else SHOAL_OK. */
shoal_status sh_group_check_source(sh_group *group, int member);

/* Fails where the request is a receive from any source, in a group with deaths that have not been acknowledged. */
shoal_status sh_request_check_wildcard(const sh_request *request);

/* The rest is for the core. */

/* Follows a poll of the transports, and says whether either has moved anything. */
bool sh_deaths_poll(sh_rank *rank, bool moved);

/* For a transfer that is about to wait: watches its peer, or notes that it has failed and returns false. */
bool sh_deaths_admit(sh_transfer *transfer);

/* The failure of a call that needs a peer who has been declared dead. */
shoal_status sh_deaths_failure(const sh_rank *rank, int peer);

void sh_deaths_catch_up(sh_group *group);
void sh_deaths_on_news(sh_rank *rank, int peer, const sh_frame *frame, const char *cause);

/* A buried peer has sent something, so it lives, and must learn that it is out. */
void sh_deaths_on_ghost(sh_rank *rank, int peer);

#endif
