/* The algorithms of SimGrid 3.32's default selector and those that its manual names most often. What matters is which
 * messages they start, in what order, and where they wait; the copies and reductions make them true collectives, which
 * the checker can prove. */
#include "sim/platform/simgrid.h"

#include "plan/steps.h"

#include <string.h>

/* An algorithm is a row of phases, one a turn; a phase ends by SH_NEXT_TURN. */
typedef sh_advance phase(sh_plan *plan, sh_steps *steps);

typedef enum scratch { NO_SCRATCH, ONE_BLOCK, A_VECTOR_A_MEMBER, THREE_VECTORS } scratch;

typedef enum demand {
    ANY_CALL,
    REGROUPS, /* it reduces in rank order, but not from left to right */
    REORDERS,
    POWER_OF_TWO
} demand;

typedef struct recipe {
    sh_algorithm algorithm;
    scratch scratch;
    phase *phases[4]; /* ended by a null */
} recipe;

static sh_advance item_ends(const sh_plan *plan, int items) {
    return plan->item + 1 < items ? SH_NEXT_ITEM : SH_NEXT_TURN;
}

static void send_blocking(sh_steps *steps, int peer, sh_region from, size_t bytes) {
    sh_steps_send(steps, peer, from, bytes);
    steps->step[steps->count - 1].round = SH_SIMGRID_BLOCKING_SEND;
    sh_steps_wait(steps);
}

static void receive_blocking(sh_steps *steps, int peer, sh_region to, size_t bytes) {
    sh_steps_receive(steps, peer, to, bytes);
    sh_steps_wait(steps);
}

/* Those in which the distance between partners doubles each round. */

static int floor_log2(int number) { return 31 - __builtin_clz((unsigned)number); }
static int ceiling_log2(int number) { return number > 1 ? floor_log2(number - 1) + 1 : 0; }

static void exchange(sh_steps *steps, int to, sh_region from, size_t sent, int source, sh_region into, size_t taken) {
    sh_steps_send(steps, to, from, sent);
    receive_blocking(steps, source, into, taken);
}

/* Reduces what came from `peer` into OUTPUT, the lower rank's on the left. */
static void reduce_from(sh_steps *steps, const sh_collective *call, int peer) {
    sh_region mine = sh_output_at(0), theirs = sh_scratch_at(0);
    bool first = peer < call->team->rank;
    sh_steps_reduce(steps, mine, first ? theirs : mine, first ? mine : theirs, call->bytes);
}

/* The ranks beyond a power of two are paired off first: of each pair the odd one acts for both. */
static sh_advance emit_allreduce_doubling(sh_plan *plan, sh_steps *steps) {
    const sh_collective *call = plan->call;
    int rank = call->team->rank, rounds = floor_log2(call->team->size), extra = call->team->size - (1 << rounds);
    bool paired = rank < 2 * extra;
    if (paired && rank % 2 == 0) {
        send_blocking(steps, rank + 1, sh_input_at(0), call->bytes);
        receive_blocking(steps, rank + 1, sh_output_at(0), call->bytes);
        return SH_NEXT_TURN;
    }
    if (plan->item == 0) {
        sh_steps_copy(steps, sh_output_at(0), sh_input_at(0), call->bytes);
        if (paired) receive_blocking(steps, rank - 1, sh_scratch_at(0), call->bytes);
        if (paired) reduce_from(steps, call, rank - 1);
    } else if (plan->item <= rounds) {
        int place = (paired ? rank / 2 : rank - extra) ^ 1 << (plan->item - 1);
        int peer = place < extra ? 2 * place + 1 : place + extra;
        exchange(steps, peer, sh_output_at(0), call->bytes, peer, sh_scratch_at(0), call->bytes);
        reduce_from(steps, call, peer);
    } else if (paired) {
        send_blocking(steps, rank - 1, sh_output_at(0), call->bytes);
    }
    return item_ends(plan, rounds + 2);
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

static sh_advance emit_bruck(sh_plan *plan, sh_steps *steps) {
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

/* The size of a member's own blocks from the first up to `end`, which may be past the last. */
static size_t bytes_before(const sh_collective *call, int end) {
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
    size_t offset = bytes_before(call, first);
    return (sh_span){offset, bytes_before(call, first + width) - offset};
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
    if (rank < served_end && peer >= served_end) send_blocking(steps, peer, sh_scratch_at(2 * meeting->all), taken);
    if (peer < served_end && rank >= served_end) receive_blocking(steps, peer, sh_scratch_at(2 * meeting->all), taken);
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
    sh_steps_reduce(steps, sh_scratch_at(0), sh_scratch_at(0), sh_scratch_at(2 * all), theirs.offset);
    sh_steps_reduce(steps, sh_scratch_at(end), sh_scratch_at(end), sh_scratch_at(2 * all + theirs.offset), all - end);
    return SH_NEXT_TURN;
}

static sh_advance emit_reduce_scatter_doubling(sh_plan *plan, sh_steps *steps) {
    const sh_collective *call = plan->call;
    if (plan->turn == 0) {
        /* There are no chunks, so chunk_bytes is free to count what has been copied. */
        size_t bytes = call->input_bytes[plan->item];
        sh_steps_copy(steps, sh_scratch_at(plan->chunk_bytes), sh_input_block(call, plan->item), bytes);
        plan->chunk_bytes += bytes;
        return item_ends(plan, call->team->size);
    }
    if (plan->turn <= (size_t)ceiling_log2(call->team->size)) return meet(plan, steps, (int)plan->turn - 1);
    sh_steps_copy(steps, sh_output_at(0), sh_scratch_at(bytes_before(call, call->team->rank)), call->bytes);
    return SH_FINISHED;
}

/* The phases of the others. */

static int root_of(const sh_collective *call) { return sh_kind_has_root(call->kind) ? call->root : 0; }
static bool scans(const sh_collective *call) { return call->kind == SH_SCAN || call->kind == SH_EXSCAN; }
static bool gives_blocks(const sh_collective *call) { return call->kind == SH_ALLTOALL || call->kind == SH_ALLTOALLV; }

/* The size of what each member gives to a fan-in. */
static size_t vector_bytes(const sh_collective *call) {
    if (call->kind == SH_BARRIER) return 0;
    if (call->kind == SH_REDUCE_SCATTERV) return bytes_before(call, call->team->size);
    return call->kind == SH_REDUCE_SCATTER || call->kind == SH_ALLTOALL ? call->bytes * (size_t)call->team->size
                                                                        : call->bytes;
}

/* Where the block from `member` lands, and its size. */
static sh_region landing(const sh_collective *call, int member, size_t *bytes) {
    bool kept = !sh_kind_reduces(call->kind) && call->kind != SH_BARRIER;
    *bytes = kept ? sh_output_block_bytes(call, member) : vector_bytes(call);
    return kept ? sh_output_block(call, member) : sh_scratch_at((size_t)member * *bytes);
}

/* The block that this member has for `member`, and its size. */
static sh_region offering(const sh_collective *call, int member, size_t *bytes) {
    bool differs = gives_blocks(call) || sh_kind_scatters(call->kind);
    *bytes = differs ? sh_input_block_bytes(call, member) : vector_bytes(call);
    return differs ? sh_input_block(call, member) : sh_input_at(0);
}

static void give(sh_steps *steps, const sh_collective *call, int member) {
    size_t bytes;
    sh_region from = offering(call, member, &bytes);
    if (member != call->team->rank) sh_steps_send(steps, member, from, bytes);
}

static void take(sh_steps *steps, const sh_collective *call, int member) {
    size_t bytes, offered;
    sh_region to = landing(call, member, &bytes);
    if (member == call->team->rank)
        sh_steps_copy(steps, to, offering(call, member, &offered), bytes);
    else
        sh_steps_receive(steps, member, to, bytes);
}

/* Ends an item of a phase that has one a member, and waits after the last. */
static sh_advance wait_after_all(const sh_plan *plan, sh_steps *steps) {
    if (plan->item + 1 < plan->call->team->size) return SH_NEXT_ITEM;
    sh_steps_wait(steps);
    return SH_NEXT_TURN;
}

static sh_advance fan_in(sh_plan *plan, sh_steps *steps) {
    const sh_collective *call = plan->call;
    if (call->team->rank == root_of(call)) {
        take(steps, call, plan->item);
        return wait_after_all(plan, steps);
    }
    if (call->kind == SH_BARRIER) {
        send_blocking(steps, 0, sh_input_at(0), 0);
    } else {
        give(steps, call, root_of(call));
        sh_steps_wait(steps);
    }
    return SH_NEXT_TURN;
}

/* Reduces the vectors that have landed into the first, from left to right. */
static sh_advance reduce_landed(sh_plan *plan, sh_steps *steps) {
    const sh_collective *call = plan->call;
    int count = call->team->rank == root_of(call) ? call->team->size : 0;
    if (scans(call)) count = call->team->rank + (call->kind == SH_SCAN);
    size_t bytes;
    sh_region sum = sh_scratch_at(0), next = landing(call, plan->item, &bytes);
    if (plan->item > 0) sh_steps_reduce(steps, sum, sum, next, bytes);
    if (plan->item + 1 == count) sh_steps_copy(steps, sh_output_at(0), sum, call->bytes);
    return item_ends(plan, count);
}

static sh_advance fan_out(sh_plan *plan, sh_steps *steps) {
    const sh_collective *call = plan->call;
    int root = root_of(call), member = plan->item;
    size_t bytes = call->kind == SH_BARRIER ? 0 : call->bytes;
    if (call->team->rank != root) {
        receive_blocking(steps, root, sh_output_at(0), bytes);
        return SH_NEXT_TURN;
    }
    sh_region from = call->kind == SH_REDUCE_SCATTER ? sh_scratch_at((size_t)member * bytes) : sh_output_at(0);
    if (sh_kind_scatters(call->kind)) from = offering(call, member, &bytes);
    if (member != root)
        sh_steps_send(steps, member, from, bytes);
    else if (sh_kind_scatters(call->kind))
        sh_steps_copy(steps, sh_output_at(0), from, bytes);
    return wait_after_all(plan, steps);
}

static sh_advance binomial_tree(sh_plan *plan, sh_steps *steps) {
    const sh_collective *call = plan->call;
    int size = call->team->size, root = root_of(call), place = (call->team->rank - root + size) % size;
    int span = place & -place;
    if (place == 0)
        for (span = 1; span < size;) span *= 2;
    int distance = span >> plan->item;
    if (plan->item == 0 && place > 0)
        receive_blocking(steps, (place - span + root) % size, sh_output_at(0), call->bytes);
    if (plan->item > 0 && place + distance < size)
        send_blocking(steps, (place + distance + root) % size, sh_output_at(0), call->bytes);
    return distance > 1 ? SH_NEXT_ITEM : SH_NEXT_TURN;
}

static sh_advance reduce_one_by_one(sh_plan *plan, sh_steps *steps) {
    const sh_collective *call = plan->call;
    if (call->team->rank != call->root) {
        send_blocking(steps, call->root, sh_input_at(0), call->bytes);
        return SH_NEXT_TURN;
    }
    int member = call->team->size - 1 - plan->item;
    sh_region sum = sh_output_at(0), next = member == call->root ? sh_input_at(0) : sh_scratch_at(0);
    if (member != call->root) receive_blocking(steps, member, next, call->bytes);
    if (plan->item == 0)
        sh_steps_copy(steps, sum, next, call->bytes);
    else
        sh_steps_reduce(steps, sum, next, sum, call->bytes);
    return item_ends(plan, call->team->size);
}

static sh_advance swap_with_all(sh_plan *plan, sh_steps *steps) {
    give(steps, plan->call, plan->item);
    take(steps, plan->call, plan->item);
    return wait_after_all(plan, steps);
}

static sh_advance take_from_all(sh_plan *plan, sh_steps *steps) {
    take(steps, plan->call, plan->item);
    return item_ends(plan, scans(plan->call) ? plan->call->team->rank + 1 : plan->call->team->size);
}

static sh_advance give_to_all(sh_plan *plan, sh_steps *steps) {
    const sh_collective *call = plan->call;
    int rank = call->team->rank, size = call->team->size;
    if (call->kind == SH_ALLTOALL)
        give(steps, call, (rank - plan->item + size) % size);
    else if (!scans(call) || plan->item > rank)
        give(steps, call, plan->item);
    return wait_after_all(plan, steps);
}

static sh_advance swap_in_turn(sh_plan *plan, sh_steps *steps, int to, int from) {
    give(steps, plan->call, to);
    take(steps, plan->call, from);
    sh_steps_wait(steps);
    return item_ends(plan, plan->call->team->size);
}

static sh_advance ring(sh_plan *plan, sh_steps *steps) {
    int rank = plan->call->team->rank, size = plan->call->team->size;
    return swap_in_turn(plan, steps, (rank + plan->item) % size, (rank - plan->item + size) % size);
}

static sh_advance pairs(sh_plan *plan, sh_steps *steps) {
    int peer = plan->call->team->rank ^ plan->item;
    return swap_in_turn(plan, steps, peer, peer);
}

static sh_advance reduce_scatter_ring(sh_plan *plan, sh_steps *steps) {
    const sh_collective *call = plan->call;
    int rank = call->team->rank, size = call->team->size, to = (rank + plan->item) % size;
    if (plan->item == 0) {
        sh_steps_copy(steps, sh_output_at(0), sh_input_block(call, rank), call->bytes);
    } else {
        sh_steps_send(steps, to, sh_input_block(call, to), call->input_bytes[to]);
        receive_blocking(steps, (rank - plan->item + size) % size, sh_scratch_at(0), call->bytes);
        sh_steps_reduce(steps, sh_output_at(0), sh_output_at(0), sh_scratch_at(0), call->bytes);
    }
    return item_ends(plan, size);
}

static const recipe *recipe_of(const sh_plan *plan) { return (const recipe *)plan->algorithm; }

static void prepare(sh_plan *plan) {
    const sh_collective *call = plan->call;
    switch (recipe_of(plan)->scratch) {
    case NO_SCRATCH: break;
    case ONE_BLOCK: plan->scratch_bytes = call->bytes; break;
    case A_VECTOR_A_MEMBER: plan->scratch_bytes = vector_bytes(call) * (size_t)call->team->size; break;
    case THREE_VECTORS: plan->scratch_bytes = 3 * vector_bytes(call); break;
    }
}

static sh_advance emit_phases(sh_plan *plan, sh_steps *steps) {
    phase *const *current = &recipe_of(plan)->phases[plan->turn];
    sh_advance advance = current[0](plan, steps);
    return advance == SH_NEXT_TURN && !current[1] ? SH_FINISHED : advance;
}

static bool suits(const sh_collective *call, unsigned kinds, demand demand) {
    const sh_team *team = call->team;
    if (!sh_kind_among(call->kind, kinds) || team->first_side || call->in_place || call->coordinator || call->order ||
        call->fan_out != SH_FAN_OUT_AUTOMATIC)
        return false;
    if (demand == POWER_OF_TWO) return (team->size & (team->size - 1)) == 0;
    return demand == ANY_CALL || (!team->reproducible && (demand == REGROUPS || call->commutative));
}

#define OF(kind) (1U << SH_##kind)

/* The name, the kinds that it does, what it asks of a call, its scratch space, its emitter and its phases. */
#define RECIPES(X)                                                                                                   \
    X(barrier_flat, OF(BARRIER), ANY_CALL, NO_SCRATCH, emit_phases, fan_in, fan_out)                                 \
    X(broadcast_binomial, OF(BROADCAST), ANY_CALL, NO_SCRATCH, emit_phases, binomial_tree)                           \
    X(spread_flat, OF(BROADCAST) | OF(SCATTER) | OF(SCATTERV), ANY_CALL, NO_SCRATCH, emit_phases, fan_out)           \
    X(gather_flat, OF(GATHER) | OF(GATHERV), ANY_CALL, NO_SCRATCH, emit_phases, fan_in)                              \
    X(reduce_flat, OF(REDUCE), ANY_CALL, A_VECTOR_A_MEMBER, emit_phases, fan_in, reduce_landed)                      \
    X(reduce_serial, OF(REDUCE), REGROUPS, ONE_BLOCK, emit_phases, reduce_one_by_one)                                \
    X(allreduce_flat, OF(ALLREDUCE), ANY_CALL, A_VECTOR_A_MEMBER, emit_phases, fan_in, reduce_landed, binomial_tree) \
    X(allreduce_doubling, OF(ALLREDUCE), REGROUPS, ONE_BLOCK, emit_phases, emit_allreduce_doubling)                  \
    X(scan_flat, OF(SCAN) | OF(EXSCAN), ANY_CALL, A_VECTOR_A_MEMBER, emit_phases, take_from_all, give_to_all,        \
      reduce_landed)                                                                                                 \
    X(allgather_flat, OF(ALLGATHER) | OF(ALLGATHERV), ANY_CALL, NO_SCRATCH, emit_phases, swap_with_all)              \
    X(alltoall_flat, OF(ALLTOALL) | OF(ALLTOALLV), ANY_CALL, NO_SCRATCH, emit_phases, take_from_all, give_to_all)    \
    X(swap_ring, OF(ALLGATHER) | OF(ALLTOALL), ANY_CALL, NO_SCRATCH, emit_phases, ring)                              \
    X(alltoall_pairs, OF(ALLTOALL), POWER_OF_TWO, NO_SCRATCH, emit_phases, pairs)                                    \
    X(alltoall_bruck, OF(ALLTOALL), ANY_CALL, THREE_VECTORS, emit_bruck, NULL)                                       \
    X(reduce_scatter_flat, OF(REDUCE_SCATTER), ANY_CALL, A_VECTOR_A_MEMBER, emit_phases, fan_in, reduce_landed,      \
      fan_out)                                                                                                       \
    X(reduce_scatter_pairs, OF(REDUCE_SCATTERV), REORDERS, ONE_BLOCK, emit_phases, reduce_scatter_ring)              \
    X(reduce_scatter_doubling, OF(REDUCE_SCATTERV), REORDERS, THREE_VECTORS, emit_reduce_scatter_doubling, NULL)

#define DEFINE(name, kinds, demand, scratch, emit, ...)                                          \
    static bool name##_applies(const sh_collective *call) { return suits(call, kinds, demand); } \
    static const recipe name = {{"simgrid_" #name, name##_applies, prepare, emit}, scratch, {__VA_ARGS__}};
RECIPES(DEFINE)

#define LIST(name, ...) &(name).algorithm,
const sh_algorithm *const sh_simgrid_algorithms[] = {RECIPES(LIST) NULL};

const sh_algorithm *sh_simgrid_find(sh_kind kind, const char *name) {
    static const struct {
        sh_kind kind;
        const char *name;
        const recipe *recipe;
    } NAMES[] = {
        {SH_BARRIER, "ompi_basic_linear", &barrier_flat}, {SH_BROADCAST, "binomial_tree", &broadcast_binomial},
        {SH_BROADCAST, "flattree", &spread_flat},         {SH_REDUCE, "flat_tree", &reduce_serial},
        {SH_ALLREDUCE, "rdb", &allreduce_doubling},       {SH_ALLGATHER, "ring", &swap_ring},
        {SH_ALLTOALL, "basic_linear", &alltoall_flat},    {SH_ALLTOALL, "ring", &swap_ring},
        {SH_ALLTOALL, "pair", &alltoall_pairs},           {SH_ALLTOALL, "bruck", &alltoall_bruck},
    };
    for (size_t i = 0; i < SH_COUNT_OF(NAMES); i++)
        if (NAMES[i].kind == kind && strcmp(NAMES[i].name, name) == 0) return &NAMES[i].recipe->algorithm;
    return NULL;
}

/* Where SimGrid's table departs from the flat algorithm. It gives up where it chose pairs for a number of ranks that
 * is no power of two; the ring is the same idea for those. */
static const recipe *select_alltoall(const sh_collective *call) {
    static const struct {
        int least_ranks, ranks_below;
        size_t least_bytes, bytes_below;
        const recipe *recipe;
    } TABLE[] = {
        {2, 3, 0, 2, &alltoall_pairs},
        {2, 3, 4, 16, &alltoall_pairs},
        {2, 3, 64, 256, &alltoall_pairs},
        {2, 3, 4096, 32768, &alltoall_pairs},
        {2, 3, 1048576, SIZE_MAX, &alltoall_pairs},
        {3, 8, 524288, 1048576, &alltoall_pairs},
        {64, 256, 262144, SIZE_MAX, &alltoall_pairs},
        {256, 512, 32768, SIZE_MAX, &alltoall_pairs},
        {512, 1024, 262144, SIZE_MAX, &alltoall_pairs},
        {16, 32, 4, 512, &alltoall_bruck},
        {32, 64, 0, 512, &alltoall_bruck},
        {64, 512, 0, 1024, &alltoall_bruck},
        {512, 2048, 0, 512, &alltoall_bruck},
        {2048, 4096, 0, 1024, &alltoall_bruck},
        {4096, INT32_MAX, 0, 2048, &alltoall_bruck},
    };
    int size = call->team->size;
    for (size_t i = 0; i < SH_COUNT_OF(TABLE); i++)
        if (size >= TABLE[i].least_ranks && size < TABLE[i].ranks_below && call->bytes >= TABLE[i].least_bytes &&
            call->bytes < TABLE[i].bytes_below)
            return TABLE[i].recipe->algorithm.applies(call) ? TABLE[i].recipe : &swap_ring;
    return &alltoall_flat;
}

const sh_algorithm *sh_simgrid_select(const sh_collective *call) {
    enum { MOST_ELEMENTS_BY_DOUBLING = 524288 };
    if (call->kind == SH_ALLTOALL) return &select_alltoall(call)->algorithm;
    if (call->kind == SH_REDUCE_SCATTERV && vector_bytes(call) / sh_unit_bytes(call) <= MOST_ELEMENTS_BY_DOUBLING)
        return &reduce_scatter_doubling.algorithm;
    /* Each other kind's default is its first recipe. */
    const sh_algorithm *const *algorithm = sh_simgrid_algorithms;
    while (*algorithm && !(*algorithm)->applies(call)) algorithm++;
    return *algorithm;
}
