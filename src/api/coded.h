/* Collectives on coded values. They run the core's own plans, in which one "byte" is here one piece of a value. */
#ifndef SH_API_CODED_H
#define SH_API_CODED_H

#include "api/call.h"
#include "api/value.h"

/* As sh_operation_start, for a channel with no other call under way. The output is written only on success. */
void sh_coded_start(sh_call *call, sh_group *channel);

/* As sh_request_withdraw, with SHOAL_CANCELLED. */
void sh_coded_withdraw(sh_call *call);

/* The transfer that a call under way waits for, or null. */
const sh_request *sh_coded_awaited(const sh_call *call);

void sh_coded_free_spares(sh_member *member);

#endif
