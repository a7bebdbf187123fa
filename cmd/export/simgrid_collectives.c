/* Collectives, as SimGrid's own actions or as messages. A count without a type is in bytes. */
#include "simgrid.h"

#include "plan/stepper.h"
#include "plan/steps.h"

/* Each letter is a field: a block's bytes, its elements with no flops, the root, the elements' type, and the lists of
 * the input's and the output's blocks, in capitals with their total first. */
static const struct collective_action {
    const char *name, *fields;
} ACTIONS[SH_KINDS] = {
    [SH_BARRIER] = {"barrier", ""},
    [SH_BROADCAST] = {"bcast", "br"},
    [SH_REDUCE] = {"reduce", "ert"},
    [SH_ALLREDUCE] = {"allreduce", "et"},
    [SH_SCAN] = {"scan", "et"},
    [SH_EXSCAN] = {"exscan", "et"},
    [SH_SCATTER] = {"scatter", "bbr"},
    [SH_SCATTERV] = {"scatterv", "ibr"},
    [SH_GATHER] = {"gather", "bbr"},
    [SH_GATHERV] = {"gatherv", "bor"},
    [SH_ALLGATHER] = {"allgather", "bb"},
    [SH_ALLGATHERV] = {"allgatherv", "bo"},
    [SH_ALLTOALL] = {"alltoall", "bb"},
    [SH_ALLTOALLV] = {"alltoallv", "IO"},
    [SH_REDUCE_SCATTER] = {"reducescatter", "i0"},
    [SH_REDUCE_SCATTERV] = {"reducescatter", "i0"},
};

/* Only a root knows its lists. */
static size_t block_bytes(const sh_collective *shape, bool of_input, int place) {
    bool has_lists = !sh_kind_has_root(shape->kind) || shape->root == shape->team->rank;
    return !has_lists ? 0 : of_input ? sh_input_block_bytes(shape, place) : sh_output_block_bytes(shape, place);
}

static size_t total_bytes(const sh_collective *shape, bool of_input) {
    size_t total = 0;
    for (int place = 0; place < shape->team->size; place++) total += block_bytes(shape, of_input, place);
    return total;
}

/* SimGrid counts a whole buffer in an int. */
static bool is_small_enough(const sh_collective *shape) {
    const unsigned ONE_BLOCK =
        1U << SH_BROADCAST | 1U << SH_REDUCE | 1U << SH_ALLREDUCE | 1U << SH_SCAN | 1U << SH_EXSCAN;
    if (!sh_kind_has_own_blocks(shape->kind))
        return shape->bytes * (sh_kind_among(shape->kind, ONE_BLOCK) ? 1 : (size_t)shape->team->size) <= INT32_MAX;
    return shape->bytes <= INT32_MAX &&
           sh_total_bytes(shape->input_bytes, sh_collective_input_blocks(shape)) <= INT32_MAX &&
           sh_total_bytes(shape->output_bytes, sh_collective_output_blocks(shape)) <= INT32_MAX;
}

bool sh_dialect_has(const sh_event *collective, int ranks) {
    const sh_recorded_group *group = collective->group;
    const sh_collective *shape = collective->shape;
    bool is_whole_job = group->size == ranks && !group->ranks && group->first == 0 && !group->first_side;
    return is_whole_job && ACTIONS[shape->kind].name && !shape->coordinator && !shape->order && !shape->fan_out &&
           is_small_enough(shape);
}

static void write_field(FILE *file, const sh_collective *shape, char field) {
    enum { DOUBLE = 0, INT = 1, BYTE = 6 };
    size_t unit = shape->element_bytes == 8 || shape->element_bytes == 4 ? shape->element_bytes : 1;
    bool of_input = field == 'i' || field == 'I';
    switch (field) {
    case '0': fputs(" 0", file); return;
    case 'b': fprintf(file, " %zu", shape->bytes); return;
    case 'e': fprintf(file, " %zu 0", shape->bytes / unit); return;
    case 'r': fprintf(file, " %d", shape->root); return;
    case 't': fprintf(file, " %d", unit == 8 ? DOUBLE : unit == 4 ? INT : BYTE); return;
    default:
        if (field == 'I' || field == 'O') fprintf(file, " %zu", total_bytes(shape, of_input));
        for (int place = 0; place < shape->team->size; place++)
            fprintf(file, " %zu", block_bytes(shape, of_input, place));
    }
}

void sh_script_write_collective(sh_script *script, const sh_collective *shape) {
    const struct collective_action *action = &ACTIONS[shape->kind];
    fprintf(script->file, "%d %s", script->rank, action->name);
    for (const char *field = action->fields; *field; field++) write_field(script->file, shape, *field);
    fputc('\n', script->file);
}

typedef struct spelling {
    sh_script *script;
    const sh_recorded_group *group;
    int tag;
    bool blocks;
    sh_legs *pending;
} spelling;

static bool start_leg(void *context, const sh_step *step) {
    const spelling *it = context;
    sh_leg leg = {step->action == SH_STEP_SEND, sh_recorded_member(it->group, step->peer), it->tag, step->bytes};
    sh_script_start(it->script, leg, it->pending);
    return !ferror(it->script->file);
}

static bool wait_for_legs(void *context, const sh_step *step) {
    const spelling *it = context;
    if (it->blocks) sh_script_wait(it->script, it->pending);
    return (void)step, true;
}

static bool skip(void *context, const sh_step *step) { return (void)context, (void)step, true; }

void sh_script_spell_out(sh_script *script, const sh_event *collective, int tag, bool blocks, sh_legs *pending) {
    static const sh_executor EXECUTOR = {start_leg, start_leg, wait_for_legs, skip, skip, skip, skip, skip, skip};
    spelling it = {script, collective->group, tag, blocks, pending};
    sh_stepper stepper;
    sh_stepper_start(&stepper, collective->shape, sh_plan_select(collective->shape));
    sh_stepper_run(&stepper, &EXECUTOR, &it, SIZE_MAX, &(bool){false});
}
