/* Whether a reader shares a cache with this rank, which decides how a long payload is best written for it.
 *
 * The machine's description cannot say: a hypervisor hides it and moves its cores about, and ranks need not be bound.
 * So it is measured. Each rank changes its beacon as it moves long payloads, and now and then a writer times one load
 * of a beacon that has changed. */
#ifndef SH_TRANSPORT_SHM_DISTANCE_H
#define SH_TRANSPORT_SHM_DISTANCE_H

#include "transport/shm/segment.h"

/* Shorter payloads are not worth the wait for memory, however far they go. */
enum { SH_LONG_PAYLOAD_BYTES = 3072 };

void sh_distance_flash(sh_shm *shm);

void sh_distance_write_long(sh_shm *shm, int local_rank, char *to, const char *from, size_t bytes);

/* Writes part of a view to shared memory that that rank will read. */
SH_INLINE void sh_distance_write(sh_shm *shm, int local_rank, char *to, const sh_view *view, size_t offset,
                                 size_t bytes) {
    if (bytes >= SH_LONG_PAYLOAD_BYTES && !view->layout)
        sh_distance_write_long(shm, local_rank, to, view->base + offset, bytes);
    else
        sh_view_read(view, offset, to, bytes);
}

#endif
