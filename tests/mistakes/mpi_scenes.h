/* What the scenes in MPI share. */
#ifndef SH_TESTS_MISTAKES_MPI_SCENES_H
#define SH_TESTS_MISTAKES_MPI_SCENES_H

#include "scenes.h"

#include <mpi.h>
#include <pthread.h>

#define WORLD MPI_COMM_WORLD

enum { MANY = 1 << 19 };

static int in[MANY], out[MANY];

static inline void send_to(int peer, int tag) { MPI_Send(out, 1, MPI_INT, peer, tag, WORLD); }

static inline void receive_from(int peer, int tag) {
    MPI_Recv(in, 1, MPI_INT, peer, tag, WORLD, MPI_STATUS_IGNORE); /* at receive_from */
}

static inline void *sleep_for_good(void *unused) { return pause(), unused; }

static inline void *compute_for_good(void *unused) {
    while (sched_yield() == 0) continue;
    return unused;
}

/* Like a BLAS's pool, it never calls MPI. */
static inline void start_pool(void *(*body)(void *)) {
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, body, NULL) == 0 && pthread_detach(thread) == 0);
}

static inline int run(const scene *scenes, const char *name) {
    MPI_Init_thread(NULL, NULL, strstr(name, "thread") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &(int){0});
    MPI_Comm_rank(WORLD, &me);
    MPI_Comm_size(WORLD, &size);
    MPI_Barrier(WORLD); /* so that a report finds every rank in its place */
    play(scenes, name);
    int code = MPI_Finalize(); /* at finalize */
    if (code != MPI_SUCCESS)
        printf("finalize returned %s\n", code == MPI_ERR_NOT_SAME ? "MPI_ERR_NOT_SAME" : "another");
    return 0;
}

#endif
