/* MPI programs that send more than the budget for unexpected messages before they receive any. */
#include "mpi_scenes.h"

enum { INTS = 1000, PAST_BUDGET = 10000 };

static void flood(int peer, int messages) {
    for (out[0] = 0; out[0] < messages; out[0]++) MPI_Send(out, INTS, MPI_INT, peer, 0, WORLD);
}

static void drain(int peer, int messages) {
    for (int number = 0; number < messages; number++) {
        MPI_Recv(in, INTS, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
        EXPECT(in[0] == number);
    }
}

static void flood_before_barrier(int messages) {
    if (me == 0) flood(1, messages);
    MPI_Barrier(WORLD);
    if (me == 1) drain(0, messages);
}

static void before_barrier(void) { flood_before_barrier(PAST_BUDGET); }
static void raised_twice(void) { flood_before_barrier(4 * PAST_BUDGET); }
static void beside_idle_threads(void) { start_pool(sleep_for_good), before_barrier(); }
static void ring(void) { flood((me + 1) % size, PAST_BUDGET), drain((me + size - 1) % size, PAST_BUDGET); }

static void never_received(void) {
    if (me == 0) flood(1, PAST_BUDGET);
}

/* The buffers are reused as soon as the sends are complete. */
static void started(void) {
    static MPI_Request requests[2 * PAST_BUDGET];
    for (int number = 0; me == 0 && number < 2 * PAST_BUDGET; number++) {
        out[number] = number;
        MPI_Isend(out + number, INTS, MPI_INT, 1, 0, WORLD, &requests[number]);
    }
    if (me == 0) MPI_Waitall(2 * PAST_BUDGET, requests, MPI_STATUSES_IGNORE), memset(out, 0, sizeof out);
    MPI_Barrier(WORLD);
    if (me == 1) drain(0, 2 * PAST_BUDGET);
}

static void then_deadlocks(void) {
    if (me == 0) flood(1, PAST_BUDGET);
    receive_from(1 - me, 1);
}

/* A receiver that is merely late keeps its budget: the sender cannot finish first. */
static void late_receiver(void) {
    char name[32];
    pid_t sender = getpid();
    MPI_Bcast(&sender, sizeof sender, MPI_BYTE, 0, WORLD);
    snprintf(name, sizeof name, "sent-%d", sender);
    if (me == 0) flood(1, 2 * PAST_BUDGET), make_file(name);
    if (me == 2) compute(), compute(), send_to(1, 1);
    if (me != 1) return;
    receive_from(2, 1);
    EXPECT(access(name, F_OK) != 0);
    drain(0, 2 * PAST_BUDGET);
}

static const scene SCENES[] = {
    SCENE(before_barrier), SCENE(raised_twice),   SCENE(beside_idle_threads), SCENE(ring), SCENE(never_received),
    SCENE(started),        SCENE(then_deadlocks), SCENE(late_receiver),       {0},
};

int main(int count, char **words) { return run(SCENES, words[count - 1]); }
