/* Rings, for long data between hosts: each link carries one steady flow, which TCP keeps up far better than flows that
 * take turns. They take p - 1 steps to go round p members. */
#include "plan/algorithms.h"
#include "plan/placement.h"

/* Allgather round a ring that visits the hosts one after another, so that a block enters each host once. In turn t a
 * member passes on the block of the one t behind it. */

static bool ring_applies(const sh_collective *call) {
    return (call->kind == SH_ALLGATHER || call->kind == SH_ALLGATHERV) && sh_is_among_equals(call);
}

static int place_on_ring(const sh_plan *plan, int distance) {
    const sh_team *team = plan->call->team;
    if (!team->placement || plan->call->order) return sh_wrap(plan->place + distance, team->size);
    return team->placement->members[sh_wrap(team->placement->index_of[team->rank] + distance, team->size)];
}

static sh_advance emit_ring(sh_plan *plan, sh_steps *steps) {
    const sh_collective *call = plan->call;
    int behind = (int)plan->turn, leaving = place_on_ring(plan, -behind);
    sh_region block = behind ? sh_output_block(call, leaving) : sh_given_block(call, leaving);
    size_t held_bytes = sh_output_block_bytes(call, leaving);
    size_t bytes = behind || sh_is_in_place(call) ? held_bytes : call->bytes;
    if (call->team->size > 1) {
        int arriving = place_on_ring(plan, -behind - 1);
        sh_steps_receive(steps, sh_member_at(call, place_on_ring(plan, -1)), sh_output_block(call, arriving),
                         sh_output_block_bytes(call, arriving));
        sh_steps_send(steps, sh_member_at(call, place_on_ring(plan, 1)), block, bytes);
    }
    sh_steps_keep(steps, call->team->rank, sh_output_block(call, leaving), held_bytes, block, bytes);
    sh_steps_wait(steps);
    return sh_turn_ends(plan, (size_t)call->team->size - 1);
}

const sh_algorithm sh_ring = {"ring", ring_applies, sh_plan_keep_place, emit_ring};

/* Allreduce: each share of a segment goes round once, gathering operands, and once more as the result. A share moves in
 * two halves, so that one is reduced while the other travels. A turn is a segment and an item a half. */

static bool allreduce_applies(const sh_collective *call) {
    return call->kind == SH_ALLREDUCE && sh_is_among_equals(call) && sh_may_reorder(call) && call->team->size > 1;
}

/* What arrives in an item is what leaves two items later. */
static sh_span half_leaving(const sh_plan *plan, int item) {
    int size = plan->call->team->size, half = 2 * sh_wrap(plan->place - item / 2 % size, size) + item % 2;
    return sh_shares(sh_turn_chunk(plan), sh_unit_bytes(plan->call), 2 * size, half, half + 1);
}

static size_t longest_half_bytes(const sh_plan *plan) {
    sh_span segment = {0, sh_longest_chunk_bytes(plan)};
    return sh_shares(segment, sh_unit_bytes(plan->call), 2 * plan->call->team->size, 0, 1).bytes;
}

static void prepare_allreduce(sh_plan *plan) {
    const sh_collective *call = plan->call;
    sh_plan_keep_place(plan);
    size_t size = (size_t)call->team->size;
    plan->chunk_bytes = sh_chunk_bytes(call, size * (size > 2 ? SH_RING_SHARE_BYTES : SH_PAIR_RING_SHARE_BYTES));
    if (sh_is_in_place(call)) plan->scratch_bytes = 2 * longest_half_bytes(plan);
}

static bool brings_operand(const sh_plan *plan, int item) { return item / 2 < plan->call->team->size - 1; }

static sh_region arrival(const sh_plan *plan, int item) {
    if (brings_operand(plan, item) && sh_is_in_place(plan->call))
        return sh_scratch_at((size_t)(item % 2) * longest_half_bytes(plan));
    return sh_output_at(half_leaving(plan, item + 2).offset);
}

static sh_advance emit_allreduce(sh_plan *plan, sh_steps *steps) {
    int item = plan->item, size = plan->call->team->size;
    sh_region own = sh_given_block(plan->call, plan->place);
    sh_span leaving = half_leaving(plan, item), next = half_leaving(plan, item + 1);
    sh_steps_receive(steps, sh_wrap(plan->place - 1, size), arrival(plan, item), half_leaving(plan, item + 2).bytes);
    sh_steps_send(steps, sh_wrap(plan->place + 1, size),
                  sh_region_plus(item < 2 ? own : sh_output_at(0), leaving.offset), leaving.bytes);
    if (item > 0 && brings_operand(plan, item - 1))
        sh_steps_reduce(steps, sh_output_at(next.offset), arrival(plan, item - 1), sh_region_plus(own, next.offset),
                        next.bytes);
    sh_steps_wait(steps);
    return item + 1 < 4 * (size - 1) ? SH_NEXT_ITEM : sh_chunk_ends(plan);
}

const sh_algorithm sh_ring_allreduce = {"ring allreduce", allreduce_applies, prepare_allreduce, emit_allreduce};
