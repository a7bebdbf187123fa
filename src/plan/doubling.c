/* Barrier, allreduce and scans in a logarithmic number of rounds, each over twice the distance of the one before, and
 * the scan for long vectors. A turn is a chunk and an item a round. All of them keep the order of the operands. */
#include "plan/algorithms.h"

/* The dissemination barrier: after round k a member has heard, through others, from the 2^(k+1) - 1 before it. */

static bool barrier_applies(const sh_collective *call) { return call->kind == SH_BARRIER; }

static sh_advance emit_barrier(sh_plan *plan, sh_steps *steps) {
    const sh_team *team = plan->call->team;
    if (plan->item == sh_doublings(team->size)) return SH_FINISHED;
    int distance = 1 << plan->item;
    sh_steps_receive(steps, sh_wrap(team->rank - distance, team->size), sh_scratch_at(0), 0);
    sh_steps_send(steps, sh_wrap(team->rank + distance, team->size), sh_scratch_at(0), 0);
    sh_steps_wait(steps);
    return SH_NEXT_ITEM;
}

const sh_algorithm sh_dissemination = {"dissemination", barrier_applies, NULL, emit_barrier};

/* What a member holds of the current chunk: its own operand at first, and later a partial result in OUTPUT. */
typedef struct holding {
    sh_region value, result;
    sh_region arrival; /* OUTPUT while that is free, which saves SCRATCH */
    size_t bytes;
} holding;

static holding hold(const sh_plan *plan, bool has_result) {
    sh_span chunk = sh_turn_chunk(plan);
    sh_region result = sh_output_at(chunk.offset);
    if (has_result || sh_is_in_place(plan->call)) return (holding){result, result, sh_scratch_at(0), chunk.bytes};
    return (holding){sh_input_at(chunk.offset), result, result, chunk.bytes};
}

static void prepare_rounds(sh_plan *plan) {
    sh_plan_keep_place(plan);
    plan->chunk_bytes = sh_chunk_bytes(plan->call, SH_REDUCE_CHUNK_BYTES);
    if (sh_is_in_place(plan->call) || sh_places(plan->call) > 2) plan->scratch_bytes = sh_longest_chunk_bytes(plan);
}

/* Allreduce by recursive doubling, among a power of two of players. The members beyond that number pair up with
 * neighbours at the start: the even one of a pair hands its operand to the odd one, and is handed the result. */

static bool allreduce_applies(const sh_collective *call) {
    return call->kind == SH_ALLREDUCE && sh_is_among_equals(call) && sh_may_regroup(call);
}

static sh_advance sit_out(const sh_plan *plan, sh_steps *steps) {
    holding held = hold(plan, false);
    int player = sh_member_at(plan->call, plan->place + 1);
    sh_steps_send(steps, player, held.value, held.bytes);
    sh_steps_wait(steps);
    sh_steps_receive(steps, player, held.result, held.bytes);
    return sh_chunk_ends(plan);
}

static void reduce_with(const sh_plan *plan, int place, holding held, bool answers, sh_steps *steps) {
    int peer = sh_member_at(plan->call, place);
    sh_steps_receive(steps, peer, held.arrival, held.bytes);
    if (answers) sh_steps_send(steps, peer, held.value, held.bytes);
    sh_steps_wait(steps);
    if (place < plan->place) sh_steps_reduce(steps, held.result, held.arrival, held.value, held.bytes);
    if (place > plan->place) sh_steps_reduce(steps, held.result, held.value, held.arrival, held.bytes);
}

static sh_advance emit_allreduce(sh_plan *plan, sh_steps *steps) {
    int places = sh_places(plan->call), rounds = sh_bit_length(places / 2), pairs = places - (1 << rounds);
    bool paired = plan->place < 2 * pairs;
    if (paired && plan->place % 2 == 0) return sit_out(plan, steps);
    if (paired && plan->item == 0) reduce_with(plan, plan->place - 1, hold(plan, false), false, steps);
    holding held = hold(plan, paired || plan->item > 0);
    if (rounds == 0) {
        sh_steps_copy(steps, held.result, held.value, held.bytes);
        return sh_chunk_ends(plan);
    }
    int partner = (paired ? plan->place / 2 : plan->place - pairs) ^ 1 << plan->item;
    reduce_with(plan, partner < pairs ? 2 * partner + 1 : partner + pairs, held, true, steps);
    if (plan->item + 1 < rounds) return SH_NEXT_ITEM;
    if (paired) sh_steps_send(steps, sh_member_at(plan->call, plan->place - 1), held.result, held.bytes);
    return sh_chunk_ends(plan);
}

const sh_algorithm sh_doubling_allreduce = {"doubling allreduce", allreduce_applies, prepare_rounds, emit_allreduce};

/* Scan by doubling. An exclusive one first moves every operand up a place, and scans from the second member on. */

static bool scan_applies(const sh_collective *call) {
    return (call->kind == SH_SCAN || call->kind == SH_EXSCAN) && sh_is_among_equals(call);
}

static bool doubling_scan_applies(const sh_collective *call) { return scan_applies(call) && sh_may_regroup(call); }

static sh_advance emit_scan(sh_plan *plan, sh_steps *steps) {
    const sh_collective *call = plan->call;
    int places = sh_places(call), shift = call->kind == SH_EXSCAN;
    bool moving = plan->item < shift;
    int distance = moving ? 1 : 1 << (plan->item - shift), first = moving ? 0 : shift;
    bool receives = plan->place - distance >= first;
    holding held = hold(plan, plan->item > 0);
    if (receives) sh_steps_receive(steps, sh_member_at(call, plan->place - distance), held.arrival, held.bytes);
    if (plan->place >= first && plan->place + distance < places)
        sh_steps_send(steps, sh_member_at(call, plan->place + distance), held.value, held.bytes);
    if (!receives && !shift) sh_steps_copy(steps, held.result, held.value, held.bytes);
    sh_steps_wait(steps);
    if (receives && moving) sh_steps_copy(steps, held.result, held.arrival, held.bytes);
    if (receives && !moving) sh_steps_reduce(steps, held.result, held.arrival, held.value, held.bytes);
    int next_distance = moving ? 1 : 2 * distance;
    return next_distance < places - shift ? SH_NEXT_ITEM : sh_chunk_ends(plan);
}

const sh_algorithm sh_doubling_scan = {"doubling scan", doubling_scan_applies, prepare_rounds, emit_scan};

/* Scan down a chain: the left fold, with each byte sent once. An exclusive one keeps what it passes on in SCRATCH. */

static void prepare_chain(sh_plan *plan) {
    const sh_collective *call = plan->call;
    sh_plan_keep_place(plan);
    plan->chunk_bytes = sh_chunk_bytes(call, SH_RELAY_CHUNK_BYTES);
    size_t chunks = (size_t)sh_is_in_place(call) + (call->kind == SH_EXSCAN);
    if (plan->place > 0) plan->scratch_bytes = chunks * sh_longest_chunk_bytes(plan);
}

static sh_advance emit_chain(sh_plan *plan, sh_steps *steps) {
    const sh_collective *call = plan->call;
    bool inclusive = call->kind == SH_SCAN, passes_on = plan->place + 1 < sh_places(call);
    holding held = hold(plan, false);
    sh_region prefix = held.value;
    if (plan->place > 0) sh_steps_receive(steps, sh_member_at(call, plan->place - 1), held.arrival, held.bytes);
    sh_steps_wait(steps);
    if (plan->place > 0) {
        prefix = inclusive ? held.result : sh_scratch_at(sh_is_in_place(call) ? sh_longest_chunk_bytes(plan) : 0);
        if (inclusive || passes_on) sh_steps_reduce(steps, prefix, held.arrival, held.value, held.bytes);
    }
    if (passes_on) sh_steps_send(steps, sh_member_at(call, plan->place + 1), prefix, held.bytes);
    if (inclusive || plan->place > 0) sh_steps_copy(steps, held.result, inclusive ? prefix : held.arrival, held.bytes);
    return sh_chunk_ends(plan);
}

const sh_algorithm sh_chain_scan = {"chain scan", scan_applies, prepare_chain, emit_chain};
