/* What the selected plans cost, counted on the checker's machine: messages, bytes, copies, scratch and steps. */
#include "support/test.h"

#include "plan/placement.h"
#include "plan/scenario.h"

static const size_t LONG_BYTES = 16 * SH_MIB;

static scenario plain(sh_kind kind, int size, size_t bytes) {
    return (scenario){.team.size = size,
                      .call = {.kind = kind, .bytes = bytes, .element_bytes = 8, .commutative = true}};
}

static void run_selected(trial *run, const scenario *given) {
    trial_create(run, given);
    if (trial_run(run, NULL)) return;
    trial_report(run);
    fail();
}

static void two_ranks_send_one_message_and_copy_only_their_own_block(void **state) {
    (void)state;
    static const sh_kind kinds[] = {SH_BARRIER, SH_BROADCAST, SH_REDUCE, SH_ALLREDUCE, SH_SCAN,
                                    SH_EXSCAN,  SH_SCATTER,   SH_GATHER, SH_ALLGATHER, SH_ALLTOALL};
    for (size_t index = 0; index < SH_COUNT_OF(kinds); index++)
        for (size_t bytes = 8; bytes <= 256 * SH_KIB; bytes *= 8) {
            sh_kind kind = kinds[index];
            scenario given = plain(kind, 2, kind == SH_BARRIER ? 0 : bytes);
            given.call.root = bytes / 64 % 2;
            trial run;
            run_selected(&run, &given);
            for (const member *self = run.machine.members; self < run.machine.members + 2; self++) {
                assert_in_range(self->done.messages_sent, 0, 1);
                assert_in_range(self->done.bytes_copied, 0, kind == SH_SCAN || kind >= SH_SCATTER ? bytes : 0);
                assert_int_equal(self->stepper.plan.scratch_bytes, 0);
            }
            trial_destroy(&run);
        }
}

static void a_long_allreduce_has_the_least_volume_in_bounded_scratch(void **state) {
    (void)state;
    for (int size = 2; size <= 13; size++)
        for (int reproducible = 0; reproducible < 2; reproducible++) {
            size_t share_bytes = 4 * SH_MIB;
            scenario given = plain(SH_ALLREDUCE, size, (size_t)size * share_bytes);
            given.team.reproducible = reproducible;
            trial run;
            run_selected(&run, &given);
            for (const member *self = run.machine.members; self < run.machine.members + size; self++) {
                assert_int_equal(self->done.bytes_sent, 2 * (size_t)(size - 1) * share_bytes);
                assert_int_equal(self->done.bytes_reduced, (size_t)(size - 1) * share_bytes);
                assert_in_range(self->stepper.plan.scratch_bytes, 0, given.call.bytes / 8);
            }
            trial_destroy(&run);
        }
}

/* No host's link carries more than `least_bytes` either way, but for a few uneven elements, and the busiest is idle for
 * under a twentieth of the time. */
static void expect_links_used_well(const scenario *given, size_t least_bytes) {
    trial run;
    run_selected(&run, given);
    for (int host = 0; host < run.scenario.team.hosts; host++) {
        size_t sent = 0, received = 0;
        for (int rank = 0; rank < given->team.size; rank++) {
            const tally *done = &run.machine.members[rank].done;
            assert_in_range(done->ticks, 0, least_bytes + least_bytes / 20);
            if (run.host_of[rank] != host) continue;
            sent += done->bytes_sent_off_host;
            received += done->bytes_received_off_host;
        }
        assert_in_range(sent, 0, least_bytes + SH_KIB);
        assert_in_range(received, 0, least_bytes + SH_KIB);
        assert_in_range(sent + received, least_bytes, SIZE_MAX);
    }
    trial_destroy(&run);
}

static void three_hosts_put_the_least_on_their_links(void **state) {
    (void)state;
    for (int choice = 0; choice < 6 * 8; choice++) {
        scenario given = plain(SH_BROADCAST, 6, LONG_BYTES);
        given.team = (sh_team){.size = 6,
                               .hosts = 3,
                               .buffer_bytes = choice & 1 ? SH_MIB : 0,
                               .buffer_rounds = 16,
                               .oversubscribed = choice & 2};
        given.placing = choice & 4 ? CYCLIC : IN_BLOCKS;
        given.call.root = choice / 8;
        expect_links_used_well(&given, LONG_BYTES);
        given.call.kind = SH_REDUCE;
        expect_links_used_well(&given, LONG_BYTES);
        given.call.kind = SH_ALLREDUCE;
        expect_links_used_well(&given, 2 * LONG_BYTES * 2 / 3);
        given.call.kind = SH_ALLGATHER;
        expect_links_used_well(&given, 5 * LONG_BYTES);
    }
}

static void a_host_uses_its_shared_buffers_and_only_its_leader_the_network(void **state) {
    (void)state;
    static const sh_kind kinds[] = {SH_BARRIER, SH_BROADCAST, SH_REDUCE,   SH_ALLREDUCE,
                                    SH_SCATTER, SH_GATHER,    SH_ALLGATHER};
    for (size_t index = 0; index < SH_COUNT_OF(kinds); index++) {
        scenario given = plain(kinds[index], 12, kinds[index] == SH_BARRIER ? 0 : 64);
        given.team = (sh_team){.size = 12, .hosts = 3, .buffer_bytes = SH_MIB, .buffer_rounds = 16};
        given.placing = CYCLIC;
        trial run;
        run_selected(&run, &given);
        for (int rank = 0; rank < 12; rank++) {
            const tally *done = &run.machine.members[rank].done;
            assert_int_equal(done->bytes_sent, done->bytes_sent_off_host);
            if (rank >= 3) assert_int_equal(done->messages_sent + done->bytes_received_off_host, 0);
        }
        trial_destroy(&run);
    }
}

static size_t steps_of(const sh_collective *call) {
    sh_stepper stepper;
    size_t count = 0;
    for (sh_stepper_start(&stepper, call, sh_plan_select(call)); !stepper.has_last; count += stepper.steps.count)
        sh_stepper_refill(&stepper);
    return count;
}

static void short_collectives_take_logarithmic_steps_on_100000_ranks(void **state) {
    (void)state;
    enum { RANKS = 100000, ROUNDS = 17, RANKS_A_HOST = 50 };
    static const sh_kind kinds[] = {SH_BARRIER, SH_BROADCAST, SH_REDUCE, SH_ALLREDUCE, SH_SCAN,
                                    SH_EXSCAN,  SH_SCATTER,   SH_GATHER, SH_ALLGATHER, SH_REDUCE_SCATTER};
    static int host_of[RANKS];
    for (int rank = 0; rank < RANKS; rank++) host_of[rank] = rank / RANKS_A_HOST;
    sh_team teams[2] = {{.size = RANKS, .hosts = 1},
                        {.size = RANKS, .host_of = host_of, .hosts = RANKS / RANKS_A_HOST}};
    sh_placement *placement = sh_placement_create(&teams[1]);
    teams[1].placement = placement;
    for (size_t choice = 0; choice < 4 * SH_COUNT_OF(kinds); choice++) {
        sh_team *team = &teams[choice % 2];
        sh_collective call = {team, kinds[choice / 4], .root = 9 * 3331, .element_bytes = 8, .commutative = choice & 2};
        call.bytes = call.kind == SH_BARRIER ? 0 : 8;
        for (team->rank = 0; team->rank < RANKS; team->rank += 3331) assert_in_range(steps_of(&call), 0, 8 * ROUNDS);
    }
    free(placement);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_ranks_send_one_message_and_copy_only_their_own_block),
        cmocka_unit_test(a_long_allreduce_has_the_least_volume_in_bounded_scratch),
        cmocka_unit_test(three_hosts_put_the_least_on_their_links),
        cmocka_unit_test(a_host_uses_its_shared_buffers_and_only_its_leader_the_network),
        cmocka_unit_test(short_collectives_take_logarithmic_steps_on_100000_ranks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
