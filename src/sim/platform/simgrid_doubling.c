/* Those of SimGrid's algorithms in which the distance between partners doubles each round. */
#include "sim/platform/simgrid_phases.h"

static int floor_log2(int number) { return 31 - __builtin_clz((unsigned)number); }
static int ceiling_log2(int number) { return number > 1 ? floor_log2(number - 1) + 1 : 0; }

static void exchange(sh_steps *steps, int to, sh_region from, size_t sent, int source, sh_region into, size_t taken) {
    sh_steps_send(steps, to, from, sent);
    sh_simgrid_receive_blocking(steps, source, into, taken);
}

/* Folds what came from `peer` into OUTPUT, the lower rank's on the left. */
static void fold_from(sh_steps *steps, const sh_collective *call, int peer) {
    sh_region mine = sh_output_at(0), theirs = sh_scratch_at(0);
    bool first = peer < call->team->rank;
    sh_steps_fold(steps, mine, first ? theirs : mine, first ? mine : theirs, call->bytes);
}

/* The ranks beyond a power of two are paired off first: of each pair the odd one acts for both. */
sh_advance sh_simgrid_allreduce_doubling(sh_plan *plan, sh_steps *steps) {
    const sh_collective *call = plan->call;
    int rank = call->team->rank, rounds = floor_log2(call->team->size), extra = call->team->size - (1 << rounds);
    bool paired = rank < 2 * extra;
    if (paired && rank % 2 == 0) {
        sh_simgrid_send_blocking(steps, rank + 1, sh_input_at(0), call->bytes);
        sh_simgrid_receive_blocking(steps, rank + 1, sh_output_at(0), call->bytes);
        return SH_NEXT_TURN;
    }
    if (plan->item == 0) {
        sh_steps_copy(steps, sh_output_at(0), sh_input_at(0), call->bytes);
        if (paired) sh_simgrid_receive_blocking(steps, rank - 1, sh_scratch_at(0), call->bytes);
        if (paired) fold_from(steps, call, rank - 1);
    } else if (plan->item <= rounds) {
        int place = (paired ? rank / 2 : rank - extra) ^ 1 << (plan->item - 1);
        int peer = place < extra ? 2 * place + 1 : place + extra;
        exchange(steps, peer, sh_output_at(0), call->bytes, peer, sh_scratch_at(0), call->bytes);
        fold_from(steps, call, peer);
    } else if (paired) {
        sh_simgrid_send_blocking(steps, rank - 1, sh_output_at(0), call->bytes);
    }
    return sh_item_ends(plan, rounds + 2);
}

/* Bruck's all-to-all. SCRATCH holds the blocks by their distance to go, then those that leave, then those that come.
 * A round takes two turns, packing and unpacking, and an item is one run of the blocks whose distance has its bit. */
static sh_advance bruck_round(sh_plan *plan, sh_steps *steps, int distance, bool packing) {
    int rank = plan->call->team->rank, size = plan->call->team->size;
    int first = (2 * plan->item + 1) * distance;
    size_t block = plan->call->bytes, all = (size_t)size * block, packed = (size_t)(plan->item * distance) * block;
    size_t run = sh_min((size_t)distance, (size_t)(size - first)) * block;
    sh_region home = sh_scratch_at((size_t)first * block);
    if (packing)
        sh_steps_copy(steps, sh_scratch_at(all + packed), home, run);
    else
        sh_steps_copy(steps, home, sh_scratch_at(2 * all + packed), run);
    if (first + 2 * distance < size) return SH_NEXT_ITEM;
    if (packing)
        exchange(steps, (rank + distance) % size, sh_scratch_at(all), packed + run, (rank - distance + size) % size,
                 sh_scratch_at(2 * all), packed + run);
    return SH_NEXT_TURN;
}

sh_advance sh_simgrid_bruck(sh_plan *plan, sh_steps *steps) {
    size_t rank = (size_t)plan->call->team->rank, size = (size_t)plan->call->team->size, block = plan->call->bytes;
    if (plan->turn == 0) {
        sh_steps_copy(steps, sh_scratch_at(0), sh_input_at(rank * block), (size - rank) * block);
        sh_steps_copy(steps, sh_scratch_at((size - rank) * block), sh_input_at(0), rank * block);
        return SH_NEXT_TURN;
    }
    if (plan->turn <= 2 * (size_t)ceiling_log2((int)size))
        return bruck_round(plan, steps, 1 << (plan->turn - 1) / 2, plan->turn % 2);
    size_t distance = (size_t)plan->item;
    sh_steps_copy(steps, sh_output_at((rank + size - distance) % size * block), sh_scratch_at(distance * block), block);
    return distance + 1 < size ? SH_NEXT_ITEM : SH_FINISHED;
}

size_t sh_simgrid_bytes_before(const sh_collective *call, int end) {
    size_t bytes = 0;
    for (int member = 0; member < end && member < call->team->size; member++) bytes += call->input_bytes[member];
    return bytes;
}

/* MPICH's reduce-scatter by recursive doubling. In each round two subtrees of `width` ranks meet, and each sends all
 * of the vector but its own part. SCRATCH holds the vector, then what leaves, then what comes. */
typedef struct meeting {
    int rank, size, width, mine, theirs; /* the last two are the subtrees' first ranks */
    size_t all;
} meeting;

static sh_span part_of(const sh_collective *call, int first, int width) {
    size_t offset = sh_simgrid_bytes_before(call, first);
    return (sh_span){offset, sh_simgrid_bytes_before(call, first + width) - offset};
}

static void swap_with_partner(sh_steps *steps, const meeting *meeting, sh_span mine, size_t taken) {
    int partner = meeting->rank ^ meeting->width;
    if (partner >= meeting->size) return;
    size_t all = meeting->all, end = mine.offset + mine.bytes;
    sh_steps_copy(steps, sh_scratch_at(all), sh_scratch_at(0), mine.offset);
    sh_steps_copy(steps, sh_scratch_at(all + mine.offset), sh_scratch_at(end), all - end);
    exchange(steps, partner, sh_scratch_at(all), all - mine.bytes, partner, sh_scratch_at(2 * all), taken);
}

/* Where the upper subtree is short, those of the lower that had a partner pass on what they got. */
static void pass_on(sh_steps *steps, const meeting *meeting, int distance, size_t taken) {
    if (meeting->theirs + meeting->width <= meeting->size) return;
    int rank = meeting->rank, peer = rank ^ distance;
    int served_end = (rank & ~(2 * distance - 1)) + meeting->size - meeting->theirs;
    if (rank < served_end && peer >= served_end)
        sh_simgrid_send_blocking(steps, peer, sh_scratch_at(2 * meeting->all), taken);
    if (peer < served_end && rank >= served_end)
        sh_simgrid_receive_blocking(steps, peer, sh_scratch_at(2 * meeting->all), taken);
}

static sh_advance meet(sh_plan *plan, sh_steps *steps, int round) {
    const sh_collective *call = plan->call;
    int rank = call->team->rank, size = call->team->size, width = 1 << round;
    meeting meeting = {rank, size, width, rank & -width, (rank ^ width) & -width, plan->scratch_bytes / 3};
    if (meeting.theirs >= size) return SH_NEXT_TURN;
    sh_span theirs = part_of(call, meeting.theirs, width);
    size_t all = meeting.all, taken = all - theirs.bytes, end = theirs.offset + theirs.bytes;
    if (plan->item == 0)
        swap_with_partner(steps, &meeting, part_of(call, meeting.mine, width), taken);
    else
        pass_on(steps, &meeting, width >> plan->item, taken);
    if (plan->item < round) return SH_NEXT_ITEM;
    sh_steps_fold(steps, sh_scratch_at(0), sh_scratch_at(0), sh_scratch_at(2 * all), theirs.offset);
    sh_steps_fold(steps, sh_scratch_at(end), sh_scratch_at(end), sh_scratch_at(2 * all + theirs.offset), all - end);
    return SH_NEXT_TURN;
}

sh_advance sh_simgrid_reduce_scatter_doubling(sh_plan *plan, sh_steps *steps) {
    const sh_collective *call = plan->call;
    if (plan->turn == 0) {
        /* There are no chunks, so chunk_bytes is free to count what has been copied. */
        size_t bytes = call->input_bytes[plan->item];
        sh_steps_copy(steps, sh_scratch_at(plan->chunk_bytes), sh_input_block(call, plan->item), bytes);
        plan->chunk_bytes += bytes;
        return sh_item_ends(plan, call->team->size);
    }
    if (plan->turn <= (size_t)ceiling_log2(call->team->size)) return meet(plan, steps, (int)plan->turn - 1);
    sh_steps_copy(steps, sh_output_at(0), sh_scratch_at(sh_simgrid_bytes_before(call, call->team->rank)), call->bytes);
    return SH_FINISHED;
}
