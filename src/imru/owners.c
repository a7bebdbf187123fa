/* Who owns which partition. Every worker works it out alike. A partition moves only if its owner dies or fails on it,
 * and those that move together stay in runs, which keeps the forests of the reduction small. */
#include "imru/worker.h"

#include "base/memory.h"

static bool is_orphan(const sh_imru_worker *worker, size_t partition) {
    int owner = worker->partitions[partition].owner;
    return owner == SHOAL_NOBODY || !worker->living[owner];
}

/* How many partitions would bring every living worker up to `level`. */
static size_t room_below(const sh_imru_worker *worker, const size_t *counts, size_t level) {
    size_t room = 0;
    for (int rank = 0; rank < shoal_size(worker->origin); rank++)
        if (worker->living[rank] && counts[rank] < level) room += level - counts[rank];
    return room;
}

/* The highest level to which the orphans can bring all. */
static size_t find_level(const sh_imru_worker *worker, const size_t *counts, size_t orphans) {
    size_t low = 0, high = worker->job.partitions;
    while (low < high) {
        size_t middle = high - (high - low) / 2;
        if (room_below(worker, counts, middle) <= orphans)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

static void adopt_orphans(sh_imru_worker *worker, size_t *counts, size_t orphans) {
    size_t level = find_level(worker, counts, orphans), extra = orphans - room_below(worker, counts, level), next = 0;
    for (int rank = 0; rank < shoal_size(worker->origin); rank++) {
        if (!worker->living[rank] || counts[rank] > level) continue;
        size_t quota = level + (extra > 0);
        extra -= extra > 0;
        for (; counts[rank] < quota; counts[rank]++) {
            while (!is_orphan(worker, next)) next++;
            worker->partitions[next].owner = rank;
        }
    }
}

void sh_imru_share_out(sh_imru_worker *worker) {
    size_t *counts = sh_allocate_zeroed((size_t)shoal_size(worker->origin), sizeof *counts), orphans = 0;
    for (size_t partition = 0; partition < worker->job.partitions; partition++)
        ++*(is_orphan(worker, partition) ? &orphans : &counts[worker->partitions[partition].owner]);
    adopt_orphans(worker, counts, orphans);
    int self = shoal_rank(worker->origin);
    worker->owned = sh_reallocate(worker->owned, counts[self] + 1, sizeof *worker->owned);
    worker->owned_count = 0;
    for (size_t partition = 0; partition < worker->job.partitions; partition++)
        if (worker->partitions[partition].owner == self) worker->owned[worker->owned_count++] = partition;
    free(counts);
}

void sh_imru_pass_on(sh_imru_worker *worker, size_t partition) {
    int *owner = &worker->partitions[partition].owner;
    sh_imru_unload(worker, partition);
    do *owner = (*owner + 1) % shoal_size(worker->origin);
    while (!worker->living[*owner]);
}
