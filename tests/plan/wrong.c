/* Shows that the checker can fail. Each case spoils the steps of a right plan in one way, and must be told how. */
#include "support/test.h"

#include "plan/scenario.h"
#include "plan/steps.h"

typedef void spoiler(const sh_plan *plan, sh_step *step);

typedef struct mistake {
    const scenario *scenario;
    sh_action action; /* of the steps that are spoilt */
    spoiler *spoil;
    const char *fault;
} mistake;

static const mistake *current;
static const sh_algorithm *right;

static sh_advance emit_spoilt(sh_plan *plan, sh_steps *steps) {
    size_t first = steps->count;
    sh_advance advance = right->emit(plan, steps);
    for (size_t index = first; index < steps->count; index++)
        if (steps->step[index].action == current->action) current->spoil(plan, &steps->step[index]);
    return advance;
}

static void expect_fault(const mistake *made) {
    trial run;
    trial_create(&run, made->scenario);
    assert_true(trial_run(&run, NULL));
    current = made;
    right = run.machine.members[0].stepper.plan.algorithm;
    sh_algorithm spoilt = {"a spoilt plan", right->applies, right->prepare, emit_spoilt};
    assert_false(trial_run(&run, &spoilt));
    assert_contains(run.machine.fault, made->fault);
    trial_destroy(&run);
}

static int rank_of(const sh_plan *plan) { return plan->call->team->rank; }

static void omit(const sh_plan *plan, sh_step *step) {
    (void)plan;
    *step = (sh_step){.action = SH_STEP_COPY, .to = sh_scratch_at(0), .from = sh_scratch_at(0)};
}

static void swap_operands(const sh_plan *plan, sh_step *step) {
    (void)plan;
    sh_region left = step->from;
    step->from = step->with;
    step->with = left;
}

static void swap_at_rank_1(const sh_plan *plan, sh_step *step) {
    if (rank_of(plan) == 1) swap_operands(plan, step);
}

static void shorten(const sh_plan *plan, sh_step *step) { step->bytes -= plan->call->element_bytes; }
static void shorten_by_a_byte(const sh_plan *plan, sh_step *step) { (void)plan, step->bytes--; }
static void lengthen(const sh_plan *plan, sh_step *step) { step->bytes += plan->call->team->buffer_bytes + 1000; }
static void fold_twice(const sh_plan *plan, sh_step *step) { (void)plan, step->with = step->from; }
static void write_input(const sh_plan *plan, sh_step *step) { (void)plan, step->to.buffer = SH_INPUT; }
static void wait_instead(const sh_plan *plan, sh_step *step) { (void)plan, step->action = SH_STEP_WAIT; }
static void take_first_block(const sh_plan *plan, sh_step *step) { (void)plan, step->from.offset = 0; }
static void reduce_scratch(const sh_plan *plan, sh_step *step) { (void)plan, step->with = sh_scratch_at(0); }
static void overlap_source(const sh_plan *plan, sh_step *step) { (void)plan, step->from = step->to; }
static void stay_in_round_0(const sh_plan *plan, sh_step *step) { (void)plan, step->round = 0; }
static void run_a_round_ahead(const sh_plan *plan, sh_step *step) { (void)plan, step->round++; }

static void skew_operand(const sh_plan *plan, sh_step *step) {
    shorten(plan, step);
    if (step->from.buffer == SH_INPUT) step->from.offset += plan->call->element_bytes;
}

static void retire_more_at_rank_1(const sh_plan *plan, sh_step *step) { step->round += rank_of(plan) == 1; }

static void await_only_rank_0(const sh_plan *plan, sh_step *step) { (void)plan, step->peer = 0; }

#define CALL(which) .kind = (which), .bytes = 32, .element_bytes = 8
#define SHARED_BUFFERS .buffer_bytes = 4096, .buffer_rounds = 4

static const scenario ALLREDUCE = {.team.size = 4, .call = {CALL(SH_ALLREDUCE)}};
static const scenario COMMUTATIVE = {.team.size = 4, .call = {CALL(SH_ALLREDUCE), .commutative = true}};
static const scenario BROADCAST = {.team.size = 3, .call = {CALL(SH_BROADCAST)}};
static const scenario SCATTER = {.team.size = 3, .call = {CALL(SH_SCATTER)}};
static const scenario ALLGATHER = {.team.size = 2, .call = {CALL(SH_ALLGATHER)}};
static const scenario SHARED_BARRIER = {.team = {.size = 3, SHARED_BUFFERS}, .call.kind = SH_BARRIER};
static const scenario SHARED_BROADCAST = {.team = {.size = 3, SHARED_BUFFERS},
                                          .call = {CALL(SH_BROADCAST), .chunk_bytes = 8}};
static const scenario SHARED_GATHER = {.team = {.size = 3, SHARED_BUFFERS}, .call = {CALL(SH_ALLGATHER)}};

static void wrong_results_are_found(void **state) {
    (void)state;
    static const mistake mistakes[] = {
        {&ALLREDUCE, SH_STEP_REDUCE, swap_operands, "is out of order"},
        {&ALLREDUCE, SH_STEP_REDUCE, omit, "does not hold each contribution once"},
        {&ALLREDUCE, SH_STEP_REDUCE, fold_twice, "does not hold each contribution once"},
        {&ALLREDUCE, SH_STEP_REDUCE, shorten, "byte 24 of the result does not hold"},
        {&ALLREDUCE, SH_STEP_REDUCE, shorten_by_a_byte, "cuts an element"},
        {&ALLREDUCE, SH_STEP_REDUCE, skew_operand, "reduces unrelated elements"},
        {&COMMUTATIVE, SH_STEP_REDUCE, swap_at_rank_1, "may get other bits"},
        {&SCATTER, SH_STEP_SEND, take_first_block, "comes from another offset"},
        {&SCATTER, SH_STEP_COPY, omit, "of the result was never written"},
        {&SHARED_BARRIER, SH_STEP_AWAIT, await_only_rank_0, "may leave before rank 1 arrives"},
    };
    for (size_t index = 0; index < SH_COUNT_OF(mistakes); index++) expect_fault(&mistakes[index]);
}

static void broken_rules_are_found(void **state) {
    (void)state;
    static const mistake mistakes[] = {
        {&ALLREDUCE, SH_STEP_WAIT, omit, "touches an unfinished transfer"},
        {&ALLREDUCE, SH_STEP_REDUCE, write_input, "read-only"},
        {&ALLREDUCE, SH_STEP_RECEIVE, lengthen, "out of bounds"},
        {&ALLREDUCE, SH_STEP_SEND, wait_instead, "deadlock"},
        {&BROADCAST, SH_STEP_RECEIVE, omit, "deadlock"},
        {&BROADCAST, SH_STEP_SEND, shorten, "sends 24 bytes to a receive of 32"},
        {&ALLREDUCE, SH_STEP_REDUCE, reduce_scratch, "reads byte 0, which was never written"},
        {&ALLGATHER, SH_STEP_COPY, overlap_source, "regions of a copy overlap"},
        {&SHARED_BROADCAST, SH_STEP_PUBLISH, omit, "deadlock"},
        {&SHARED_BROADCAST, SH_STEP_RESERVE, lengthen, "deadlock"},
        {&SHARED_BROADCAST, SH_STEP_RESERVE, stay_in_round_0, "reserves round 0 out of order"},
        {&SHARED_BROADCAST, SH_STEP_RETIRE, run_a_round_ahead, "after retiring it"},
        {&SHARED_GATHER, SH_STEP_RETIRE, omit, "without retiring"},
        {&SHARED_GATHER, SH_STEP_RETIRE, retire_more_at_rank_1, "retiring different rounds"},
    };
    for (size_t index = 0; index < SH_COUNT_OF(mistakes); index++) expect_fault(&mistakes[index]);
}

static void a_regrouped_fold_is_not_reproducible(void **state) {
    (void)state;
    trial run;
    trial_create(&run, &ALLREDUCE);
    const sh_algorithm *regrouping = sh_plan_select(&run.machine.members[0].call);
    for (int rank = 0; rank < run.machine.size; rank++) run.machine.members[rank].team.reproducible = true;
    assert_false(trial_run(&run, regrouping));
    assert_contains(run.machine.fault, "is not the left fold");
    trial_destroy(&run);
}

/* A member that gives its block another size than its takers expect must meet one of them in a transfer that differs,
 * even where one of the sizes is zero or it is its own taker. */
static void members_that_disagree_on_a_size_meet(void **state) {
    (void)state;
    static const sh_kind kinds[] = {SH_SCATTERV, SH_GATHERV, SH_ALLGATHERV};
    for (uint32_t seed = 0; seed < 60; seed++) {
        scenario given = {.team.size = 1 + (int)seed % 4, .call = {CALL(kinds[seed % 3])}, .seed = seed};
        trial run;
        trial_create(&run, &given);
        member *odd = &run.machine.members[(int)seed / 12 % given.team.size];
        odd->call.bytes = odd->call.bytes ? 0 : 8;
        odd->buffers[given.call.kind == SH_SCATTERV ? SH_OUTPUT : SH_INPUT].bytes = odd->call.bytes;
        assert_false(trial_run(&run, NULL));
        assert_contains(run.machine.fault, "bytes to a receive of");
        trial_destroy(&run);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wrong_results_are_found),
        cmocka_unit_test(broken_rules_are_found),
        cmocka_unit_test(a_regrouped_fold_is_not_reproducible),
        cmocka_unit_test(members_that_disagree_on_a_size_meet),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
