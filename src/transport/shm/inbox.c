#include "transport/shm/inbox.h"

#include "base/memory.h"
#include "transport/shm/doorbell.h"

enum { SHORT_CELL, WHOLE_CELL, LONG_CELL };

/* Beside each size, how many a rank lends in all. */
static const struct {
    size_t bytes, budget;
} CLASSES[SH_CELL_CLASSES] = {{256, 1024}, {8 * SH_KIB, 128}, {32 * SH_KIB, 32}};

/* One receiver may hold this fraction of a budget. */
enum { HOLDERS_A_CLASS = 8 };

static size_t capacity_of(int size_class) { return CLASSES[size_class].bytes - sizeof(sh_cell); }

static void collect_returned(sh_shm *shm, int size_class) {
    sh_lent_cells *lent = &shm->lent[size_class];
    for (size_t at = lent->count; at-- > 0;) {
        const sh_cell *cell = sh_shared_heap_at(&shm->heap, lent->addresses[at]);
        sh_shm_endpoint *holder = &shm->endpoints[cell->to_local_rank];
        /* Pairs with the release in sh_inbox_pop. */
        if (atomic_load_explicit(&cell->is_lent, memory_order_acquire) && !holder->is_gone) continue;
        holder->cells_held[size_class]--;
        sh_shared_heap_free(&shm->heap, lent->addresses[at], CLASSES[size_class].bytes);
        lent->addresses[at] = lent->addresses[--lent->count];
    }
    /* Looking again once the number has doubled keeps the pages touched few, at O(1) a cell. */
    lent->collect_at = 2 * lent->count + 1;
}

/* Receivers that are busy elsewhere may hold a whole budget for as long as they like. So one that holds no cell can
 * always have a short or a whole one, and what is sent to it never waits for any other rank. */
static bool may_lend(const sh_shm *shm, int size_class, const sh_shm_endpoint *to) {
    size_t held = to->cells_held[size_class], budget = CLASSES[size_class].budget;
    if (held == 0 && size_class != LONG_CELL) return true;
    return shm->lent[size_class].count < budget && held < budget / HOLDERS_A_CLASS;
}

static bool finds_room(sh_shm *shm, int size_class, const sh_shm_endpoint *to) {
    if (shm->lent[size_class].count >= shm->lent[size_class].collect_at || !may_lend(shm, size_class, to))
        collect_returned(shm, size_class);
    return may_lend(shm, size_class, to);
}

static uint64_t lend(sh_shm *shm, int size_class, sh_shm_endpoint *to) {
    sh_lent_cells *lent = &shm->lent[size_class];
    uint64_t address;
    if (sh_shared_heap_allocate(&shm->heap, CLASSES[size_class].bytes, false, &address) != SHOAL_OK) sh_die();
    lent->addresses = sh_grow(lent->addresses, &lent->capacity, lent->count + 1, sizeof address);
    to->cells_held[size_class]++;
    return lent->addresses[lent->count++] = address;
}

static void push(sh_shm *shm, int local_rank, uint64_t address, sh_cell *cell) {
    _Atomic uint64_t *inbox = &shm->ports[local_rank].inbox;
    uint64_t newest = atomic_load_explicit(inbox, memory_order_relaxed);
    /* Pairs with the acquire in sh_inbox_peek. */
    do cell->next = newest;
    while (!atomic_compare_exchange_weak_explicit(inbox, &newest, address, memory_order_release, memory_order_relaxed));
    sh_doorbell_ring(shm, local_rank);
}

ptrdiff_t sh_inbox_send(sh_shm *shm, sh_shm_endpoint *to, const sh_frame *frame, const sh_view *view, size_t offset,
                        size_t bytes) {
    int size_class = bytes <= capacity_of(SHORT_CELL) ? SHORT_CELL : WHOLE_CELL;
    if (bytes > capacity_of(WHOLE_CELL) && finds_room(shm, LONG_CELL, to))
        size_class = LONG_CELL;
    else if ((bytes > capacity_of(WHOLE_CELL) && to->cells_held[LONG_CELL]) || !finds_room(shm, size_class, to))
        return SH_NO_ROOM;
    uint64_t address = lend(shm, size_class, to);
    sh_cell *cell = sh_shared_heap_at(&shm->heap, address);
    bytes = sh_min(bytes, capacity_of(size_class));
    atomic_store_explicit(&cell->is_lent, true, memory_order_relaxed);
    cell->bytes = (uint32_t)bytes;
    cell->from_rank = shm->place.rank;
    cell->from_local_rank = shm->place.local_rank;
    cell->to_local_rank = to->local_rank;
    memcpy(&cell->frame, frame, offsetof(sh_frame, words) + frame->word_count * sizeof *frame->words);
    if (bytes) sh_view_read(view, offset, cell->payload, bytes);
    push(shm, to->local_rank, address, cell);
    return (ptrdiff_t)bytes;
}

sh_cell *sh_inbox_peek(sh_shm *shm) {
    _Atomic uint64_t *inbox = &shm->ports[shm->place.local_rank].inbox;
    for (uint64_t address = shm->inbox_taken ? 0 : atomic_exchange_explicit(inbox, 0, memory_order_acquire); address;) {
        sh_cell *cell = sh_shared_heap_at(&shm->heap, address);
        uint64_t older = cell->next;
        cell->next = shm->inbox_taken;
        shm->inbox_taken = address;
        address = older;
    }
    return sh_shared_heap_at(&shm->heap, shm->inbox_taken);
}

void sh_inbox_pop(sh_shm *shm, sh_cell *oldest) {
    int sender = oldest->from_local_rank;
    shm->inbox_taken = oldest->next;
    atomic_store_explicit(&oldest->is_lent, false, memory_order_release);
    sh_doorbell_ring(shm, sender);
}
