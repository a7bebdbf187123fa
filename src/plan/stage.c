/* Runs stages. The whole plan's chunk_bytes holds where their SCRATCH starts, and their rounds in shared buffers follow
 * one another. */
#include "plan/stage.h"

static bool describe(const sh_plan *plan, const sh_stages *stages, size_t index, sh_stage *stage) {
    const sh_collective *whole = plan->call;
    *stage = (sh_stage){.team = *whole->team, .call = *whole, .input = sh_input_at(0), .output = sh_output_at(0)};
    stage->team.placement = NULL;
    stage->call.team = &stage->team;
    stage->call.in_place = false;
    return stages->describe(plan, index, stage);
}

static void start(const sh_stage *stage, sh_plan *inner) {
    sh_plan_start(inner, &stage->call, stage->algorithm ? stage->algorithm : sh_plan_select(&stage->call));
}

void sh_stages_prepare(sh_plan *plan, const sh_stages *stages) {
    sh_plan_keep_place(plan);
    plan->stage = (sh_stage_state){0};
    plan->scratch_bytes = plan->chunk_bytes = stages->held_bytes(plan->call);
    for (size_t index = 0; index < stages->count; index++) {
        sh_stage stage;
        sh_plan inner;
        if (!describe(plan, stages, index, &stage)) continue;
        start(&stage, &inner);
        plan->scratch_bytes = sh_max(plan->scratch_bytes, plan->chunk_bytes + inner.scratch_bytes);
    }
}

static int whole_rank(const sh_plan *plan, const sh_stage *stage, int rank) {
    return stage->member ? stage->member(plan->call, rank) : rank;
}

static void translate_region(const sh_plan *plan, const sh_stage *stage, sh_region *region) {
    if (region->buffer == SH_SLOT) {
        region->block = whole_rank(plan, stage, region->block);
    } else if (region->buffer == SH_SCRATCH) {
        region->offset += plan->chunk_bytes;
    } else if (region->buffer == SH_INPUT && stage->input_end_to_end) {
        *region = sh_region_plus(stage->input, sh_total_bytes(stage->call.input_bytes, region->block) + region->offset);
    } else {
        sh_region base = region->buffer == SH_INPUT ? stage->input : stage->output;
        *region = (sh_region){base.buffer, base.block + region->block, base.offset + region->offset};
    }
}

static void translate(sh_plan *plan, const sh_stage *stage, sh_step *step) {
    sh_action action = step->action;
    bool computes = action == SH_STEP_COPY || action == SH_STEP_REDUCE;
    bool has_reader = action == SH_STEP_COPY && step->to.buffer == SH_SLOT;
    if (action == SH_STEP_SEND || action == SH_STEP_RECEIVE || action == SH_STEP_AWAIT || has_reader)
        step->peer = whole_rank(plan, stage, step->peer);
    if (computes || action == SH_STEP_RECEIVE) translate_region(plan, stage, &step->to);
    if (computes || action == SH_STEP_SEND) translate_region(plan, stage, &step->from);
    if (action == SH_STEP_REDUCE) translate_region(plan, stage, &step->with);
    step->round += plan->stage.first_round;
    if (action == SH_STEP_RETIRE) plan->stage.next_round = step->round + 1;
}

static void save(sh_stage_state *state, const sh_plan *inner) {
    state->algorithm = inner->algorithm;
    state->chunk_bytes = inner->chunk_bytes;
    state->turn = inner->turn;
    state->item = inner->item;
    state->place = inner->place;
    state->fan_out = inner->fan_out;
}

static sh_plan restore(const sh_stage_state *state, const sh_collective *call) {
    return (sh_plan){.call = call,
                     .algorithm = state->algorithm,
                     .chunk_bytes = state->chunk_bytes,
                     .turn = state->turn,
                     .item = state->item,
                     .place = state->place,
                     .fan_out = state->fan_out};
}

sh_advance sh_stages_emit(sh_plan *plan, const sh_stages *stages, sh_steps *steps) {
    sh_stage stage;
    sh_plan inner;
    if (!describe(plan, stages, plan->turn, &stage)) return sh_turn_ends(plan, stages->count);
    if (plan->item == 0) {
        if (plan->turn > 0) sh_steps_wait(steps);
        start(&stage, &inner);
        plan->stage.first_round = plan->stage.next_round;
    } else {
        size_t first = steps->count;
        inner = restore(&plan->stage, &stage.call);
        sh_plan_emit(&inner, steps);
        for (size_t index = first; index < steps->count; index++) translate(plan, &stage, &steps->step[index]);
    }
    save(&plan->stage, &inner);
    return inner.finished ? sh_turn_ends(plan, stages->count) : SH_NEXT_ITEM;
}
