/* A ring carries one sender's frames to one receiver: a cache line for each, with a short payload in the same line and
 * a longer one in the ring's data. The paths of a short frame are in line here, since they are all of its latency. */
#ifndef SH_TRANSPORT_SHM_RING_H
#define SH_TRANSPORT_SHM_RING_H

#include "transport/shm/distance.h"
#include "transport/shm/doorbell.h"

/* A frame's spare field holds the lap, and the length of the payload in its slot or else SH_SLOT_IN_DATA. */
enum { SH_SLOT_LENGTH = 0xff, SH_SLOT_IN_DATA = 0xff, SH_SLOT_ODD_LAP = 0x100 };

/* Credit for slots alone goes back in batches, since its line must cross to the sender and back. */
enum { SH_RING_CREDIT_EVERY = 32 };

typedef struct sh_ring_frame {
    const sh_frame *frame;
    const void *payload;
    size_t bytes;
} sh_ring_frame;

/* A ring that has had another sender goes on from where that one stopped. */
void sh_ring_start_writing(sh_shm *shm, sh_shm_endpoint *to, int index);
void sh_ring_start_reading(sh_shm *shm, sh_shm_endpoint *from, int index);

/* For a ring that is empty, and that its sender has given up. Returns its index. */
int sh_ring_stop_reading(sh_shm *shm, sh_ring_reader *reader);

/* Reads the receiver's credit, and says whether a slot is free. */
bool sh_ring_refresh(const sh_shm *shm, sh_ring_writer *writer);

/* Moves as much of a payload as one frame takes into the ring's data, and notes its place in the slot. */
ptrdiff_t sh_ring_write_data(sh_shm *shm, sh_shm_endpoint *to, sh_ring_slot *slot, const sh_view *view, size_t offset,
                             size_t bytes);

/* Starts taking the lines for another payload of that length from the receiver's cache. The next frame's stores wait
 * for them, so between far cores this saves a tenth to a quarter of an exchange of 256 bytes. */
void sh_ring_claim_data(const sh_shm *shm, const sh_ring_writer *writer, uint32_t bytes);

/* The first lap is odd, so that a zeroed slot is empty. */
SH_INLINE unsigned sh_ring_lap(uint32_t slots) { return slots & SH_RING_SLOTS ? 0 : SH_SLOT_ODD_LAP; }

/* As a transport's send. */
SH_INLINE ptrdiff_t sh_ring_send(sh_shm *shm, sh_shm_endpoint *to, const sh_frame *frame, const sh_view *view,
                                 size_t offset, size_t bytes) {
    sh_ring_writer *writer = &to->writer;
    if (SH_UNLIKELY(writer->slots == writer->slots_free_to) && !sh_ring_refresh(shm, writer)) return SH_NO_ROOM;
    sh_ring_slot *slot = &writer->ring->slots[writer->slots % SH_RING_SLOTS];
    size_t word_count = frame->word_count, word_bytes = word_count * sizeof *frame->words;
    ptrdiff_t taken = (ptrdiff_t)bytes;
    unsigned length = (unsigned)bytes;
    if (bytes <= SH_SLOT_BODY_BYTES - word_bytes) {
        if (bytes) sh_view_read(view, offset, slot->body + word_bytes, bytes);
    } else {
        taken = sh_ring_write_data(shm, to, slot, view, offset, bytes);
        if (taken == SH_NO_ROOM) return SH_NO_ROOM;
        length = SH_SLOT_IN_DATA;
    }
    for (size_t word = 0; word < word_count; word++) slot->words[word] = frame->words[word];
    slot->context = frame->context;
    uint64_t spare = length | sh_ring_lap(writer->slots++);
    uint64_t head = frame->kind | word_count << 8 | spare << 16 | (uint64_t)(uint32_t)frame->tag << 32;
    /* Pairs with the acquire in sh_ring_peek. */
    atomic_store_explicit(&slot->head, head, memory_order_release);
    /* In a burst this doubles the rate. Further ahead, the receiver's own prefetching takes the line back. */
    sh_prefetch_to_write(&writer->ring->slots[(writer->slots + 2) % SH_RING_SLOTS]);
    if (length == SH_SLOT_IN_DATA && taken < SH_LONG_PAYLOAD_BYTES) sh_ring_claim_data(shm, writer, (uint32_t)taken);
    sh_doorbell_ring(shm, to->local_rank);
    return taken;
}

/* Finds the next frame, if it has come, and leaves it in the ring. */
SH_INLINE bool sh_ring_peek(const sh_shm *shm, const sh_ring_reader *reader, sh_ring_frame *next) {
    const sh_ring_slot *slot = &reader->ring->slots[reader->slots % SH_RING_SLOTS];
    uint64_t head = atomic_load_explicit(&slot->head, memory_order_acquire);
    if ((head >> 16 & SH_SLOT_ODD_LAP) != sh_ring_lap(reader->slots)) return false;
    size_t length = head >> 16 & SH_SLOT_LENGTH, word_count = head >> 8 & UINT8_MAX;
    /* More is likely to follow a long payload, and its slot can cross while this is copied. */
    if (length == SH_SLOT_IN_DATA && slot->bytes >= SH_LONG_PAYLOAD_BYTES)
        __builtin_prefetch(&reader->ring->slots[(reader->slots + 1) % SH_RING_SLOTS]);
    if (length == SH_SLOT_IN_DATA)
        *next =
            (sh_ring_frame){&slot->frame, reader->data + (slot->position & (shm->ring_data_bytes - 1)), slot->bytes};
    else
        *next = (sh_ring_frame){&slot->frame, slot->body + word_count * sizeof *slot->words, length};
    return true;
}

SH_INLINE void sh_ring_give_credit(const sh_ring_reader *reader) {
    /* Pairs with the acquire in sh_ring_refresh. */
    atomic_store_explicit(&reader->ring->credit, (uint64_t)reader->position << 32 | reader->slots,
                          memory_order_release);
}

/* Is done with the frame that sh_ring_peek found. */
SH_INLINE void sh_ring_pop(sh_shm *shm, sh_ring_reader *reader) {
    const sh_ring_slot *slot = &reader->ring->slots[reader->slots++ % SH_RING_SLOTS];
    if ((slot->frame.spare & SH_SLOT_LENGTH) == SH_SLOT_IN_DATA) {
        reader->position = slot->position + (uint32_t)sh_round_up(slot->bytes, SH_LINE_BYTES);
        if (slot->bytes >= SH_LONG_PAYLOAD_BYTES) sh_distance_flash(shm);
    } else if (SH_LIKELY(reader->slots % SH_RING_CREDIT_EVERY != 0)) {
        return;
    }
    sh_ring_give_credit(reader);
    sh_doorbell_ring(shm, reader->sender->local_rank);
}

#endif
