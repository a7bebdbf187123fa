/* Runs a trial and judges what each member holds at the end. */
#include "plan/roles.h"

#include <stdio.h>

static void expect(trial *run, const member *self, extent wanted) {
    const sh_collective *call = &self->call;
    bool ordered = !call->commutative || call->order || self->team.reproducible;
    extent held;
    for (size_t seen = 0; seen < wanted.bytes; seen += held.bytes) {
        const char *wrong = NULL;
        held = symbols_read(&self->buffers[SH_OUTPUT].memory, wanted.offset + seen, wanted.bytes - seen);
        if (self->team.reproducible && !held.value.left_fold) wrong = "is not the left fold";
        if (ordered && !held.value.in_order) wrong = "is out of order";
        if (held.lane != wanted.lane + seen) wrong = "comes from another offset";
        if (held.value.operands != wanted.value.operands || held.value.tokens != wanted.value.tokens)
            wrong = "does not hold each contribution once";
        if (held.bytes == 0) wrong = "was never written";
        if (wrong) {
            machine_fail(&run->machine, self, "byte %zu of the result %s", held.offset, wrong);
            return;
        }
    }
}

static void expect_copy(trial *run, const member *self, size_t offset, size_t bytes, int source, size_t lane) {
    expect(run, self, (extent){offset, bytes, lane, expression_of_input(source, 0)});
}

static void expect_fold(trial *run, const member *self, int operands, size_t lane) {
    roll givers = facing(run, self->team.rank);
    expression value = {.operands = operands};
    for (int place = 0; place < operands; place++) value.tokens += expression_of_input(givers.ranks[place], 0).tokens;
    if (operands > 0) expect(run, self, (extent){0, self->call.bytes, lane, value});
}

static void expect_same_bits(trial *run, const member *self) {
    const member *model = &run->machine.members[side(run, in_first_side(run, self->team.rank)).ranks[0]];
    for (size_t offset = 0, bytes = self->call.bytes; offset < bytes && !run->machine.fault[0];) {
        extent ours = symbols_read(&self->buffers[SH_OUTPUT].memory, offset, bytes - offset);
        extent theirs = symbols_read(&model->buffers[SH_OUTPUT].memory, offset, ours.bytes);
        if (theirs.bytes == 0 || ours.value.tree != theirs.value.tree)
            machine_fail(&run->machine, self, "it may get other bits than rank %d", model->team.rank);
        offset += theirs.bytes;
    }
}

/* Where, in the input of `source`, its block for the member at `place` of `takers` starts. */
static size_t lane_for(const trial *run, int source, roll takers, int place) {
    const member *giver = &run->machine.members[source];
    const buffer *input = &giver->buffers[SH_INPUT];
    if (giver->call.kind == SH_ALLTOALLV && overwrites_input(giver)) input = &giver->buffers[SH_OUTPUT];
    if (giver->call.kind != SH_REDUCE_SCATTERV) return start_of(giver, input, place);
    size_t lane = 0;
    for (int before = 0; before < place; before++) lane += pair_bytes(run, source, takers.ranks[before]);
    return lane;
}

static void expect_blocks(trial *run, const member *self, int own) {
    const sh_collective *call = &self->call;
    roll givers = facing(run, self->team.rank);
    for (int place = 0; place < givers.count; place++) {
        int source = givers.ranks[place];
        expect_copy(run, self, start_of(self, &self->buffers[SH_OUTPUT], place),
                    pair_bytes(run, source, self->team.rank), source,
                    gathers(call->kind) ? 0 : lane_for(run, source, givers, own));
    }
}

static void expect_neighbours(trial *run, const member *self) {
    const sh_collective *call = &self->call;
    for (int block = 0; block < call->source_count; block++) {
        int source = call->sources[block];
        if (source == SH_NOBODY) continue;
        expect_copy(run, self, self->buffers[SH_OUTPUT].starts[block], call->output_bytes[block], source,
                    run->machine.members[source].buffers[SH_INPUT].starts[block_sent(run, block)]);
    }
}

static void judge(trial *run, const member *self) {
    const sh_collective *call = &self->call;
    int rank = self->team.rank, place = own_place(run, rank);
    roll givers = facing(run, rank), peers = side(run, in_first_side(run, rank));
    bool is_root = rank == call->root;
    switch (call->kind) {
    case SH_BARRIER:
        for (int other = 0; other < run->machine.size; other++)
            if (!has_heard(self, other))
                machine_fail(&run->machine, self, "it may leave before rank %d arrives", other);
        break;
    case SH_BROADCAST: expect_copy(run, self, 0, self->buffers[SH_OUTPUT].bytes, call->root, 0); break;
    case SH_REDUCE: expect_fold(run, self, is_root ? givers.count : 0, 0); break;
    case SH_ALLREDUCE:
        expect_fold(run, self, givers.count, 0);
        expect_same_bits(run, self);
        break;
    case SH_SCAN:
    case SH_EXSCAN: expect_fold(run, self, place + (call->kind == SH_SCAN), 0); break;
    case SH_SCATTER:
    case SH_SCATTERV:
        if (self->buffers[SH_OUTPUT].bytes)
            expect_copy(run, self, 0, call->bytes, call->root, lane_for(run, call->root, givers, place));
        break;
    case SH_REDUCE_SCATTER:
    case SH_REDUCE_SCATTERV:
        if (place != SH_NOBODY) expect_fold(run, self, givers.count, lane_for(run, rank, peers, place));
        break;
    case SH_NEIGHBOURS: expect_neighbours(run, self); break;
    default:
        if (is_root || !has_root(call->kind)) expect_blocks(run, self, place);
    }
}

static bool stands_by(const member *self) { return has_root(self->call.kind) && self->call.root == SH_NOBODY; }

static const member *first_to_take_part(const trial *run) {
    const member *self = run->machine.members;
    while (stands_by(self)) self++;
    return self;
}

bool trial_applies(trial *run, const sh_algorithm *algorithm) {
    bool applies = algorithm->applies(&first_to_take_part(run)->call);
    for (member *self = run->machine.members; self < run->machine.members + run->machine.size; self++) {
        self->stepper.plan.algorithm = algorithm;
        if (!stands_by(self) && algorithm->applies(&self->call) != applies)
            machine_fail(&run->machine, self, "members disagree on whether it applies");
    }
    return applies;
}

static void check_block_counts(trial *run, const member *self) {
    const buffer *input = &self->buffers[SH_INPUT];
    bool keeps_sizes = self->call.kind == SH_REDUCE_SCATTERV && overwrites_input(self);
    int input_blocks = keeps_sizes ? facing(run, self->team.rank).count : input->blocks;
    if (sh_collective_input_blocks(&self->call) != input_blocks ||
        sh_collective_output_blocks(&self->call) != self->buffers[SH_OUTPUT].blocks)
        machine_fail(&run->machine, self, "its own blocks are miscounted");
}

bool trial_run(trial *run, const sh_algorithm *algorithm) {
    const sh_algorithm *selected = sh_plan_select(&first_to_take_part(run)->call);
    member *members = run->machine.members, *end = members + run->machine.size;
    if (!algorithm && !trial_applies(run, selected)) return machine_fail(&run->machine, members, "it does not apply");
    for (member *self = members; self < end; self++) {
        forget_run(self);
        fill_input(run, self);
        sh_stepper_start(&self->stepper, &self->call,
                         algorithm && !stands_by(self) ? algorithm : sh_plan_select(&self->call));
        if (!algorithm && !stands_by(self) && self->stepper.plan.algorithm != selected)
            machine_fail(&run->machine, self, "members select different algorithms");
        check_block_counts(run, self);
    }
    if (!machine_run(&run->machine)) return false;
    for (const member *self = members; self < end; self++) judge(run, self);
    return !run->machine.fault[0];
}

void trial_report(const trial *run) {
    const scenario *given = &run->scenario;
    const sh_team *team = &given->team;
    const sh_collective *call = &given->call;
    fprintf(stderr,
            "%s\n%s of %zu bytes among %d: seed %u, root %d, element %zu, chunk %zu, fan-out %d, commutative %d, ",
            run->machine.fault, sh_kind_name(call->kind), call->bytes, team->size, given->seed, call->root,
            call->element_bytes, call->chunk_bytes, call->fan_out, call->commutative);
    fprintf(stderr, "coordinator %d, shuffled %d, overwriting %d, first side %d, placing %d on %d hosts, ",
            call->coordinator, given->shuffled_order, given->overwriting, team->first_side, given->placing,
            team->hosts);
    fprintf(stderr, "shared buffers of %zu bytes and %u rounds, oversubscribed %d, reproducible %d\n",
            team->buffer_bytes, team->buffer_rounds, team->oversubscribed, team->reproducible);
}
