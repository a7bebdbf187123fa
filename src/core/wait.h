/* The one place where a rank blocks. */
#ifndef SH_CORE_WAIT_H
#define SH_CORE_WAIT_H

#include "base/place.h"
#include "core/request.h"

#include <stdatomic.h>

typedef struct sh_rank sh_rank;

/* The user's call on whose behalf the core waits. */
typedef struct sh_caller {
    const char *name;             /* as the user wrote it */
    const void *return_address;   /* into the user's code */
    uint64_t deadline_ns;         /* by sh_now_ns; zero for none */
    const atomic_bool *cancelled; /* may be set by any thread or signal handler; null for none */
} sh_caller;

static inline sh_site sh_site_of(const sh_caller *caller) { return (sh_site){caller->name, caller->return_address}; }

/* Moves whatever can be moved without blocking, and says whether anything did. */
bool sh_progress(sh_rank *rank);

/* The same for a user's call that polls. Where ranks share cores and nothing moved, it gives up its turn. */
void sh_poll(sh_rank *rank);

/* These return SHOAL_OK once all, or any one, of the requests are done, whatever their own outcome. Null entries are
 * passed over; sh_wait_any needs one that is not. On a failure, such as SHOAL_TIMED_OUT or SHOAL_DEADLOCK, the
 * requests are still under way. The rank's lock is let go while they wait. */
shoal_status sh_wait_all(sh_rank *rank, const sh_caller *caller, sh_request *const *requests, size_t count);
shoal_status sh_wait_any(sh_rank *rank, const sh_caller *caller, sh_request *const *requests, size_t count);

/* For a blocking call: waits for its request, withdraws it if the wait fails, and finishes it. */
shoal_status sh_wait_and_finish(sh_rank *rank, const sh_caller *caller, sh_request *request);

/* Wakes the rank's other threads from their waits, after this one completed a foreign request. */
void sh_wake_threads(sh_rank *rank);

#endif
