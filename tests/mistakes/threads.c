/* MPI programs with threads that do not wait in MPI: Shoal's own, and the program's, idle or not. */
#include "mpi_scenes.h"

#include <signal.h>

static void *receive_from_next(void *unused) { return receive_from((me + 1) % size, 7), unused; }

static void own_threads(void) { receive_from_next(NULL); }

static void main_thread_gone(void) { start_pool(receive_from_next), pthread_exit(NULL); }

/* In each of these the last rank goes on to finalize. */

static void idle_thread_and_receive(void) {
    start_pool(sleep_for_good);
    if (me == 0) receive_from(size - 1, 0);
}

static void busy_thread_and_collective(void) {
    if (me == 0) start_pool(compute_for_good);
    if (me < size - 1) start_pool(sleep_for_good), MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD);
}

static void idle_thread_and_request(void) {
    MPI_Request request;
    start_pool(sleep_for_good);
    if (me > 0) return;
    MPI_Irecv(in, 1, MPI_INT, 1, 0, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The older wait is for a rank that runs, and must outlive the verdict on the other. */
static void *fail_then_release(void *unused) {
    usleep(300 * 1000);
    EXPECT(MPI_Recv(out, 1, MPI_INT, 2, 0, WORLD, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    return send_to(1, 0), unused;
}

static void one_thread_of_two(void) {
    pthread_t other;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (int found = me != 1; !found; usleep(10 * 1000)) MPI_Iprobe(0, 0, WORLD, &found, MPI_STATUS_IGNORE);
    if (me == 1) receive_from(0, 0), send_to(0, 0);
    if (me > 0) return;
    pthread_create(&other, NULL, fail_then_release, NULL);
    EXPECT(MPI_Recv(in, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE) == MPI_SUCCESS);
    pthread_join(other, NULL);
}

/* A listener is ended by its own rank, long after the other has finalized. */
static void *cancel_later(void *request) { return compute(), MPI_Cancel(request), NULL; }
static void *send_to_self_later(void *unused) { return compute(), send_to(me, 0), unused; }

static void thread_ends_listeners(void) {
    pthread_t other;
    MPI_Request request;
    if (me > 0) return;
    MPI_Irecv(in, 1, MPI_INT, 1, 0, WORLD, &request);
    pthread_create(&other, NULL, cancel_later, &(MPI_Request){request});
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    pthread_join(other, NULL);
    pthread_create(&other, NULL, send_to_self_later, NULL);
    receive_from(MPI_ANY_SOURCE, 0);
    pthread_join(other, NULL);
}

/* A cycle, until the test has seen a warning. With every signal blocked, the thread is still the program's. */

static void *sleep_then_send(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    while (access("warned", F_OK) != 0) usleep(500 * 1000);
    return send_to(size - 1, 7), unused;
}

static void *compute_then_send(void *unused) {
    while (access("warned", F_OK) != 0) sched_yield();
    return send_to(size - 1, 7), unused;
}

static void cycle_beside(void *(*body)(void *)) {
    pthread_t other = 0;
    if (me == 0) pthread_create(&other, NULL, body, NULL);
    receive_from_next(NULL);
    if (me > 0) send_to(me - 1, 7);
    if (me == 0) pthread_join(other, NULL);
}

static void idle_thread_in_cycle(void) { start_pool(sleep_for_good), cycle_beside(sleep_then_send); }
static void busy_thread_in_cycle(void) { cycle_beside(compute_then_send); }

static const scene SCENES[] = {
    SCENE(own_threads),
    SCENE(main_thread_gone),
    SCENE(idle_thread_and_receive),
    SCENE(busy_thread_and_collective),
    SCENE(idle_thread_and_request),
    SCENE(one_thread_of_two),
    SCENE(thread_ends_listeners),
    SCENE(idle_thread_in_cycle),
    SCENE(busy_thread_in_cycle),
    {0},
};

int main(int count, char **words) { return run(SCENES, words[count - 1]); }
