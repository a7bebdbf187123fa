#include "transport/shm/inbox.h"

#include "base/memory.h"
#include "transport/shm/bell.h"
#include "transport/shm/ring.h"

/* The sender's until it is pushed, then the receiver's until `lent` is cleared. */
typedef struct cell {
    _Atomic uint32_t lent;
    uint32_t next;
    uint32_t bytes;
    int32_t from_seat, from_rank, to_seat;
    sh_frame frame;
    SH_APART char payload[];
} cell;

static const struct {
    size_t payload_bytes;
    uint16_t count;
} CLASSES[SH_CELL_CLASSES] = {{128, 1024}, {SH_WHOLE_BYTES, 128}, {32 * SH_KIB, 32}};

/* One receiver may hold this fraction of a class, so that a few busy ones do not stop a sender's mail to the rest. */
enum { HOLDERS_A_CLASS = 8 };

static size_t cell_bytes(int size_class) { return sizeof(cell) + CLASSES[size_class].payload_bytes; }

static size_t class_offset(int size_class) {
    size_t offset = 0;
    for (int before = 0; before < size_class; before++) offset += CLASSES[before].count * cell_bytes(before);
    return offset;
}

size_t sh_inbox_bytes_a_rank(void) { return class_offset(SH_CELL_CLASSES); }

static cell *own_cell(const sh_shm *shm, int size_class, uint16_t index) {
    size_t offset =
        (size_t)shm->seat * sh_inbox_bytes_a_rank() + class_offset(size_class) + index * cell_bytes(size_class);
    return (cell *)(void *)(shm->cell_memory + offset);
}

/* Ranks map the memory at different addresses, so a cell's name is its distance from the start. Zero is none. */
static uint32_t name_of(const sh_shm *shm, const cell *named) {
    return (uint32_t)((size_t)((const char *)named - shm->memory) / _Alignof(cell));
}

static cell *cell_named(const sh_shm *shm, uint32_t name) {
    return (cell *)(void *)(shm->memory + name * _Alignof(cell));
}

static void collect_returned(sh_shm *shm, int size_class) {
    sh_cell_pool *pool = &shm->cells[size_class];
    for (uint16_t at = pool->lent; at-- > 0;) {
        uint16_t index = pool->order[at];
        cell *lent = own_cell(shm, size_class, index);
        /* Pairs with the release in sh_inbox_deliver. */
        if (atomic_load_explicit(&lent->lent, memory_order_acquire) && !shm->neighbours[lent->to_seat].is_gone)
            continue;
        shm->neighbours[lent->to_seat].cells_held[size_class]--;
        pool->order[at] = pool->order[--pool->lent];
        pool->order[pool->lent] = index;
    }
}

static bool may_lend(const sh_shm *shm, int size_class, int seat) {
    return shm->cells[size_class].lent < CLASSES[size_class].count &&
           shm->neighbours[seat].cells_held[size_class] < CLASSES[size_class].count / HOLDERS_A_CLASS;
}

static cell *lend(sh_shm *shm, int size_class, int seat) {
    sh_cell_pool *pool = &shm->cells[size_class];
    if (!pool->order) pool->order = sh_allocate(CLASSES[size_class].count * sizeof *pool->order);
    /* Looking for returned cells each time the number in use doubles keeps the pages touched few, at O(1) a cell. */
    bool doubled = pool->lent == pool->touched && (pool->touched & (pool->touched - 1)) == 0;
    if (doubled || !may_lend(shm, size_class, seat)) collect_returned(shm, size_class);
    if (!may_lend(shm, size_class, seat)) return NULL;
    if (pool->lent == pool->touched) pool->order[pool->lent] = pool->touched++;
    shm->neighbours[seat].cells_held[size_class]++;
    return own_cell(shm, size_class, pool->order[pool->lent++]);
}

ptrdiff_t sh_inbox_send(sh_shm *shm, int seat, const sh_frame *frame, const sh_view *view, size_t offset,
                        size_t bytes) {
    int size_class = 0;
    while (size_class < SH_CELL_CLASSES - 1 && bytes > CLASSES[size_class].payload_bytes) size_class++;
    cell *mail = lend(shm, size_class, seat);
    if (!mail) return SH_NO_ROOM;
    bytes = sh_min(bytes, CLASSES[size_class].payload_bytes);
    atomic_store_explicit(&mail->lent, 1, memory_order_relaxed);
    mail->bytes = (uint32_t)bytes;
    mail->from_seat = shm->seat;
    mail->from_rank = shm->rank;
    mail->to_seat = seat;
    memcpy(&mail->frame, frame, offsetof(sh_frame, words) + frame->word_count * sizeof *frame->words);
    if (bytes) sh_view_read(view, offset, mail->payload, bytes);

    _Atomic uint32_t *inbox = &shm->ports[seat].inbox;
    uint32_t newest = atomic_load_explicit(inbox, memory_order_relaxed);
    /* Pairs with the acquire in take_all. */
    do mail->next = newest;
    while (!atomic_compare_exchange_weak_explicit(inbox, &newest, name_of(shm, mail), memory_order_release,
                                                  memory_order_relaxed));
    sh_bell_ring(shm, seat);
    return (ptrdiff_t)bytes;
}

static void take_all(sh_shm *shm) {
    uint32_t name = atomic_exchange_explicit(&shm->ports[shm->seat].inbox, 0, memory_order_acquire);
    while (name) {
        cell *mail = cell_named(shm, name);
        uint32_t older = mail->next;
        mail->next = shm->inbox_taken;
        shm->inbox_taken = name;
        name = older;
    }
}

void sh_inbox_deliver(sh_shm *shm) {
    if (!shm->inbox_taken) take_all(shm);
    cell *mail = cell_named(shm, shm->inbox_taken);
    shm->inbox_taken = mail->next;
    int seat = mail->from_seat;
    if (mail->frame.kind == SH_FRAME_RING_OPENS)
        sh_ring_start_reading(shm, seat, mail->from_rank, (int)mail->frame.words[0]);
    else
        shm->receiver.deliver(shm->receiver.owner, mail->from_rank, &mail->frame, mail->payload, mail->bytes);
    atomic_store_explicit(&mail->lent, 0, memory_order_release);
    sh_bell_ring(shm, seat);
}
