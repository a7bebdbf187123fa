/* A rank's inbox, for the senders that have no ring to it. A sender fills a cell of its own and pushes it with one
 * compare-and-swap; the receiver takes all at once, and hands each back by a store into it. */
#ifndef SH_TRANSPORT_SHM_INBOX_H
#define SH_TRANSPORT_SHM_INBOX_H

#include "transport/shm/segment.h"

/* The transport's own frame: all that follow from its sender come through the ring in words[0]. */
enum { SH_FRAME_RING_OPENS = 128 };

size_t sh_inbox_bytes_a_rank(void);

/* As sh_shm_send. */
ptrdiff_t sh_inbox_send(sh_shm *shm, int seat, const sh_frame *frame, const sh_view *view, size_t offset, size_t bytes);

static inline bool sh_inbox_has_mail(const sh_shm *shm) {
    return shm->inbox_taken || atomic_load_explicit(&shm->ports[shm->seat].inbox, memory_order_relaxed);
}

/* Delivers the oldest frame. There is one. */
void sh_inbox_deliver(sh_shm *shm);

#endif
