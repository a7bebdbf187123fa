#include "transport/shm/shm.h"

/* Where rings are too few for all, a pair must first show that it is busy. */
enum { BUSY_FRAMES = 16 };

static void try_for_ring(sh_shm *shm, int seat) {
    sh_neighbour *neighbour = &shm->neighbours[seat];
    if (!neighbour->ring_claim)
        neighbour->ring_claim = atomic_fetch_add_explicit(&shm->ports[seat].rings_claimed, 1, memory_order_relaxed) + 1;
    if (neighbour->ring_claim > (uint32_t)shm->rings_a_rank) return;
    sh_frame opens = {.kind = SH_FRAME_RING_OPENS, .word_count = 1, .words = {neighbour->ring_claim - 1}};
    if (sh_inbox_send(shm, seat, &opens, NULL, 0, 0) != SH_NO_ROOM)
        sh_ring_start_writing(shm, seat, (int)opens.words[0]);
}

ptrdiff_t sh_shm_send_without_ring(sh_shm *shm, int seat, const sh_frame *frame, const sh_view *view, size_t offset,
                                   size_t bytes) {
    sh_neighbour *neighbour = &shm->neighbours[seat];
    if (shm->seat_count <= SH_RINGS || neighbour->inbox_frames >= BUSY_FRAMES) try_for_ring(shm, seat);
    if (neighbour->writer.ring) return sh_ring_send(shm, seat, frame, view, offset, bytes);
    ptrdiff_t taken = sh_inbox_send(shm, seat, frame, view, offset, bytes);
    if (taken != SH_NO_ROOM && neighbour->inbox_frames < BUSY_FRAMES) neighbour->inbox_frames++;
    return taken;
}

bool sh_shm_poll(sh_shm *shm) {
    bool any = false;
    for (sh_ring_reader *reader = shm->readers; reader < shm->readers + shm->reader_count; reader++) {
        sh_parcel parcel;
        if (!sh_ring_peek(shm, reader, &parcel)) continue;
        shm->receiver.deliver(shm->receiver.owner, reader->peer, parcel.frame, parcel.payload, parcel.bytes);
        sh_ring_pop(shm, reader);
        any = true;
    }
    if (SH_LIKELY(!sh_inbox_has_mail(shm))) return any;
    sh_inbox_deliver(shm);
    return true;
}
