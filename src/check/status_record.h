/* A rank's status record: what it has long been waiting for, in its host's shared memory, where its neighbours and
 * `shoal inspect` read it. The rank is its only writer. Zeroed, it says that the rank is not waiting. */
#ifndef SH_CHECK_STATUS_RECORD_H
#define SH_CHECK_STATUS_RECORD_H

#include "base/place.h"
#include "boot/host_table.h"

/* A waiting rank brings its record up to date at least this often. */
#define SH_WATCHDOG_PERIOD_NS (200 * SH_MILLISECOND_NS)

typedef struct sh_status_record {
    /* Hints for other ranks, so relaxed. */
    _Atomic uint64_t updated_ns; /* zero unless the rank waits */
    atomic_bool may_detect;      /* it is fit to run the deadlock detector */

    /* A sequence lock: odd while the rest is being written. */
    _Atomic uint32_t sequence;
    uint64_t since_ns;
    sh_place place;
    char needs[640]; /* in words */
} sh_status_record;

_Static_assert(sizeof(sh_status_record) <= SH_STATUS_RECORD_BYTES, "the host table has room for it");

/* Whether the rank waits, and has not been stopped. */
static inline bool sh_status_record_is_current(const sh_status_record *record, uint64_t now_ns) {
    uint64_t updated_ns = atomic_load_explicit(&record->updated_ns, memory_order_relaxed);
    return updated_ns && updated_ns + 4 * SH_WATCHDOG_PERIOD_NS > now_ns;
}

#endif
