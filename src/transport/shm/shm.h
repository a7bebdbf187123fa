/* Frames between the ranks of one host. A pair starts with the receiver's inbox, and once it is busy moves to a ring
 * for good, if the receiver has one left. The move is announced through the inbox, which keeps the order. */
#ifndef SH_TRANSPORT_SHM_SHM_H
#define SH_TRANSPORT_SHM_SHM_H

#include "transport/shm/inbox.h"
#include "transport/shm/ring.h"

ptrdiff_t sh_shm_send_without_ring(sh_shm *shm, int seat, const sh_frame *frame, const sh_view *view, size_t offset,
                                   size_t bytes);

/* Sends the frame with as much as suits of `bytes` from the view, which may be null where there are none. Returns how
 * many went, or SH_NO_ROOM where the frame did not. */
SH_INLINE ptrdiff_t sh_shm_send(sh_shm *shm, int seat, const sh_frame *frame, const sh_view *view, size_t offset,
                                size_t bytes) {
    if (SH_LIKELY(shm->neighbours[seat].writer.ring)) return sh_ring_send(shm, seat, frame, view, offset, bytes);
    return sh_shm_send_without_ring(shm, seat, frame, view, offset, bytes);
}

/* Delivers at most one frame from each ring and from the inbox, so that a waiter stops as soon as it has what it
 * wants, and leaves the rest to be copied straight to their receives. Says whether there was any. */
bool sh_shm_poll(sh_shm *shm);

#endif
