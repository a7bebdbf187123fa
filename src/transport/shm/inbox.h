/* A rank's inbox, for the senders that have no ring to it. A sender fills a cell from the heap and pushes it with one
 * compare-and-swap; the receiver takes all at once, and hands each back by a store into it. */
#ifndef SH_TRANSPORT_SHM_INBOX_H
#define SH_TRANSPORT_SHM_INBOX_H

#include "transport/shm/segment.h"

/* The sender's until it is pushed, then the receiver's until `is_lent` is cleared. */
typedef struct sh_cell {
    _Atomic uint32_t is_lent;
    uint32_t bytes;
    uint64_t next;
    int32_t from_rank, from_local_rank, to_local_rank;
    sh_frame frame;
    SH_APART char payload[];
} sh_cell;

/* As a transport's send. */
ptrdiff_t sh_inbox_send(sh_shm *shm, sh_shm_endpoint *to, const sh_frame *frame, const sh_view *view, size_t offset,
                        size_t bytes);

static inline bool sh_inbox_is_empty(const sh_shm *shm) {
    return !shm->inbox_taken && !atomic_load_explicit(&shm->ports[shm->place.local_rank].inbox, memory_order_relaxed);
}

/* The oldest cell of an inbox that has one, which stays there until it is popped. */
sh_cell *sh_inbox_peek(sh_shm *shm);
void sh_inbox_pop(sh_shm *shm, sh_cell *oldest);

#endif
