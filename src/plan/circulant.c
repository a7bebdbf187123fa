/* Reduce-scatter, allgather and allreduce on a circulant graph, after J. L. Träff, "Optimal, Non-pipelined
 * Reduce-scatter and Allreduce Algorithms" (arXiv 2410.14234). For any number of members p, each half takes ceil(log2
 * p) rounds and sends p - 1 blocks, the least of both. Operands are swapped, but a block is reduced at one member only,
 * so all get the same bits.
 *
 * A member starts with partial results for the p blocks from its own on. In each round it hands the far half of them to
 * the member whose block starts that half, and reduces what it is handed into the near half. An allgather runs the
 * rounds backwards. An allreduce does both over the shares of a segment. A turn is a segment and an item a round. */
#include "plan/algorithms.h"

/* Consecutive blocks, in two parts where they wrap round from the last to the first. */
typedef struct arc {
    int parts;
    sh_span part[2];
} arc;

typedef struct halving {
    int kept, handed; /* how many blocks */
    int ahead, behind;
    arc near, far;
} halving;

static sh_span blocks(const sh_plan *plan, int first, int end) {
    const sh_collective *call = plan->call;
    if (call->kind != SH_ALLREDUCE) return sh_blocks(call, first, end);
    return sh_shares(sh_turn_chunk(plan), sh_unit_bytes(call), sh_places(call), first, end);
}

static arc arc_from(const sh_plan *plan, int distance, int count) {
    int places = sh_places(plan->call), first = sh_wrap(plan->place + distance, places);
    if (first + count <= places) return (arc){1, {blocks(plan, first, first + count)}};
    return (arc){2, {blocks(plan, first, places), blocks(plan, 0, first + count - places)}};
}

static int blocks_held(int places, int round) { return ((places - 1) >> round) + 1; }

static halving halving_of(const sh_plan *plan, int round) {
    const sh_collective *call = plan->call;
    int places = sh_places(call), kept = blocks_held(places, round + 1), handed = blocks_held(places, round) - kept;
    return (halving){.kept = kept,
                     .handed = handed,
                     .ahead = sh_member_at(call, sh_wrap(plan->place + kept, places)),
                     .behind = sh_member_at(call, sh_wrap(plan->place - kept, places)),
                     .near = arc_from(plan, 0, handed),
                     .far = arc_from(plan, kept, handed)};
}

/* An allreduce keeps its partial results in OUTPUT. A reduce-scatter has no room there, so they come first in SCRATCH.
 * What arrives follows them. Both lie in SCRATCH in order from the member's own block. */

static size_t partials_bytes(const sh_collective *call) {
    return call->kind == SH_ALLREDUCE ? 0 : (size_t)blocks_held(sh_places(call), 1) * call->bytes;
}

static sh_region in_scratch(const sh_plan *plan, size_t base, sh_span span) {
    size_t own = blocks(plan, plan->place, plan->place).offset;
    size_t wrapped = span.offset < own ? blocks(plan, 0, sh_places(plan->call)).bytes : 0;
    return sh_scratch_at(base + span.offset + wrapped - own);
}

static sh_region partial(const sh_plan *plan, sh_span span) {
    return plan->call->kind == SH_ALLREDUCE ? sh_output_at(span.offset) : in_scratch(plan, 0, span);
}

static sh_region operand(const sh_plan *plan, int round, sh_span span) {
    return round > 0 ? partial(plan, span) : sh_region_plus(sh_given_block(plan->call, plan->place), span.offset);
}

static sh_region arrival(const sh_plan *plan, int round, sh_span span) {
    if (!sh_region_equals(partial(plan, span), operand(plan, round, span))) return partial(plan, span);
    return in_scratch(plan, partials_bytes(plan->call), span);
}

static void halve(const sh_plan *plan, int round, sh_steps *steps) {
    halving cut = halving_of(plan, round);
    for (const sh_span *span = cut.near.part; span < cut.near.part + cut.near.parts; span++)
        sh_steps_receive(steps, cut.behind, arrival(plan, round, *span), span->bytes);
    for (const sh_span *span = cut.far.part; span < cut.far.part + cut.far.parts; span++)
        sh_steps_send(steps, cut.ahead, operand(plan, round, *span), span->bytes);
    if (cut.kept > cut.handed) {
        sh_span odd = arc_from(plan, cut.handed, 1).part[0];
        sh_steps_copy(steps, partial(plan, odd), operand(plan, round, odd), odd.bytes);
    }
    sh_steps_wait(steps);
    for (const sh_span *span = cut.near.part; span < cut.near.part + cut.near.parts; span++)
        sh_steps_reduce(steps, partial(plan, *span), arrival(plan, round, *span), operand(plan, round, *span),
                        span->bytes);
}

static void double_up(const sh_plan *plan, int round, sh_steps *steps) {
    halving cut = halving_of(plan, round);
    bool starts_allgather = plan->call->kind == SH_ALLGATHER && cut.kept == 1;
    sh_region own = sh_given_block(plan->call, plan->place);
    for (const sh_span *span = cut.far.part; span < cut.far.part + cut.far.parts; span++)
        sh_steps_receive(steps, cut.ahead, sh_output_at(span->offset), span->bytes);
    for (const sh_span *span = cut.near.part; span < cut.near.part + cut.near.parts; span++)
        sh_steps_send(steps, cut.behind, starts_allgather ? own : sh_output_at(span->offset), span->bytes);
    if (starts_allgather) sh_steps_copy(steps, sh_output_at(cut.near.part[0].offset), own, cut.near.part[0].bytes);
    sh_steps_wait(steps);
}

static sh_advance emit(sh_plan *plan, sh_steps *steps) {
    const sh_collective *call = plan->call;
    int rounds = sh_doublings(sh_places(call));
    int halvings = call->kind == SH_ALLGATHER ? 0 : rounds, doublings = call->kind == SH_REDUCE_SCATTER ? 0 : rounds;
    if (plan->item < halvings + doublings) {
        if (plan->item < halvings) halve(plan, plan->item, steps);
        if (plan->item >= halvings) double_up(plan, halvings + doublings - 1 - plan->item, steps);
        return SH_NEXT_ITEM;
    }
    if (rounds > 0 && call->kind == SH_ALLREDUCE) return sh_chunk_ends(plan);
    if (doublings == 0)
        sh_steps_copy(steps, sh_output_at(0), rounds ? sh_scratch_at(0) : sh_given_block(call, 0), call->bytes);
    return SH_FINISHED;
}

static void prepare(sh_plan *plan) {
    const sh_collective *call = plan->call;
    int places = sh_places(call);
    sh_plan_keep_place(plan);
    if (call->kind == SH_ALLGATHER) return;
    bool overwrites = call->kind == SH_ALLREDUCE && sh_is_in_place(call);
    size_t block_bytes = call->kind == SH_ALLREDUCE ? sh_plan_segments(plan, places) : call->bytes;
    int arriving = (overwrites ? places : blocks_held(places, 1)) / 2;
    plan->scratch_bytes = partials_bytes(call) + (size_t)arriving * block_bytes;
}

static bool applies(const sh_collective *call) {
    if (!sh_is_among_equals(call)) return false;
    if (call->kind == SH_ALLREDUCE || call->kind == SH_REDUCE_SCATTER) return sh_may_reorder(call);
    return call->kind == SH_ALLGATHER;
}

const sh_algorithm sh_circulant = {"circulant", applies, prepare, emit};
