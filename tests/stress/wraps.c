/* The counters of 32 bits that a long job takes round, each set just short of its end. Those of shared buffers,
 * histories and contexts have 64 bits; the generations of MPI's handles go round in every soak. */
#include "coll/internal.h"
#include "core/job.h"
#include "p2p/internal.h"

enum { SHORT_OF_THE_END = 3, TIMES = 2 * SHORT_OF_THE_END };
#define NEARLY_OVER (UINT32_MAX - SHORT_OF_THE_END)
#define TEST(name) static void name(__attribute__((unused)) void **state)

static void swap(int peer, size_t bytes, uint64_t seed, sh_send_mode mode) {
    sh_view out = patterned(bytes, seed), in = patterned(bytes, ~seed);
    sh_transfer send;
    sh_send_start(&send, world, peer, 0, &out, mode);
    assert_ok(sh_receive(world, &CALLER, peer, 0, &in, NULL));
    assert_ok(finish(&send.request));
    assert_patterned(in.base, bytes, seed);
    free(out.base);
    free(in.base);
}

/* A rank's ring to itself, since both of its ends can be moved at once: by whole laps, and from its first. */
TEST(slots_and_positions_of_a_ring) {
    swap(me, 8, 0, SH_SEND_STANDARD);
    sh_shm_endpoint *own = sh_peer_of(self, me)->local;
    uint32_t slots_back = 2 * SH_RING_SLOTS, bytes_back = self->shm->ring_data_bytes;
    own->writer.slots -= slots_back;
    own->writer.position -= bytes_back;
    own->writer.data_free_to -= bytes_back;
    own->reader->slots -= slots_back;
    own->reader->position -= bytes_back;
    own->writer.ring->credit = (uint64_t)own->reader->position << 32 | own->reader->slots;
    sh_ring_refresh(self->shm, &own->writer);
    test_random random = test_random_seeded(1);
    for (uint32_t i = 0; i < 2 * slots_back; i++)
        swap(me, test_random_below(&random, i % 256 ? 200 : bytes_back), i, SH_SEND_STANDARD);
    assert_in_range(own->writer.slots, slots_back, INT32_MAX);
    assert_in_range(own->writer.position, bytes_back, INT32_MAX);
}

/* A cancellation names its message by number, so the wrong one would be dropped, or none. */
TEST(numbers_of_messages) {
    sh_p2p_peer *other = sh_peer_of(self, 1 - me)->p2p;
    other->sent += NEARLY_OVER;
    other->received += NEARLY_OVER;
    barrier(world);
    for (int64_t kept = 0, recalled = -1; kept < TIMES; kept++) {
        sh_view view = sh_view_of_bytes(&recalled, sizeof recalled);
        sh_transfer send;
        send_number(world, 1 - me, 1, kept);
        sh_send_start(&send, world, 1 - me, 1, &view, SH_SEND_STANDARD);
        sh_transfer_cancel(&send);
        assert_ok(finish(&send.request));
        assert_true(send.cancelled);
    }
    barrier(world);
    for (int64_t kept = 0; kept < TIMES; kept++) assert_int_equal(receive_number(world, 1 - me, 1), kept);
    assert_in_range(other->sent, 1, INT32_MAX);
}

/* As a tag it wraps at 31 bits too. */
TEST(sequence_of_collectives) {
    for (uint32_t first = INT32_MAX - SHORT_OF_THE_END; first; first = first == NEARLY_OVER ? 0 : NEARLY_OVER) {
        sh_group *group = fresh_group();
        group->traits.is_passing = true;
        barrier(group);
        group->collectives->history.count = first;
        int64_t sums[TIMES];
        sh_operation operations[TIMES];
        for (int i = 0; i < TIMES; i++) {
            sums[i] = i + me;
            operations[i].arguments =
                (sh_arguments){.shape = {.kind = SH_ALLREDUCE, .bytes = sizeof *sums, .in_place = true},
                               .output.view = sh_view_of_bytes(&sums[i], sizeof *sums),
                               .reducer = sh_reducer_find(SH_OPERATOR_SUM, SH_ELEMENT_INT64)};
            sh_operation_start(&operations[i], group, (sh_site){0});
        }
        for (int i = 0; i < TIMES; i++) {
            assert_ok(finish(&operations[i].request));
            assert_int_equal(sums[i], 2 * i + 1);
        }
        assert_int_equal(sh_history_of(group)->count, (uint64_t)first + TIMES);
        sh_group_release(group);
    }
}

/* A handle of zero would be taken for none. */
TEST(generations_of_transfers) {
    sh_handles *handles = &self->p2p->handles;
    swap(1 - me, 8, 0, SH_SEND_SYNCHRONOUS);
    for (size_t i = 0; i < handles->count; i++) handles->entries[i].generation = NEARLY_OVER;
    for (uint64_t i = 0; i < 4 * TIMES; i++) swap(1 - me, 100 * i, i, SH_SEND_SYNCHRONOUS);
    assert_in_range(handles->entries[0].generation, 1, INT32_MAX);
}

TEST(count_of_a_doorbell) {
    _Atomic uint32_t *doorbell = &self->shm->header->doorbells[self->job.local_rank];
    *doorbell = NEARLY_OVER;
    for (int i = 0; i < TIMES; i++) {
        uint32_t armed = sh_doorbell_arm(self->shm);
        sh_doorbell_ring(self->shm, self->job.local_rank);
        sh_doorbell_sleep(self->shm, armed, 1000 * SH_SECOND_NS);
        sh_doorbell_disarm(self->shm);
    }
    assert_in_range(*doorbell, 1, INT32_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slots_and_positions_of_a_ring), cmocka_unit_test(numbers_of_messages),
        cmocka_unit_test(sequence_of_collectives),       cmocka_unit_test(generations_of_transfers),
        cmocka_unit_test(count_of_a_doorbell),
    };
    return cmocka_run_group_tests(tests, job_join, job_leave);
}
