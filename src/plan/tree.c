/* Broadcast, reduce, scatter and gather on a tree of any shape from topology.h, a chunk a turn. Data flows one way, so
 * a sender never waits for a word from its receiver. A reduce combines a node's subtrees and its own block in order
 * from the left, which on a flat tree is the plain left fold. */
#include "plan/algorithms.h"
#include "plan/topology.h"

static sh_node own_node(const sh_plan *plan) { return sh_node_find(plan->call, plan->fan_out, plan->place); }
static int parent_member(const sh_node *node) { return sh_node_member(node, node->parent); }
static int child_member(const sh_node *node, int child) {
    return sh_node_member(node, sh_node_child(node, child).first);
}

/* Broadcast: an item is a child, the farthest first. The next chunk arrives while this one leaves. */

static void receive_chunk(const sh_plan *plan, const sh_node *node, size_t index, sh_steps *steps) {
    size_t bytes = plan->call->bytes;
    if (sh_node_is_root(node) || index == sh_chunk_count(bytes, plan->chunk_bytes)) return;
    sh_span chunk = sh_chunk(bytes, plan->chunk_bytes, index);
    sh_steps_receive(steps, parent_member(node), sh_output_at(chunk.offset), chunk.bytes);
}

static sh_advance broadcast(const sh_plan *plan, const sh_node *node, sh_steps *steps) {
    if (plan->item == 0) {
        if (plan->turn == 0) receive_chunk(plan, node, 0, steps);
        if (plan->turn > 0 || !sh_node_is_root(node)) sh_steps_wait(steps);
        receive_chunk(plan, node, plan->turn + 1, steps);
    }
    if (node->children == 0) return sh_chunk_ends(plan);
    sh_span chunk = sh_turn_chunk(plan);
    sh_steps_send(steps, child_member(node, node->children - 1 - plan->item), sh_output_at(chunk.offset), chunk.bytes);
    sh_steps_limit(steps, plan->item);
    return plan->item + 1 < node->children ? SH_NEXT_ITEM : sh_chunk_ends(plan);
}

/* Reduce: an item is a child, whose chunk is reduced while the next one arrives. SCRATCH holds a chunk for the running
 * result, where that cannot be in OUTPUT, and then two that take turns to receive. */

static bool receives_into_output(const sh_node *node, int child) {
    return child == 0 && sh_node_is_root(node) && !sh_is_in_place(node->call);
}

static bool sums_in_scratch(const sh_node *node) {
    return sh_node_is_root(node) ? sh_is_in_place(node->call) && node->before > 1 : node->children > 0;
}

static size_t reduce_scratch_bytes(const sh_plan *plan, const sh_node *node) {
    size_t arrivals = (size_t)node->children * sh_chunk_count(plan->call->bytes, plan->chunk_bytes);
    if (node->children == 1 && receives_into_output(node, 0)) return 0;
    return (sums_in_scratch(node) + sh_min(arrivals, 2)) * sh_longest_chunk_bytes(plan);
}

static sh_region arrival(const sh_plan *plan, const sh_node *node, size_t turn, int child) {
    if (receives_into_output(node, child)) return sh_output_at(turn * plan->chunk_bytes);
    size_t parity = (turn * (size_t)node->children + (size_t)child) % 2;
    return sh_scratch_at((sums_in_scratch(node) + parity) * sh_longest_chunk_bytes(plan));
}

static void receive_operand(const sh_plan *plan, const sh_node *node, size_t turn, int child, sh_steps *steps) {
    size_t bytes = plan->call->bytes;
    if (turn == sh_chunk_count(bytes, plan->chunk_bytes)) return;
    sh_steps_receive(steps, child_member(node, child), arrival(plan, node, turn, child),
                     sh_chunk(bytes, plan->chunk_bytes, turn).bytes);
}

static void reduce_operand(const sh_plan *plan, const sh_node *node, sh_region own, sh_region result, sh_steps *steps) {
    int child = plan->item;
    size_t bytes = sh_turn_chunk(plan).bytes;
    sh_region operand = arrival(plan, node, plan->turn, child);
    sh_region sum = child < node->before && sums_in_scratch(node) ? sh_scratch_at(0) : result;
    if (child > 0) {
        sh_steps_reduce(steps, sum, sum, operand, bytes);
    } else if (node->before == 1) {
        sum = operand;
    } else if (node->before > 1 || plan->place == SH_NOBODY) {
        sh_steps_copy(steps, sum, operand, bytes);
    } else {
        sh_steps_reduce(steps, sum, own, operand, bytes);
    }
    if (child + 1 == node->before) sh_steps_reduce(steps, result, sum, own, bytes);
}

static sh_advance reduce(const sh_plan *plan, const sh_node *node, sh_steps *steps) {
    sh_span chunk = sh_turn_chunk(plan);
    sh_region own = sh_region_plus(sh_given_block(plan->call, plan->place), chunk.offset), result = own;
    bool last = plan->item + 1 >= node->children;
    if (node->children > 0) {
        result = sh_node_is_root(node) ? sh_output_at(chunk.offset) : sh_scratch_at(0);
        if (plan->turn == 0 && plan->item == 0) receive_operand(plan, node, 0, 0, steps);
        sh_steps_wait(steps);
        receive_operand(plan, node, plan->turn + last, last ? 0 : plan->item + 1, steps);
        reduce_operand(plan, node, own, result, steps);
    } else if (plan->turn % 2 == 0 && plan->turn > 0) {
        sh_steps_wait(steps);
    }
    if (!last) return SH_NEXT_ITEM;
    if (!sh_node_is_root(node)) sh_steps_send(steps, parent_member(node), result, chunk.bytes);
    if (sh_node_is_root(node) && plan->place != SH_NOBODY)
        sh_steps_copy(steps, sh_output_at(chunk.offset), result, chunk.bytes);
    return sh_chunk_ends(plan);
}

/* Scatter and gather: an item is a block of the subtree, whose chunk travels by itself between the root and its owner.
 * A node on the way passes chunks on through two of SCRATCH. */

static int first_block(const sh_node *node) { return node->run.first < 0 ? 0 : node->run.first; }

static size_t block_bytes(const sh_node *node, int position) {
    const sh_collective *call = node->call;
    if (!sh_kind_has_own_blocks(call->kind)) return call->bytes;
    int place = sh_node_place(node, position);
    if (sh_node_is_root(node)) return (call->kind == SH_SCATTERV ? call->input_bytes : call->output_bytes)[place];
    return position == node->position ? call->bytes : call->all_bytes[place];
}

static size_t longest_block_bytes(const sh_node *node) {
    if (!sh_kind_has_own_blocks(node->call->kind)) return node->call->bytes;
    size_t longest = 0;
    for (int position = first_block(node); position < node->run.end; position++)
        longest = sh_max(longest, block_bytes(node, position));
    return longest;
}

static void transfer(sh_steps *steps, bool sends, int peer, sh_region region, size_t bytes) {
    if (sends) sh_steps_send(steps, peer, region, bytes);
    if (!sends) sh_steps_receive(steps, peer, region, bytes);
}

static sh_region block_at_root(const sh_collective *call, int place) {
    return sh_kind_scatters(call->kind) ? sh_input_block(call, place) : sh_output_block(call, place);
}

static sh_region block_at_owner(const sh_collective *call) {
    return sh_kind_scatters(call->kind) ? sh_output_at(0) : sh_input_at(0);
}

/* Copies a member's own block to or from where it lies among others. */
static void copy_own_block(const sh_collective *call, sh_region among_others, size_t bytes, sh_steps *steps) {
    int rank = call->team->rank;
    size_t own_bytes = sh_kind_has_own_blocks(call->kind) ? call->bytes : bytes;
    if (sh_is_in_place(call)) return;
    if (sh_kind_scatters(call->kind)) sh_steps_keep(steps, rank, block_at_owner(call), own_bytes, among_others, bytes);
    if (sh_kind_gathers(call->kind)) sh_steps_keep(steps, rank, among_others, bytes, block_at_owner(call), own_bytes);
}

static void relay_chunk(const sh_plan *plan, const sh_node *node, int position, sh_span chunk, sh_steps *steps) {
    const sh_collective *call = plan->call;
    bool down = sh_kind_scatters(call->kind);
    if (position == node->position) {
        if (sh_node_is_root(node)) return;
        transfer(steps, !down, parent_member(node), sh_region_plus(block_at_owner(call), chunk.offset), chunk.bytes);
        return;
    }
    int child = sh_node_member(node, sh_node_toward(node, position).first);
    if (sh_node_is_root(node)) {
        sh_region block = block_at_root(call, sh_node_place(node, position));
        transfer(steps, down, child, sh_region_plus(block, chunk.offset), chunk.bytes);
        return;
    }
    sh_region slot = sh_scratch_at((size_t)(plan->item % 2) * plan->chunk_bytes);
    sh_steps_receive(steps, down ? parent_member(node) : child, slot, chunk.bytes);
    sh_steps_wait(steps);
    sh_steps_send(steps, down ? child : parent_member(node), slot, chunk.bytes);
}

static sh_advance relay(const sh_plan *plan, const sh_node *node, sh_steps *steps) {
    const sh_collective *call = plan->call;
    int position = first_block(node) + plan->item;
    size_t bytes = block_bytes(node, position);
    if (plan->turn > 0 && plan->item == 0) sh_steps_wait(steps);
    if (plan->turn < sh_chunk_count(bytes, plan->chunk_bytes)) {
        relay_chunk(plan, node, position, sh_chunk(bytes, plan->chunk_bytes, plan->turn), steps);
    } else if (!sh_node_is_root(node)) {
        sh_steps_wait(steps); /* the next block uses the slot of the one before */
    }
    sh_steps_limit(steps, plan->item);
    if (position + 1 < node->run.end) return SH_NEXT_ITEM;
    if (plan->turn == 0 && sh_node_is_root(node) && plan->place != SH_NOBODY)
        copy_own_block(call, block_at_root(call, plan->place), block_bytes(node, node->root), steps);
    return sh_turn_ends(plan, sh_chunk_count(longest_block_bytes(node), plan->chunk_bytes));
}

/* The shapes */

static sh_advance emit(sh_plan *plan, sh_steps *steps) {
    sh_node node = own_node(plan);
    if (plan->call->kind == SH_BROADCAST) return broadcast(plan, &node, steps);
    return plan->call->kind == SH_REDUCE ? reduce(plan, &node, steps) : relay(plan, &node, steps);
}

static bool has_one_level(const sh_collective *call, int fan_out) {
    return fan_out == SH_FAN_OUT_FLAT || sh_places(call) + !sh_is_among_equals(call) <= 2;
}

static void prepare_shape(sh_plan *plan, int fan_out) {
    const sh_collective *call = plan->call;
    size_t unrelayed_bytes = call->kind == SH_REDUCE ? SH_REDUCE_CHUNK_BYTES : SIZE_MAX;
    sh_plan_keep_place(plan);
    plan->fan_out = fan_out;
    plan->chunk_bytes = sh_chunk_bytes(call, has_one_level(call, fan_out) ? unrelayed_bytes : SH_RELAY_CHUNK_BYTES);
    if (call->kind == SH_BROADCAST) return;
    sh_node node = own_node(plan);
    if (call->kind == SH_REDUCE) {
        plan->scratch_bytes = reduce_scratch_bytes(plan, &node);
    } else if (node.children > 0 && !sh_node_is_root(&node)) {
        /* No block here is cut differently for this, and the slots are no longer than they need be. */
        plan->chunk_bytes = sh_min(plan->chunk_bytes, longest_block_bytes(&node));
        plan->scratch_bytes = 2 * plan->chunk_bytes;
    }
}

static bool shape_applies(const sh_collective *call, int fan_out) {
    if (!sh_kind_has_root(call->kind) || call->root == SH_NOBODY) return false;
    if (fan_out == SH_FAN_OUT_FLAT) return true;
    if (call->kind != SH_REDUCE) return !sh_kind_has_own_blocks(call->kind) || call->all_bytes;
    return sh_may_regroup(call) && (fan_out != 1 || sh_may_reorder(call) || sh_place_of(call, call->root) <= 0);
}

static bool flat_applies(const sh_collective *call) { return shape_applies(call, SH_FAN_OUT_FLAT); }
static bool branching_applies(const sh_collective *call) { return shape_applies(call, 2); }
static bool chain_applies(const sh_collective *call) { return shape_applies(call, 1); }
static bool given_applies(const sh_collective *call) { return shape_applies(call, call->fan_out); }

static void prepare_flat(sh_plan *plan) { prepare_shape(plan, SH_FAN_OUT_FLAT); }
static void prepare_binomial(sh_plan *plan) { prepare_shape(plan, SH_FAN_OUT_AUTOMATIC); }
static void prepare_binary(sh_plan *plan) { prepare_shape(plan, 2); }
static void prepare_chain(sh_plan *plan) { prepare_shape(plan, 1); }
static void prepare_given(sh_plan *plan) { prepare_shape(plan, plan->call->fan_out); }

const sh_algorithm sh_flat_tree = {"flat tree", flat_applies, prepare_flat, emit};
const sh_algorithm sh_binomial_tree = {"binomial tree", branching_applies, prepare_binomial, emit};
const sh_algorithm sh_binary_tree = {"binary tree", branching_applies, prepare_binary, emit};
const sh_algorithm sh_chain = {"chain", chain_applies, prepare_chain, emit};
const sh_algorithm sh_given_tree = {"given tree", given_applies, prepare_given, emit};

/* The flat scatterv and gatherv again, for whole blocks among equals. They have no plan in shared buffers, and finding
 * a place in a tree would be a quarter of the work of a short one. An item is a member after the root. */

static bool star_applies(const sh_collective *call) {
    return (call->kind == SH_SCATTERV || call->kind == SH_GATHERV) && sh_is_among_equals(call) && !call->order &&
           !call->chunk_bytes;
}

static sh_advance emit_star(sh_plan *plan, sh_steps *steps) {
    const sh_collective *call = plan->call;
    bool down = call->kind == SH_SCATTERV;
    if (call->team->rank != call->root) {
        transfer(steps, !down, call->root, block_at_owner(call), call->bytes);
        return SH_FINISHED;
    }
    int member = sh_wrap(call->root + 1 + plan->item, call->team->size);
    size_t bytes = (down ? call->input_bytes : call->output_bytes)[member];
    if (member == call->root) {
        copy_own_block(call, block_at_root(call, member), bytes, steps);
        return SH_FINISHED;
    }
    transfer(steps, down, member, block_at_root(call, member), bytes);
    sh_steps_limit(steps, plan->item);
    return SH_NEXT_ITEM;
}

const sh_algorithm sh_star = {"star", star_applies, NULL, emit_star};

/* Scatter and gather of short blocks on a binomial tree, with a subtree's blocks in one message. An item is a child.
 * A node between the root and the leaves keeps its subtree's blocks in SCRATCH. */

static bool bundled_applies(const sh_collective *call) {
    return (call->kind == SH_SCATTER || call->kind == SH_GATHER) && call->root != SH_NOBODY;
}

static size_t run_bytes(const sh_node *node, sh_run run) { return sh_blocks(node->call, run.first, run.end).bytes; }

static sh_region bundle_at(const sh_node *node, int position) {
    const sh_collective *call = node->call;
    if (sh_node_is_root(node))
        return (sh_region){call->kind == SH_SCATTER ? SH_INPUT : SH_OUTPUT, 0, sh_blocks(call, 0, position).bytes};
    return node->children ? sh_scratch_at(sh_blocks(call, node->position, position).bytes) : block_at_owner(call);
}

static void prepare_bundled(sh_plan *plan) {
    sh_plan_keep_place(plan);
    plan->fan_out = SH_FAN_OUT_AUTOMATIC;
    sh_node node = own_node(plan);
    if (node.children > 0 && !sh_node_is_root(&node)) plan->scratch_bytes = run_bytes(&node, node.run);
}

static sh_advance emit_bundled(sh_plan *plan, sh_steps *steps) {
    const sh_collective *call = plan->call;
    sh_node node = own_node(plan);
    bool down = call->kind == SH_SCATTER, has_parent = !sh_node_is_root(&node);
    if (down && has_parent && plan->item == 0) {
        sh_steps_receive(steps, parent_member(&node), bundle_at(&node, node.position), run_bytes(&node, node.run));
        sh_steps_wait(steps);
    }
    if (plan->item < node.children) {
        sh_run run = sh_node_child(&node, node.children - 1 - plan->item);
        transfer(steps, down, sh_node_member(&node, run.first), bundle_at(&node, run.first), run_bytes(&node, run));
        return SH_NEXT_ITEM;
    }
    if (plan->place == SH_NOBODY) return SH_FINISHED;
    copy_own_block(call, bundle_at(&node, plan->place), sh_blocks(call, plan->place, plan->place + 1).bytes, steps);
    if (!down && has_parent) {
        sh_steps_wait(steps);
        sh_steps_send(steps, parent_member(&node), bundle_at(&node, node.position), run_bytes(&node, node.run));
    }
    return SH_FINISHED;
}

const sh_algorithm sh_bundled_tree = {"bundled tree", bundled_applies, prepare_bundled, emit_bundled};
