/* Collectives without a root, made of ones that have: data goes up to a root and its result comes down again. This
 * serves the user's trees, coordinators, two sides, and oversubscribed ranks. */
#include "plan/stage.h"

static bool scatters_result(const sh_collective *call) {
    return call->kind == SH_REDUCE_SCATTER || call->kind == SH_REDUCE_SCATTERV;
}

/* With two sides, a member's own; otherwise the contributors. */
static int takers(const sh_collective *call) {
    return call->team->first_side ? call->team->size - sh_places(call) : sh_places(call);
}

static const size_t *own_block_sizes(const sh_collective *call) {
    return call->all_bytes ? call->all_bytes : call->input_bytes;
}

static size_t whole_result_bytes(const sh_collective *call) {
    if (call->kind == SH_BARRIER) return 0;
    if (call->kind == SH_REDUCE_SCATTERV) return sh_total_bytes(own_block_sizes(call), takers(call));
    return call->kind == SH_ALLREDUCE ? call->bytes : (size_t)takers(call) * call->bytes;
}

/* Own blocks must lie end to end to be reduced as one vector. SCRATCH holds them so, and then a root's result. */

static size_t packed_bytes(const sh_collective *call) {
    bool packs = call->kind == SH_REDUCE_SCATTERV && sh_collective_input_blocks(call) && !sh_is_in_place(call);
    return packs ? whole_result_bytes(call) : 0;
}

static size_t held_bytes_at(const sh_collective *call, int root) {
    return packed_bytes(call) + (scatters_result(call) && call->team->rank == root ? whole_result_bytes(call) : 0);
}

static sh_advance emit_packing(sh_plan *plan, sh_steps *steps) {
    const size_t *sizes = plan->call->input_bytes;
    int block = plan->item;
    sh_steps_copy(steps, sh_output_at(sh_total_bytes(sizes, block)), (sh_region){SH_INPUT, block, 0}, sizes[block]);
    return block + 1 < takers(plan->call) ? SH_NEXT_ITEM : SH_FINISHED;
}

static bool describe_packing(const sh_collective *call, sh_stage *stage) {
    static const sh_algorithm packing = {.name = "packing", .emit = emit_packing};
    stage->algorithm = &packing;
    stage->output = sh_scratch_at(0);
    return packed_bytes(call) > 0;
}

static bool describe_ascent(const sh_plan *whole, int root, sh_stage *stage) {
    const sh_collective *call = whole->call;
    stage->call.root = root;
    stage->call.kind = call->kind == SH_ALLGATHER ? SH_GATHER : SH_REDUCE;
    stage->call.in_place = sh_is_in_place(call) && !scatters_result(call);
    if (call->kind != SH_ALLGATHER) stage->call.bytes = whole_result_bytes(call);
    if (call->kind == SH_BARRIER) return true;
    stage->input = packed_bytes(call) ? sh_scratch_at(0) : sh_given_block(call, whole->place);
    if (scatters_result(call)) stage->output = sh_scratch_at(packed_bytes(call));
    return true;
}

static bool describe_descent(const sh_collective *call, int root, sh_stage *stage) {
    stage->call.root = root;
    if (!scatters_result(call)) {
        stage->call.kind = SH_BROADCAST;
        stage->call.bytes = whole_result_bytes(call);
        return true;
    }
    stage->call.kind = call->kind == SH_REDUCE_SCATTER ? SH_SCATTER : SH_SCATTERV;
    stage->call.all_bytes = stage->call.input_bytes = own_block_sizes(call);
    stage->input = sh_scratch_at(packed_bytes(call));
    stage->input_end_to_end = call->kind == SH_REDUCE_SCATTERV;
    return true;
}

/* One side */

static int root_of(const sh_collective *call) {
    bool given = (call->coordinator || call->fan_out != SH_FAN_OUT_AUTOMATIC) && call->root != SH_NOBODY;
    return given ? call->root : sh_member_at(call, 0);
}

static size_t held_bytes(const sh_collective *call) { return held_bytes_at(call, root_of(call)); }

static bool describe(const sh_plan *whole, size_t index, sh_stage *stage) {
    const sh_collective *call = whole->call;
    stage->team.buffer_bytes = 0;
    if (index == 0) return describe_packing(call, stage);
    return index == 1 ? describe_ascent(whole, root_of(call), stage) : describe_descent(call, root_of(call), stage);
}

static const sh_stages through_root = {3, held_bytes, describe};

static bool applies(const sh_collective *call) {
    sh_kind kind = call->kind;
    return !call->team->first_side &&
           (kind == SH_BARRIER || kind == SH_ALLREDUCE || kind == SH_ALLGATHER || scatters_result(call));
}

static void prepare(sh_plan *plan) { sh_stages_prepare(plan, &through_root); }
static sh_advance emit(sh_plan *plan, sh_steps *steps) { return sh_stages_emit(plan, &through_root, steps); }

const sh_algorithm sh_through_root = {"through a root", applies, prepare, emit};

/* Two sides: each in turn reduces to the first member of the other, which then serves its own side. */

static int first_of_side(const sh_collective *call) {
    return call->team->rank < call->team->first_side ? 0 : call->team->first_side;
}

static int member_of_side(const sh_collective *call, int rank) { return first_of_side(call) + rank; }
static size_t held_bytes_of_side(const sh_collective *call) { return held_bytes_at(call, first_of_side(call)); }

static bool describe_sides(const sh_plan *whole, size_t index, sh_stage *stage) {
    const sh_collective *call = whole->call;
    int rank = call->team->rank, first = first_of_side(call);
    if (index == 0) return describe_packing(call, stage);
    if (index < 3) {
        int root = index == 1 ? 0 : call->team->first_side;
        return (rank == root || first != root) && describe_ascent(whole, root, stage);
    }
    stage->team =
        (sh_team){.rank = rank - first, .size = takers(call), .hosts = 1, .oversubscribed = call->team->oversubscribed};
    stage->member = member_of_side;
    return describe_descent(call, 0, stage);
}

static const sh_stages across_sides = {4, held_bytes_of_side, describe_sides};

static bool sides_apply(const sh_collective *call) {
    return call->team->first_side && (call->kind == SH_ALLREDUCE || scatters_result(call));
}

static void prepare_sides(sh_plan *plan) { sh_stages_prepare(plan, &across_sides); }
static sh_advance emit_sides(sh_plan *plan, sh_steps *steps) { return sh_stages_emit(plan, &across_sides, steps); }

const sh_algorithm sh_across_sides = {"across sides", sides_apply, prepare_sides, emit_sides};
