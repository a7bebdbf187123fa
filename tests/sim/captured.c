/* captured SCENE: the MPI calls that SimGrid can capture, a few to a scene, for four ranks. SimGrid's smpicc builds it.
 */
#include <mpi.h>
#include <string.h>

enum { RANKS = 4, SHORT = 100, LONG = 20000 };

static int rank, next, previous;
static int out[RANKS * LONG], in[RANKS * LONG];
static MPI_Request requests[2 * RANKS];

#define WORLD MPI_COMM_WORLD

static void receive_from(int source, int tag) { MPI_Recv(in, LONG, MPI_INT, source, tag, WORLD, MPI_STATUS_IGNORE); }
static void wait_for(int index) { MPI_Wait(&requests[index], MPI_STATUS_IGNORE); }
static void wait_for_all(int count) { MPI_Waitall(count, requests, MPI_STATUSES_IGNORE); }

/* A chain in which each rank is held up by its send before it passes the turn on. */
static void modes(void) {
    static char buffer[4 * (sizeof out + MPI_BSEND_OVERHEAD)];
    MPI_Buffer_attach(buffer, sizeof buffer);
    if (rank == 0) {
        MPI_Ssend(out, SHORT, MPI_INT, 1, 1, WORLD);
        MPI_Issend(out, SHORT, MPI_INT, 2, 2, WORLD, &requests[0]);
        wait_for(0);
        MPI_Bsend(out, LONG, MPI_INT, 3, 3, WORLD);
        MPI_Ibsend(out, LONG, MPI_INT, 1, 4, WORLD, &requests[0]);
        wait_for(0);
        MPI_Rsend(out, LONG, MPI_INT, 2, 5, WORLD);
    }
    for (int tag = 1; tag <= 5; tag++)
        if (rank == (tag - 1) % 3 + 1) receive_from(0, tag);
}

/* A halo exchange on a line, whose ends have no neighbour; then rank 0 takes results from anyone. */
static void no_process(void) {
    int left = rank > 0 ? previous : MPI_PROC_NULL, right = rank < RANKS - 1 ? next : MPI_PROC_NULL;
    for (int round = 0; round < 2; round++) {
        MPI_Irecv(in, LONG, MPI_INT, left, 0, WORLD, &requests[0]);
        MPI_Irecv(in + LONG, LONG, MPI_INT, right, 0, WORLD, &requests[1]);
        MPI_Isend(out, LONG, MPI_INT, right, 0, WORLD, &requests[2]);
        MPI_Send(out, LONG, MPI_INT, left, 0, WORLD);
        for (int i = 0; i < 3; i++) wait_for(i);
    }
    if (rank > 0) MPI_Send(out, LONG, MPI_INT, 0, 9, WORLD);
    for (int i = 1; rank == 0 && i < RANKS; i++)
        MPI_Irecv(in + i * LONG, LONG, MPI_INT, MPI_ANY_SOURCE, 9, WORLD, &requests[i - 1]);
    if (rank == 0) wait_for_all(RANKS - 1);
}

static void shift(void) {
    MPI_Sendrecv(out, LONG, MPI_INT, rank < RANKS - 1 ? next : MPI_PROC_NULL, 3, in, LONG, MPI_INT,
                 rank > 0 ? previous : MPI_PROC_NULL, 3, WORLD, MPI_STATUS_IGNORE);
}

static void exchange_tags(void) {
    if (rank % 2) {
        MPI_Sendrecv_replace(out, LONG, MPI_INT, rank - 1, 6, rank - 1, 7, WORLD, MPI_STATUS_IGNORE);
        return;
    }
    MPI_Isend(out, LONG, MPI_INT, rank + 1, 7, WORLD, &requests[0]);
    receive_from(rank + 1, 6);
    wait_for(0);
}

/* Rank 0 has a message on the way from each other, the later ranks' sooner. */
static void post_receives(void) {
    if (rank > 0) MPI_Send(out, LONG / rank, MPI_INT, 0, rank, WORLD);
    for (int i = 1; rank == 0 && i < RANKS; i++) MPI_Irecv(in + i * LONG, LONG, MPI_INT, i, i, WORLD, &requests[i - 1]);
}

static void wait_any(void) {
    post_receives();
    if (rank > 0) receive_from(0, 0);
    for (int i = 1, index; rank == 0 && i < RANKS; i++) {
        MPI_Waitany(RANKS - 1, requests, &index, MPI_STATUS_IGNORE);
        MPI_Isend(out, SHORT, MPI_INT, index + 1, 0, WORLD, &requests[RANKS + i]);
    }
    if (rank == 0) MPI_Waitall(RANKS - 1, requests + RANKS + 1, MPI_STATUSES_IGNORE);
}

static void test_all(void) {
    post_receives();
    for (int done = rank > 0; !done;) MPI_Testall(RANKS - 1, requests, &done, MPI_STATUSES_IGNORE);
}

static void test_any(void) {
    post_receives();
    for (int left = rank > 0 ? 0 : RANKS - 1, index, done; left > 0; left -= done)
        MPI_Testany(RANKS - 1, requests, &index, &done, MPI_STATUS_IGNORE);
}

static void test_some(void) {
    post_receives();
    for (int left = rank > 0 ? 0 : RANKS - 1, indices[RANKS], done; left > 0; left -= done)
        MPI_Testsome(RANKS - 1, requests, &done, indices, MPI_STATUSES_IGNORE);
}

/* The waitall is not given the receive, whose message is sent only after it. */
static void wait_for_some(void) {
    MPI_Irecv(in, LONG, MPI_INT, previous, 1, WORLD, &requests[2]);
    MPI_Irecv(in + LONG, LONG, MPI_INT, previous, 0, WORLD, &requests[0]);
    MPI_Isend(out, LONG, MPI_INT, next, 0, WORLD, &requests[1]);
    wait_for_all(2);
    MPI_Send(out, LONG, MPI_INT, next, 1, WORLD);
    wait_for(2);
}

static void make_persistent(void) {
    MPI_Recv_init(in, LONG, MPI_INT, previous, 4, WORLD, &requests[0]);
    MPI_Send_init(out, LONG, MPI_INT, next, 4, WORLD, &requests[1]);
}

static void start(void) {
    make_persistent();
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 2; i++) MPI_Start(&requests[i]);
        for (int i = 0; i < 2; i++) wait_for(i);
    }
}

/* Only the even ranks' halves are hidden. */
static void start_all(void) {
    make_persistent();
    if (rank % 2) {
        MPI_Irecv(in, LONG, MPI_INT, previous, 4, WORLD, &requests[0]);
        MPI_Isend(out, LONG, MPI_INT, next, 4, WORLD, &requests[1]);
    } else {
        MPI_Startall(2, requests);
    }
    for (int i = 0; i < 2; i++) wait_for(i);
}

static const int COUNTS[RANKS] = {LONG, SHORT, 0, LONG / 2}, PLACES[RANKS] = {0, LONG, 2 * LONG, 3 * LONG};

/* Away from the root, the arguments that only it needs are zero. */
static void blocking(void) {
    int own[RANKS] = {COUNTS[rank], COUNTS[rank], COUNTS[rank], COUNTS[rank]};
    MPI_Barrier(WORLD);
    MPI_Bcast(out, LONG, MPI_INT, 1, WORLD);
    MPI_Gather(out, LONG, MPI_INT, in, rank == 2 ? LONG : 0, MPI_INT, 2, WORLD);
    MPI_Gather(out, 0, MPI_INT, in, 0, MPI_INT, 3, WORLD);
    MPI_Gather(rank == 1 ? MPI_IN_PLACE : out, 1, MPI_INT, in, rank == 1, MPI_INT, 1, WORLD);
    MPI_Scatter(out, rank == 3 ? LONG : 0, MPI_INT, rank == 3 ? MPI_IN_PLACE : in, rank == 3 ? 0 : LONG, MPI_INT, 3,
                WORLD);
    MPI_Gatherv(out, COUNTS[rank], MPI_INT, in, COUNTS, PLACES, MPI_INT, 1, WORLD);
    MPI_Scatterv(out, COUNTS, PLACES, MPI_INT, in, COUNTS[rank], MPI_INT, 2, WORLD);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, LONG, MPI_INT, WORLD);
    MPI_Allgatherv(out, COUNTS[rank], MPI_INT, in, COUNTS, PLACES, MPI_INT, WORLD);
    MPI_Alltoall(out, LONG, MPI_INT, in, LONG, MPI_INT, WORLD);
    MPI_Alltoall(out, 0, MPI_INT, in, 0, MPI_INT, WORLD);
    MPI_Alltoallv(out, COUNTS, PLACES, MPI_INT, in, own, PLACES, MPI_INT, WORLD);
    MPI_Reduce(out, in, LONG, MPI_INT, MPI_SUM, 3, WORLD);
    MPI_Allreduce(out, in, LONG, MPI_INT, MPI_SUM, WORLD);
    MPI_Reduce_scatter(out, in, COUNTS, MPI_INT, MPI_SUM, WORLD);
    MPI_Scan(out, in, LONG, MPI_INT, MPI_SUM, WORLD);
    MPI_Exscan(out, in, LONG, MPI_INT, MPI_SUM, WORLD);
}

static void blocks(void) { MPI_Reduce_scatter_block(out, in, RANKS, MPI_INT, MPI_SUM, WORLD); }

static MPI_Request *after_last(void) {
    wait_for(0);
    return &requests[0];
}

static void nonblocking(void) {
    int own[RANKS] = {COUNTS[rank], COUNTS[rank], COUNTS[rank], COUNTS[rank]};
    const MPI_Datatype types[RANKS] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT};
    MPI_Ibarrier(WORLD, &requests[0]);
    MPI_Ibcast(out, LONG, MPI_INT, 1, WORLD, after_last());
    MPI_Igather(out, LONG, MPI_INT, in, rank == 2 ? LONG : 0, MPI_INT, 2, WORLD, after_last());
    MPI_Iscatter(out, LONG, MPI_INT, in, LONG, MPI_INT, 3, WORLD, after_last());
    MPI_Igatherv(out, COUNTS[rank], MPI_INT, in, COUNTS, PLACES, MPI_INT, 1, WORLD, after_last());
    MPI_Iscatterv(out, COUNTS, PLACES, MPI_INT, in, COUNTS[rank], MPI_INT, 2, WORLD, after_last());
    MPI_Iallgather(out, LONG, MPI_INT, in, LONG, MPI_INT, WORLD, after_last());
    MPI_Iallgatherv(out, COUNTS[rank], MPI_INT, in, COUNTS, PLACES, MPI_INT, WORLD, after_last());
    MPI_Ialltoall(out, LONG, MPI_INT, in, LONG, MPI_INT, WORLD, after_last());
    MPI_Ialltoallv(out, COUNTS, PLACES, MPI_INT, in, own, PLACES, MPI_INT, WORLD, after_last());
    MPI_Ialltoallw(out, COUNTS, PLACES, types, in, own, PLACES, types, WORLD, after_last());
    MPI_Ireduce(out, in, LONG, MPI_INT, MPI_SUM, 3, WORLD, after_last());
    MPI_Iallreduce(out, in, LONG, MPI_INT, MPI_SUM, WORLD, after_last());
    MPI_Ireduce_scatter(out, in, COUNTS, MPI_INT, MPI_SUM, WORLD, after_last());
    MPI_Iscan(out, in, LONG, MPI_INT, MPI_SUM, WORLD, after_last());
    MPI_Iexscan(out, in, LONG, MPI_INT, MPI_SUM, WORLD, after_last());
    wait_for(0);
}

static void overlap(void) {
    MPI_Iallreduce(out, in, LONG, MPI_INT, MPI_SUM, WORLD, &requests[0]);
    MPI_Ibcast(out + LONG, LONG, MPI_INT, 0, WORLD, &requests[1]);
    MPI_Allreduce(out, in + LONG, SHORT, MPI_INT, MPI_SUM, WORLD);
    wait_for_all(2);
    MPI_Ibcast(out, LONG, MPI_INT, 2, WORLD, &requests[0]);
    for (int done = 0; !done;) MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
}

static void windows(void) {
    MPI_Win window;
    MPI_Group group;
    MPI_Comm_group(WORLD, &group);
    MPI_Win_create(in, sizeof in, sizeof *in, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, LONG, MPI_INT, next, 0, LONG, MPI_INT, window);
    MPI_Accumulate(out, LONG, MPI_INT, next, LONG, LONG, MPI_INT, MPI_SUM, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, window);
    MPI_Get(out, LONG, MPI_INT, next, 0, LONG, MPI_INT, window);
    MPI_Win_flush(next, window);
    MPI_Get_accumulate(out, 1, MPI_INT, out + 1, 1, MPI_INT, next, 0, 1, MPI_INT, MPI_SUM, window);
    MPI_Compare_and_swap(out, out + 1, out + 2, MPI_INT, next, 0, window);
    MPI_Win_flush_local(next, window);
    MPI_Win_unlock(next, window);
    MPI_Win_lock_all(0, window);
    MPI_Rput(out, LONG, MPI_INT, next, 0, LONG, MPI_INT, window, &requests[0]);
    MPI_Rget(out, LONG, MPI_INT, next, 0, LONG, MPI_INT, window, after_last());
    MPI_Raccumulate(out, 1, MPI_INT, next, 0, 1, MPI_INT, MPI_SUM, window, after_last());
    wait_for(0);
    MPI_Win_flush_all(window);
    MPI_Win_flush_local_all(window);
    MPI_Win_unlock_all(window);
    MPI_Win_post(group, 0, window);
    MPI_Win_start(group, 0, window);
    MPI_Win_complete(window);
    MPI_Win_wait(window);
    MPI_Win_free(&window);
    MPI_Group_free(&group);
}

static const struct {
    const char *name;
    void (*play)(void);
} SCENES[] = {
    {"modes", modes},
    {"no_process", no_process},
    {"shift", shift},
    {"exchange_tags", exchange_tags},
    {"wait_any", wait_any},
    {"test_all", test_all},
    {"test_any", test_any},
    {"test_some", test_some},
    {"wait_for_some", wait_for_some},
    {"start", start},
    {"start_all", start_all},
    {"blocking", blocking},
    {"blocks", blocks},
    {"nonblocking", nonblocking},
    {"overlap", overlap},
    {"windows", windows},
};

int main(int count, char **words) {
    MPI_Init(&count, &words);
    MPI_Comm_rank(WORLD, &rank);
    next = (rank + 1) % RANKS;
    previous = (rank + RANKS - 1) % RANKS;
    for (size_t i = 0; i < sizeof SCENES / sizeof *SCENES; i++)
        if (count > 1 && strcmp(words[1], SCENES[i].name) == 0) SCENES[i].play();
    return MPI_Finalize();
}
