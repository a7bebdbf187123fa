/* Takes the steps of a plan on real buffers, messages and boards. */
#include "core/runner.h"

#include "base/memory.h"
#include "core/post.h"
#include "plan/steps.h"
#include "transport/shm/board.h"

/* Spare runners keep this much scratch between them, since fresh pages would cost more than the collective. */
static const size_t KEPT_SCRATCH_BYTES = 64 * SH_MIB;
static const size_t STAGED_FOLD_BYTES = 16 * SH_KIB;

/* One of the plan's transfers. */
typedef struct leg {
    sh_transfer transfer;
    sh_fingerprint fingerprint;
    sh_runner *runner;
    sh_link link;
} leg;

struct sh_runner {
    sh_runner *next_spare;
    sh_operation *operation;
    sh_group *group;
    sh_board *board;
    sh_fingerprint fingerprint;
    bool is_pairwise; /* members' calls may differ in size and type, so each transfer speaks for itself */
    bool streams;     /* its OUTPUT outgrows the cache */
    int tag;
    sh_link legs, spare_legs;
    sh_view scratch;
    size_t *block_bytes, block_capacity;
    char *stage; /* for folding buffers that have layouts */
    size_t stage_capacity;
    sh_plan plan;
    size_t next_step;
    sh_steps steps;
};

/* A region, found. */
typedef struct spot {
    sh_view view;
    size_t offset;
} spot;

static void note(const sh_runner *runner, shoal_status status) { sh_request_note(&runner->operation->request, status); }
static bool has_failed(const sh_runner *runner) { return runner->operation->request.status != SHOAL_OK; }

static const sh_operand *operand_of(const sh_runner *runner, sh_buffer buffer) {
    const sh_arguments *arguments = &runner->operation->arguments;
    return buffer == SH_INPUT ? &arguments->input : &arguments->output;
}

/* Null until it is published, and where its owner made another call. */
SH_INLINE const char *find_slot(const sh_runner *runner, int member, uint32_t round) {
    const sh_group *group = runner->group;
    if (member == group->team.rank) return sh_board_own_slot(runner->board, round);
    const uint64_t *label;
    const char *slot = sh_board_find(runner->board, member, round, &label);
    if (!slot) return NULL;
    shoal_status status =
        sh_fingerprint_check(group, &runner->fingerprint, sh_members_at(group->members, member), label);
    if (SH_LIKELY(status == SHOAL_OK)) return slot;
    note(runner, status);
    return NULL;
}

SH_INLINE bool locate(const sh_runner *runner, const sh_region *region, uint32_t round, spot *found) {
    found->offset = region->offset;
    if (region->buffer == SH_SLOT) {
        found->view = sh_view_of_bytes(find_slot(runner, region->block, round), SIZE_MAX);
        return found->view.base != NULL;
    }
    const sh_operand *operand = operand_of(runner, region->buffer);
    if (region->buffer == SH_SCRATCH)
        found->view = runner->scratch;
    else
        found->view = operand->blocks ? operand->blocks[region->block] : operand->view;
    return true;
}

static bool copy(sh_runner *runner, const sh_step *step) {
    spot to, from;
    if (!locate(runner, &step->from, step->round, &from) || !locate(runner, &step->to, step->round, &to)) return false;
    if (step->to.buffer == SH_SLOT)
        sh_board_write(runner->board, step->peer, to.view.base + to.offset, &from.view, from.offset, step->bytes);
    else if (runner->streams && step->to.buffer == SH_OUTPUT && !from.view.layout && !to.view.layout)
        sh_copy_around_caches(to.view.base + to.offset, from.view.base + from.offset, step->bytes);
    else if (!from.view.layout)
        sh_view_write(&to.view, to.offset, from.view.base + from.offset, step->bytes);
    else
        sh_view_copy(&to.view, to.offset, &from.view, from.offset, step->bytes);
    return true;
}

static const char *packed(const spot *spot, size_t at, char *stage, size_t bytes) {
    if (!spot->view.layout) return spot->view.base + spot->offset + at;
    sh_view_pack(&spot->view, spot->offset + at, stage, bytes);
    return stage;
}

SH_NOINLINE static void fold_staged(sh_runner *runner, const spot *to, const spot *left, const spot *right,
                                    bool streams, size_t bytes) {
    const sh_fold *fold = runner->operation->arguments.fold;
    size_t most = sh_round_up(STAGED_FOLD_BYTES, fold->element_bytes);
    runner->stage = sh_grow(runner->stage, &runner->stage_capacity, 2 * most, 1);
    for (size_t at = 0; at < bytes; at += most) {
        size_t part = sh_min(most, bytes - at);
        char *out = to->view.layout || streams ? runner->stage : to->view.base + to->offset + at;
        const char *first = packed(left, at, runner->stage, part);
        fold->apply(fold, out, first, packed(right, at, runner->stage + most, part), part);
        if (to->view.layout)
            sh_view_unpack(&to->view, to->offset + at, out, part);
        else if (streams)
            sh_copy_around_caches(to->view.base + to->offset + at, out, part);
    }
}

static bool fold(sh_runner *runner, const sh_step *step) {
    spot to, left, right;
    if (!locate(runner, &step->from, step->round, &left) || !locate(runner, &step->with, step->round, &right) ||
        !locate(runner, &step->to, step->round, &to))
        return false;
    const sh_fold *kernel = runner->operation->arguments.fold;
    /* A fold from the only other member's slot is the result. Any other is read again at once, to fold or to send. */
    bool is_result = runner->group->team.size == 2 && step->to.buffer == SH_OUTPUT &&
                     (step->from.buffer == SH_SLOT || step->with.buffer == SH_SLOT);
    bool streams = runner->streams && is_result && !runner->operation->arguments.shape.in_place;
    if (SH_UNLIKELY(streams || to.view.layout || left.view.layout || right.view.layout))
        fold_staged(runner, &to, &left, &right, streams, step->bytes);
    else
        kernel->apply(kernel, to.view.base + to.offset, left.view.base + left.offset, right.view.base + right.offset,
                      step->bytes);
    return true;
}

static void leg_done(sh_request *request) {
    leg *done = SH_CONTAINER_OF(request, leg, transfer.request);
    shoal_status status = sh_request_finish(request);
    if (status != SHOAL_OK) note(done->runner, status);
    sh_list_remove(&done->link);
    sh_list_append(&done->runner->spare_legs, &done->link);
}

static leg *new_leg(sh_runner *runner) {
    leg *fresh;
    if (sh_list_is_empty(&runner->spare_legs)) {
        fresh = sh_allocate(sizeof *fresh);
        fresh->runner = runner;
    } else {
        fresh = SH_CONTAINER_OF(runner->spare_legs.previous, leg, link);
        sh_list_remove(&fresh->link);
    }
    sh_list_append(&runner->legs, &fresh->link);
    return fresh;
}

static sh_fingerprint pairwise_fingerprint(const sh_runner *runner, const sh_region *region, size_t bytes) {
    sh_arguments part = {.shape = runner->operation->arguments.shape, .fold = runner->operation->arguments.fold};
    part.shape.bytes = bytes;
    if (region->buffer == SH_INPUT || region->buffer == SH_OUTPUT) {
        const sh_operand *operand = operand_of(runner, region->buffer);
        part.input.signature = operand->signatures ? operand->signatures[region->block] : operand->signature;
    }
    return sh_operation_fingerprint(&part);
}

static bool start_transfer(sh_runner *runner, const sh_step *step) {
    bool sends = step->action == SH_STEP_SEND;
    const sh_region *region = sends ? &step->from : &step->to;
    spot buffer;
    if (!locate(runner, region, step->round, &buffer)) return false;
    sh_group *group = runner->group;
    leg *leg = new_leg(runner);
    sh_transfer *transfer = &leg->transfer;
    sh_key key = {sh_collective_context(group), sh_members_at(group->members, step->peer), runner->tag};
    sh_transfer_begin(transfer, sends ? SH_REQUEST_SEND : SH_REQUEST_RECEIVE, group, key, &buffer.view, buffer.offset,
                      step->bytes);
    leg->fingerprint = runner->is_pairwise ? pairwise_fingerprint(runner, region, step->bytes) : runner->fingerprint;
    transfer->fingerprint = &leg->fingerprint;
    (sends ? sh_send_launch : sh_receive_launch)(group->rank->post, transfer);
    if (transfer->request.done)
        leg_done(&transfer->request);
    else
        transfer->request.on_done = leg_done;
    return true;
}

/* False where the step must wait. */
SH_INLINE bool take_step(sh_runner *runner, const sh_step *step) {
    switch (step->action) {
    case SH_STEP_SEND:
    case SH_STEP_RECEIVE: return start_transfer(runner, step);
    case SH_STEP_WAIT: return sh_list_is_empty(&runner->legs);
    case SH_STEP_COPY: return copy(runner, step);
    case SH_STEP_FOLD: return fold(runner, step);
    case SH_STEP_RESERVE: return sh_board_reserve(runner->board, step->round, step->bytes) != NULL;
    case SH_STEP_PUBLISH: sh_board_publish(runner->board, step->round, runner->fingerprint.words); return true;
    case SH_STEP_AWAIT: return find_slot(runner, step->peer, step->round) != NULL;
    case SH_STEP_RETIRE: sh_board_retire(runner->board, step->round); return true;
    }
    return true;
}

/* A turn is bounded, so that a long collective lets its caller see a cancellation, and messages move. */
static const size_t TURN_BYTES = 2 * SH_MIB;

bool sh_runner_advance(sh_runner *runner, bool *moved) {
    for (size_t bytes = 0; bytes < TURN_BYTES && !has_failed(runner);) {
        if (runner->next_step < runner->steps.count) {
            const sh_step *step = &runner->steps.step[runner->next_step];
            if (!take_step(runner, step)) break;
            runner->next_step++;
            bytes += step->bytes;
            *moved = true;
        } else if (runner->plan.finished) {
            return sh_list_is_empty(&runner->legs);
        } else {
            sh_plan_next(&runner->plan, &runner->steps);
            runner->next_step = 0;
        }
    }
    return has_failed(runner);
}

static void name_slot(sh_hold_up *hold_up, const sh_region *region) {
    if (region->buffer == SH_SLOT) hold_up->slots[hold_up->slot_count++] = region->block;
}

void sh_runner_explain(const sh_runner *runner, sh_hold_up *hold_up, sh_visit_peer *visit, void *context) {
    const sh_step *step = runner->next_step < runner->steps.count ? &runner->steps.step[runner->next_step] : NULL;
    if (step ? step->action == SH_STEP_WAIT : runner->plan.finished) {
        SH_LIST_EACH (link, &runner->legs) {
            const sh_transfer *transfer = &SH_CONTAINER_OF(link, leg, link)->transfer;
            if (sh_transfer_needs_peer(transfer)) visit(context, transfer->peer);
        }
    }
    if (!step) return;
    sh_action action = step->action;
    hold_up->round = step->round;
    hold_up->needs_room = action == SH_STEP_RESERVE;
    if (action == SH_STEP_AWAIT) hold_up->slots[hold_up->slot_count++] = step->peer;
    if (action == SH_STEP_SEND || action == SH_STEP_COPY || action == SH_STEP_FOLD) name_slot(hold_up, &step->from);
    if (action == SH_STEP_FOLD) name_slot(hold_up, &step->with);
}

SH_NOINLINE static void measure_blocks(sh_runner *runner, sh_arguments *arguments) {
    sh_collective *shape = &arguments->shape;
    size_t inputs = arguments->input.blocks ? (size_t)sh_collective_input_blocks(shape) : 0;
    size_t outputs = arguments->output.blocks ? (size_t)sh_collective_output_blocks(shape) : 0;
    size_t *bytes = runner->block_bytes =
        sh_grow(runner->block_bytes, &runner->block_capacity, inputs + outputs, sizeof *bytes);
    for (size_t block = 0; block < inputs; block++) bytes[block] = arguments->input.blocks[block].bytes;
    for (size_t block = 0; block < outputs; block++) bytes[inputs + block] = arguments->output.blocks[block].bytes;
    shape->input_bytes = bytes;
    shape->output_bytes = bytes + inputs;
}

static void drop_scratch(sh_runner *runner) {
    free(runner->scratch.base);
    runner->scratch = (sh_view){0};
}

SH_NOINLINE static void grow_scratch(sh_runner *runner, size_t bytes) {
    drop_scratch(runner);
    void *memory = aligned_alloc(SH_LINE_BYTES, sh_round_up(bytes, SH_LINE_BYTES));
    if (memory)
        runner->scratch = sh_view_of_bytes(memory, bytes);
    else
        note(runner, sh_fail(SHOAL_NO_MEMORY, "rank %d has no memory for the %zu bytes that the collective needs",
                             runner->group->rank->job.rank, bytes));
}

static sh_runner *new_runner(sh_rank *rank) {
    sh_runner *runner = rank->spare_runners;
    if (runner) {
        rank->spare_runners = runner->next_spare;
        rank->spare_scratch_bytes -= runner->scratch.bytes;
        return runner;
    }
    runner = sh_allocate_zeroed(1, sizeof *runner);
    sh_list_init(&runner->legs);
    sh_list_init(&runner->spare_legs);
    return runner;
}

sh_runner *sh_runner_start(sh_operation *operation) {
    sh_group *group = operation->request.group;
    sh_arguments *arguments = &operation->arguments;
    sh_collective *shape = &arguments->shape;
    sh_runner *runner = new_runner(group->rank);
    runner->operation = operation;
    runner->group = group;
    runner->board = group->board;
    runner->tag = (int)(group->sequence++ & INT32_MAX);
    runner->next_step = runner->steps.count = 0;
    runner->fingerprint = sh_operation_fingerprint(arguments);
    runner->is_pairwise = sh_kind_has_own_blocks(shape->kind) || group->team.first_side;
    sh_history_add(&group->history, (runner->is_pairwise ? sh_operation_summary(operation) : runner->fingerprint).words,
                   operation->site);
    runner->streams =
        sh_post_outgrows_cache(group->rank->post, (arguments->input.view.bytes + arguments->output.view.bytes) / 2);
    shape->team = &group->team;
    shape->element_bytes = arguments->fold ? arguments->fold->element_bytes : 1;
    shape->commutative = arguments->fold && arguments->fold->commutative;
    if (sh_kind_has_own_blocks(shape->kind)) measure_blocks(runner, arguments);
    sh_plan_start(&runner->plan, shape, sh_plan_select(shape));
    if (runner->plan.scratch_bytes > runner->scratch.bytes) grow_scratch(runner, runner->plan.scratch_bytes);
    return runner;
}

void sh_runner_stop(sh_runner *runner) {
    while (!sh_list_is_empty(&runner->legs))
        sh_request_withdraw(&SH_CONTAINER_OF(runner->legs.next, leg, link)->transfer.request,
                            runner->operation->request.status);
    if (runner->board) sh_board_end_plan(runner->board);
    sh_rank *rank = runner->group->rank;
    if (rank->spare_scratch_bytes + runner->scratch.bytes > KEPT_SCRATCH_BYTES) drop_scratch(runner);
    rank->spare_scratch_bytes += runner->scratch.bytes;
    runner->next_spare = rank->spare_runners;
    rank->spare_runners = runner;
}

void sh_runners_destroy(sh_rank *rank) {
    while (rank->spare_runners) {
        sh_runner *runner = new_runner(rank);
        SH_LIST_EACH (link, &runner->spare_legs) free(SH_CONTAINER_OF(link, leg, link));
        drop_scratch(runner);
        free(runner->block_bytes);
        free(runner->stage);
        free(runner);
    }
}
