/* Making a collective call, blocking or not: what direct calls and operators share. */
#ifndef SH_API_DIRECT_H
#define SH_API_DIRECT_H

#include "api/lane.h"

shoal_status sh_call_defer(sh_lane *lane, sh_ask ask, const sh_caller *caller, const shoal_options *options);

/* The options have been taken. */
SH_INLINE shoal_status sh_call_make(sh_lane *lane, const sh_ask *ask, const sh_caller *caller,
                                    const shoal_options *options) {
    if (options && options->set) return sh_call_defer(lane, *ask, caller, options);
    sh_call call;
    SH_TRY(sh_call_describe(&call, lane->group, ask, options));
    return sh_lane_run(lane, &call, ask->kind, caller);
}

#endif
