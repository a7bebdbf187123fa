/* Plans in which every member has something for every other, or for each of its neighbours.
 *
 * In round r of a pairwise plan the members whose places add up to r meet. Every round pairs them all off, so the
 * earliest unfinished one can always finish, however many later ones a member has started. */
#include "plan/algorithms.h"

/* All-to-all and allgather, with each block sent straight to its taker. An item is a round. With two sides, `place`
 * counts within the member's own side. */

static bool is_alltoall(sh_kind kind) { return kind == SH_ALLTOALL || kind == SH_ALLTOALLV; }

static bool pairwise_applies(const sh_collective *call) {
    return (is_alltoall(call->kind) || call->kind == SH_ALLGATHER || call->kind == SH_ALLGATHERV) && !call->coordinator;
}

static void prepare_pairwise(sh_plan *plan) {
    const sh_collective *call = plan->call;
    const sh_team *team = call->team;
    if (team->first_side) {
        plan->place = team->rank < team->first_side ? team->rank : team->rank - team->first_side;
        return;
    }
    sh_plan_keep_place(plan);
    if (is_alltoall(call->kind) && sh_is_in_place(call))
        plan->scratch_bytes =
            call->kind == SH_ALLTOALL ? call->bytes : sh_largest_bytes(call->output_bytes, team->size);
}

static sh_region block_for(const sh_plan *plan, int place) {
    return is_alltoall(plan->call->kind) ? sh_input_block(plan->call, place) : sh_given_block(plan->call, plan->place);
}

static size_t bytes_for(const sh_plan *plan, int place) {
    const sh_collective *call = plan->call;
    if (is_alltoall(call->kind)) return sh_input_block_bytes(call, place);
    return sh_is_in_place(call) ? sh_output_block_bytes(call, plan->place) : call->bytes;
}

static void swap_blocks(const sh_plan *plan, int place, sh_steps *steps) {
    const sh_collective *call = plan->call;
    sh_region leaving = block_for(plan, place), arriving = sh_output_block(call, place);
    if (sh_region_equals(leaving, arriving)) {
        sh_steps_wait(steps);
        sh_steps_copy(steps, sh_scratch_at(0), leaving, bytes_for(plan, place));
        leaving = sh_scratch_at(0);
    }
    sh_steps_receive(steps, sh_member_at(call, place), arriving, sh_output_block_bytes(call, place));
    sh_steps_send(steps, sh_member_at(call, place), leaving, bytes_for(plan, place));
}

static sh_advance emit_pairwise(sh_plan *plan, sh_steps *steps) {
    const sh_collective *call = plan->call;
    int places = sh_places(call), others = call->team->size - places, own = plan->place;
    int rounds = places > others ? places : others, place = sh_wrap(plan->item - own, rounds);
    if (others ? place < places : place != own) swap_blocks(plan, place, steps);
    sh_steps_limit(steps, plan->item);
    if (plan->item + 1 < rounds) return SH_NEXT_ITEM;
    if (!others)
        sh_steps_keep(steps, call->team->rank, sh_output_block(call, own), sh_output_block_bytes(call, own),
                      block_for(plan, own), bytes_for(plan, own));
    return SH_FINISHED;
}

const sh_algorithm sh_pairwise = {"pairwise", pairwise_applies, prepare_pairwise, emit_pairwise};

/* Reduce-scatter and allreduce with the least volume and the plain left fold. In a turn a member collects everyone's
 * operands for one piece in SCRATCH, and reduces them; in an allreduce it then hands the result round. A piece is a
 * chunk of a reduce-scatter's block, or a share of an allreduce's segment. Each of the three phases has an item a
 * place. */

static bool reduce_applies(const sh_collective *call) {
    return (call->kind == SH_ALLREDUCE || call->kind == SH_REDUCE_SCATTER || call->kind == SH_REDUCE_SCATTERV) &&
           sh_is_among_equals(call);
}

static void prepare_reduce(sh_plan *plan) {
    const sh_collective *call = plan->call;
    int places = sh_places(call);
    sh_plan_keep_place(plan);
    if (call->kind == SH_ALLREDUCE) {
        plan->scratch_bytes = (size_t)(places - 1) * sh_plan_segments(plan, places);
        return;
    }
    plan->chunk_bytes = sh_chunk_bytes(call, sh_share_bytes(places));
    plan->scratch_bytes = (size_t)(places - 1) * sh_min(plan->chunk_bytes, sh_input_block_bytes(call, plan->place));
}

/* An own block ends with a short chunk, empty if need be, so that two members who disagree on its size are bound to
 * disagree on a transfer. */
static size_t turns_for(const sh_plan *plan, size_t bytes) {
    if (plan->call->kind == SH_REDUCE_SCATTERV) return bytes / plan->chunk_bytes + 1;
    return sh_chunk_count(bytes, plan->chunk_bytes);
}

static bool has_piece(const sh_plan *plan, int place) {
    return plan->turn < turns_for(plan, sh_input_block_bytes(plan->call, place));
}

static sh_span piece(const sh_plan *plan, int place) {
    const sh_collective *call = plan->call;
    sh_span chunk = sh_chunk(sh_input_block_bytes(call, place), plan->chunk_bytes, plan->turn);
    if (call->kind != SH_ALLREDUCE) return chunk;
    return sh_shares(chunk, sh_unit_bytes(call), sh_places(call), place, place + 1);
}

static sh_region own_operand_for(const sh_plan *plan, int place) {
    const sh_collective *call = plan->call;
    sh_region block = call->kind == SH_ALLREDUCE ? sh_given_block(call, plan->place) : sh_input_block(call, place);
    return sh_region_plus(block, piece(plan, place).offset);
}

static sh_region operand_from(const sh_plan *plan, int place) {
    if (place == plan->place) return own_operand_for(plan, place);
    return sh_scratch_at((size_t)(place - (place > plan->place)) * piece(plan, plan->place).bytes);
}

static void swap_operands(const sh_plan *plan, int place, sh_steps *steps) {
    int peer = sh_member_at(plan->call, place);
    if (has_piece(plan, plan->place))
        sh_steps_receive(steps, peer, operand_from(plan, place), piece(plan, plan->place).bytes);
    if (has_piece(plan, place)) sh_steps_send(steps, peer, own_operand_for(plan, place), piece(plan, place).bytes);
}

/* The running result replaces the first operand in SCRATCH. In place, a reduce-scatter's result may partly cover the
 * member's own operand, so there it is copied out afterwards. */
static void reduce_operand(const sh_plan *plan, int place, sh_steps *steps) {
    const sh_collective *call = plan->call;
    sh_span span = piece(plan, plan->place);
    sh_region result = sh_output_at(span.offset), sum = place > 1 ? sh_scratch_at(0) : operand_from(plan, 0);
    bool last = place + 1 == sh_places(call), may_cover = sh_is_in_place(call) && call->kind == SH_REDUCE_SCATTERV;
    if (place > 0) {
        sh_region to = last && !may_cover ? result : sh_scratch_at(0);
        sh_steps_reduce(steps, to, sum, operand_from(plan, place), span.bytes);
        sum = to;
    }
    if (last) sh_steps_copy(steps, result, sum, span.bytes);
}

static void swap_results(const sh_plan *plan, int place, sh_steps *steps) {
    sh_span own = piece(plan, plan->place), other = piece(plan, place);
    sh_steps_receive(steps, sh_member_at(plan->call, place), sh_output_at(other.offset), other.bytes);
    sh_steps_send(steps, sh_member_at(plan->call, place), sh_output_at(own.offset), own.bytes);
}

static sh_advance emit_reduce(sh_plan *plan, sh_steps *steps) {
    enum { COLLECT, REDUCE, HAND_ROUND };
    const sh_collective *call = plan->call;
    int places = sh_places(call), phase = plan->item / places, round = plan->item % places;
    int partner = sh_wrap(round - plan->place, places);
    if (phase == COLLECT && partner != plan->place) swap_operands(plan, partner, steps);
    if (phase == REDUCE && has_piece(plan, plan->place)) reduce_operand(plan, round, steps);
    if (phase == HAND_ROUND && partner != plan->place) swap_results(plan, partner, steps);
    if (phase != REDUCE) sh_steps_limit(steps, round + 1 < places ? round : SH_WINDOW_PEERS - 1);
    if (round + 1 < places || phase < (call->kind == SH_ALLREDUCE ? HAND_ROUND : REDUCE)) return SH_NEXT_ITEM;
    size_t longest = call->kind == SH_REDUCE_SCATTERV ? sh_largest_bytes(call->input_bytes, places) : call->bytes;
    return sh_turn_ends(plan, turns_for(plan, longest));
}

const sh_algorithm sh_pairwise_reduce = {"pairwise reduce", reduce_applies, prepare_reduce, emit_reduce};

/* Bruck's all-to-all for short blocks, in ceil(log2 p) messages. SCRATCH holds the blocks by the distance that they
 * must go, then a bundle to send and one to receive. Turn k moves the blocks whose distance has bit k, by 2^k; they lie
 * in runs, each an item to pack and one to unpack. A last turn copies the blocks out. */

static bool bruck_applies(const sh_collective *call) { return call->kind == SH_ALLTOALL && sh_is_among_equals(call); }

static size_t bytes_of(const sh_plan *plan, int blocks) { return (size_t)blocks * plan->call->bytes; }
static sh_region held_at(const sh_plan *plan, int block) { return sh_scratch_at(bytes_of(plan, block)); }

static void prepare_bruck(sh_plan *plan) {
    sh_plan_keep_place(plan);
    plan->scratch_bytes = bytes_of(plan, 2 * sh_places(plan->call));
}

static sh_advance move_runs(const sh_plan *plan, int places, sh_steps *steps) {
    const sh_collective *call = plan->call;
    int distance = 1 << plan->turn, runs = (places + distance - 1) / (2 * distance), run = plan->item % runs;
    int first = (2 * run + 1) * distance, blocks = first + distance < places ? distance : places - first;
    int leaving = places, arriving = places + places / 2, packed = run * distance;
    if (plan->item >= runs) {
        sh_steps_copy(steps, held_at(plan, first), held_at(plan, arriving + packed), bytes_of(plan, blocks));
        return run + 1 < runs ? SH_NEXT_ITEM : SH_NEXT_TURN;
    }
    sh_steps_copy(steps, held_at(plan, leaving + packed), held_at(plan, first), bytes_of(plan, blocks));
    if (run + 1 < runs) return SH_NEXT_ITEM;
    size_t bytes = bytes_of(plan, packed + blocks);
    sh_steps_receive(steps, sh_member_at(call, sh_wrap(plan->place - distance, places)), held_at(plan, arriving),
                     bytes);
    sh_steps_send(steps, sh_member_at(call, sh_wrap(plan->place + distance, places)), held_at(plan, leaving), bytes);
    sh_steps_wait(steps);
    return SH_NEXT_ITEM;
}

static sh_advance emit_bruck(sh_plan *plan, sh_steps *steps) {
    const sh_collective *call = plan->call;
    int places = sh_places(call), own = plan->place;
    if (plan->turn == 0 && plan->item == 0) {
        sh_steps_copy(steps, held_at(plan, 0), sh_input_block(call, own), bytes_of(plan, places - own));
        sh_steps_copy(steps, held_at(plan, places - own), sh_input_block(call, 0), bytes_of(plan, own));
    }
    if (plan->turn < (size_t)sh_doublings(places)) return move_runs(plan, places, steps);
    sh_steps_copy(steps, sh_output_block(call, sh_wrap(own - plan->item, places)), held_at(plan, plan->item),
                  call->bytes);
    return plan->item + 1 < places ? SH_NEXT_ITEM : SH_FINISHED;
}

const sh_algorithm sh_bruck = {"Bruck", bruck_applies, prepare_bruck, emit_bruck};

/* Neighbours start all their transfers at once: on a graph that no member sees whole, waiting sooner could deadlock.
 * On a grid a member receives from above first, which matters where both its neighbours are one member. */

static bool neighbours_apply(const sh_collective *call) { return call->kind == SH_NEIGHBOURS; }

static sh_advance emit_neighbours(sh_plan *plan, sh_steps *steps) {
    const sh_collective *call = plan->call;
    if (plan->item == call->source_count + call->destination_count) return SH_FINISHED;
    if (plan->item < call->source_count) {
        int block = plan->item ^ call->on_grid;
        if (call->sources[block] != SH_NOBODY)
            sh_steps_receive(steps, call->sources[block], (sh_region){SH_OUTPUT, block, 0}, call->output_bytes[block]);
    } else {
        int block = plan->item - call->source_count;
        if (call->destinations[block] != SH_NOBODY)
            sh_steps_send(steps, call->destinations[block], (sh_region){SH_INPUT, block, 0}, call->input_bytes[block]);
    }
    return SH_NEXT_ITEM;
}

const sh_algorithm sh_neighbours = {"neighbours", neighbours_apply, NULL, emit_neighbours};
