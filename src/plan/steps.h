/* What algorithms are written with: appending steps, naming a member's blocks, and cutting them into chunks.
 * In place, coordinators, orders and two sides are understood here, so that an algorithm need only count places.
 *
 * A contributor's place is its position in the order of reducing, and the index of its block. */
#ifndef SH_PLAN_STEPS_H
#define SH_PLAN_STEPS_H

#include "plan/plan.h"

/* Regions */

static inline sh_region sh_input_at(size_t offset) { return (sh_region){SH_INPUT, 0, offset}; }
static inline sh_region sh_output_at(size_t offset) { return (sh_region){SH_OUTPUT, 0, offset}; }
static inline sh_region sh_scratch_at(size_t offset) { return (sh_region){SH_SCRATCH, 0, offset}; }
static inline sh_region sh_slot_at(int member, size_t offset) { return (sh_region){SH_SLOT, member, offset}; }

static inline sh_region sh_region_plus(sh_region region, size_t offset) {
    region.offset += offset;
    return region;
}

static inline bool sh_region_equals(sh_region a, sh_region b) {
    return a.buffer == b.buffer && a.block == b.block && a.offset == b.offset;
}

/* Steps */

static inline void sh_steps_add(sh_steps *steps, sh_step step) { steps->step[steps->count++] = step; }

static inline void sh_steps_send(sh_steps *steps, int peer, sh_region from, size_t bytes) {
    sh_steps_add(steps, (sh_step){.action = SH_STEP_SEND, .peer = peer, .bytes = bytes, .from = from});
}

static inline void sh_steps_receive(sh_steps *steps, int peer, sh_region to, size_t bytes) {
    sh_steps_add(steps, (sh_step){.action = SH_STEP_RECEIVE, .peer = peer, .bytes = bytes, .to = to});
}

static inline void sh_steps_wait(sh_steps *steps) { sh_steps_add(steps, (sh_step){.action = SH_STEP_WAIT}); }

/* Adds nothing where there are no bytes, or they are there already. */
static inline void sh_steps_copy(sh_steps *steps, sh_region to, sh_region from, size_t bytes) {
    if (bytes == 0 || sh_region_equals(to, from)) return;
    sh_steps_add(steps, (sh_step){.action = SH_STEP_COPY, .bytes = bytes, .to = to, .from = from});
}

/* Adds nothing where there are no bytes. */
static inline void sh_steps_reduce(sh_steps *steps, sh_region to, sh_region left, sh_region right, size_t bytes) {
    if (bytes == 0) return;
    sh_steps_add(steps, (sh_step){.action = SH_STEP_REDUCE, .bytes = bytes, .to = to, .from = left, .with = right});
}

/* Ends a turn, which may be the last. */
static inline sh_advance sh_turn_ends(const sh_plan *plan, size_t turns) {
    return plan->turn + 1 < turns ? SH_NEXT_TURN : SH_FINISHED;
}

/* Appends the plan's current item and moves on. */
static inline void sh_plan_emit(sh_plan *plan, sh_steps *steps) {
    sh_advance advance = plan->algorithm->emit(plan, steps);
    plan->item = advance == SH_NEXT_ITEM ? plan->item + 1 : 0;
    plan->turn += advance == SH_NEXT_TURN;
    plan->finished = advance == SH_FINISHED;
}

/* Kinds */

static inline bool sh_kind_among(sh_kind kind, unsigned kinds) { return kinds >> kind & 1; }
static inline bool sh_kind_scatters(sh_kind kind) { return kind == SH_SCATTER || kind == SH_SCATTERV; }
static inline bool sh_kind_gathers(sh_kind kind) { return kind == SH_GATHER || kind == SH_GATHERV; }

static inline bool sh_kind_has_root(sh_kind kind) {
    return kind == SH_BROADCAST || kind == SH_REDUCE || sh_kind_scatters(kind) || sh_kind_gathers(kind);
}

static inline bool sh_kind_reduces(sh_kind kind) {
    return sh_kind_among(kind, 1U << SH_REDUCE | 1U << SH_ALLREDUCE | 1U << SH_SCAN | 1U << SH_EXSCAN |
                                   1U << SH_REDUCE_SCATTER | 1U << SH_REDUCE_SCATTERV);
}

static inline bool sh_kind_has_own_blocks(sh_kind kind) {
    return sh_kind_among(kind, 1U << SH_SCATTERV | 1U << SH_GATHERV | 1U << SH_ALLGATHERV | 1U << SH_ALLTOALLV |
                                   1U << SH_REDUCE_SCATTERV | 1U << SH_NEIGHBOURS);
}

/* Places. With two sides the contributors are the side that faces the root or, where there is none, this member. */

static inline bool sh_first_side_contributes(const sh_collective *call) {
    return (sh_kind_has_root(call->kind) ? call->root : call->team->rank) >= call->team->first_side;
}

static inline int sh_places(const sh_collective *call) {
    const sh_team *team = call->team;
    if (!team->first_side) return team->size - call->coordinator;
    return sh_first_side_contributes(call) ? team->first_side : team->size - team->first_side;
}

static inline int sh_member_at(const sh_collective *call, int place) {
    if (call->team->first_side) return sh_first_side_contributes(call) ? place : call->team->first_side + place;
    if (call->order) return call->order[place];
    return place + (call->coordinator && place >= call->root);
}

/* SH_NOBODY for one that does not contribute. Where there is an order this searches it. */
int sh_place_of(const sh_collective *call, int member);

/* Blocks */

typedef struct sh_span {
    size_t offset, bytes;
} sh_span;

/* The blocks from `first` up to `end`, in a buffer of blocks. */
static inline sh_span sh_blocks(const sh_collective *call, int first, int end) {
    const int *starts = call->block_starts;
    size_t from = (size_t)(starts ? starts[first] : first), to = (size_t)(starts ? starts[end] : end);
    return (sh_span){from * call->bytes, (to - from) * call->bytes};
}

static inline size_t sh_total_bytes(const size_t *sizes, int count) {
    size_t total = 0;
    for (int block = 0; block < count; block++) total += sizes[block];
    return total;
}

static inline size_t sh_largest_bytes(const size_t *sizes, int count) {
    size_t largest = 0;
    for (int block = 0; block < count; block++) largest = sh_max(largest, sizes[block]);
    return largest;
}

static inline bool sh_is_in_place(const sh_collective *call) {
    if (!call->in_place || call->team->first_side) return false;
    bool is_root = call->team->rank == call->root;
    return call->coordinator && is_root ? false : is_root || !sh_kind_has_root(call->kind);
}

/* Block `place` of an OUTPUT of blocks or own blocks, and its size. */
static inline sh_region sh_output_block(const sh_collective *call, int place) {
    if (sh_kind_has_own_blocks(call->kind)) return (sh_region){SH_OUTPUT, place, 0};
    return sh_output_at(sh_blocks(call, place, place).offset);
}

static inline size_t sh_output_block_bytes(const sh_collective *call, int place) {
    return sh_kind_has_own_blocks(call->kind) ? call->output_bytes[place] : call->bytes;
}

/* Block `place` of an INPUT of blocks or own blocks, wherever it is, and its size. In an SH_REDUCE_SCATTERV in place,
 * finding it takes adding up the sizes before it. */
sh_region sh_input_block(const sh_collective *call, int place);

static inline size_t sh_input_block_bytes(const sh_collective *call, int place) {
    if (!sh_kind_has_own_blocks(call->kind)) return call->bytes;
    return call->kind == SH_ALLTOALLV && sh_is_in_place(call) ? call->output_bytes[place] : call->input_bytes[place];
}

/* The one block that the member at `place`, this one, gives to a reduction, gather or allgather, wherever it is. */
static inline sh_region sh_given_block(const sh_collective *call, int place) {
    if (!sh_is_in_place(call)) return sh_input_at(0);
    return sh_kind_reduces(call->kind) ? sh_output_at(0) : sh_output_block(call, place);
}

/* Chunks */

static inline size_t sh_unit_bytes(const sh_collective *call) { return sh_max(call->element_bytes, 1); }

/* The caller's chunk size, or else the plan's, in whole elements and at least one. */
static inline size_t sh_chunk_bytes(const sh_collective *call, size_t preferred_bytes) {
    size_t bytes = call->chunk_bytes ? call->chunk_bytes : preferred_bytes, element = sh_unit_bytes(call);
    return sh_max(bytes - bytes % element, element);
}

/* No bytes make one empty chunk, so that members still meet and compare their calls. */
static inline size_t sh_chunk_count(size_t bytes, size_t chunk_bytes) {
    return bytes <= chunk_bytes ? 1 : sh_divide_up(bytes, chunk_bytes);
}

static inline sh_span sh_chunk(size_t bytes, size_t chunk_bytes, size_t index) {
    size_t offset = index * chunk_bytes;
    return (sh_span){offset, sh_min(chunk_bytes, bytes - offset)};
}

/* Shares `first` up to `end` of a span that is cut into `shares` nearly equal ones, between elements. */
static inline sh_span sh_shares(sh_span whole, size_t element_bytes, int shares, int first, int end) {
    size_t elements = whole.bytes / element_bytes, each = elements / (size_t)shares, spare = elements % (size_t)shares;
    size_t from = (size_t)first * each + sh_min((size_t)first, spare);
    size_t to = (size_t)end * each + sh_min((size_t)end, spare);
    return (sh_span){whole.offset + from * element_bytes, (to - from) * element_bytes};
}

#endif
