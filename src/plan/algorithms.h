/* The algorithms that use messages, and what they share. Each is described where it is defined. */
#ifndef SH_PLAN_ALGORITHMS_H
#define SH_PLAN_ALGORITHMS_H

#include "plan/steps.h"
#include "plan/tuning.h"

extern const sh_algorithm sh_flat_tree, sh_binomial_tree, sh_binary_tree, sh_chain, sh_given_tree;
extern const sh_algorithm sh_star, sh_bundled_tree;
extern const sh_algorithm sh_dissemination, sh_doubling_allreduce, sh_doubling_scan, sh_chain_scan;
extern const sh_algorithm sh_circulant, sh_ring, sh_ring_allreduce;
extern const sh_algorithm sh_pairwise, sh_pairwise_reduce, sh_bruck, sh_neighbours;
extern const sh_algorithm sh_through_root, sh_across_sides, sh_by_hosts;

static inline int sh_bit_length(int value) { return value ? 32 - __builtin_clz((unsigned)value) : 0; }

/* How often one must double to reach `count`. */
static inline int sh_doublings(int count) { return sh_bit_length(count - 1); }

/* For a value from -count up to 2 * count. */
static inline int sh_wrap(int value, int count) {
    if (value < 0) return value + count;
    return value < count ? value : value - count;
}

/* One side, on which every member contributes. */
static inline bool sh_is_among_equals(const sh_collective *call) {
    return !call->team->first_side && !call->coordinator;
}

/* Whether a reduction may group its operands freely, and whether it may also swap them. */
static inline bool sh_may_regroup(const sh_collective *call) {
    return !call->team->reproducible || sh_places(call) <= 2;
}

static inline bool sh_may_reorder(const sh_collective *call) {
    return call->commutative && !call->order && !call->team->reproducible;
}

static inline void sh_plan_keep_place(sh_plan *plan) { plan->place = sh_place_of(plan->call, plan->call->team->rank); }

/* The current turn's chunk of a vector, and what follows that turn. */
static inline sh_span sh_turn_chunk(const sh_plan *plan) {
    return sh_chunk(plan->call->bytes, plan->chunk_bytes, plan->turn);
}

static inline sh_advance sh_chunk_ends(const sh_plan *plan) {
    return sh_turn_ends(plan, sh_chunk_count(plan->call->bytes, plan->chunk_bytes));
}

static inline size_t sh_longest_chunk_bytes(const sh_plan *plan) {
    return sh_min(plan->chunk_bytes, plan->call->bytes);
}

/* How much to exchange with each of the members at a time, where all of it is then reduced. */
static inline size_t sh_share_bytes(int members) {
    return sh_clamp(SH_SEGMENT_BYTES / (size_t)members, SH_LEAST_CHUNK_BYTES, SH_REDUCE_CHUNK_BYTES);
}

/* An allreduce that shares out the reducing does so a segment at a time. Returns the size of the longest share. */
static inline size_t sh_plan_segments(sh_plan *plan, int members) {
    plan->chunk_bytes = sh_chunk_bytes(plan->call, sh_share_bytes(members) * (size_t)members);
    return sh_shares((sh_span){0, sh_longest_chunk_bytes(plan)}, sh_unit_bytes(plan->call), members, 0, 1).bytes;
}

/* Moves the block that a member has for itself. If its two ends differ in size it goes as a message, so that this
 * disagreement is reported like any other. */
static inline void sh_steps_keep(sh_steps *steps, int rank, sh_region to, size_t to_bytes, sh_region from,
                                 size_t from_bytes) {
    if (to_bytes == from_bytes) {
        sh_steps_copy(steps, to, from, to_bytes);
    } else {
        sh_steps_receive(steps, rank, to, to_bytes);
        sh_steps_send(steps, rank, from, from_bytes);
    }
}

/* Follows the transfers with the peer of that index, and waits where they fill a window. */
static inline void sh_steps_limit(sh_steps *steps, int peer_index) {
    if (peer_index % SH_WINDOW_PEERS == SH_WINDOW_PEERS - 1) sh_steps_wait(steps);
}

#endif
