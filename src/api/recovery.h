/* What the rest of the native API does for revoking, agreeing and shrinking. */
#ifndef SH_API_RECOVERY_H
#define SH_API_RECOVERY_H

#include "api/member.h"

/* For a group's `core_listener`. */
void sh_api_group_on_broken(sh_group_listener *listener);

/* Before the group is freed. A agreement_state that it still has stays with the rank, for members that still need a
 * decision.
 */
void sh_api_group_end_agreements(shoal_group *group);

#endif
