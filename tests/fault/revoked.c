/* revoked SEED ROUNDS, on three ranks or more: one member revokes a communicator instead of making a call that needs
 * it, and that call must end at all the others. In each scene the first or the last member does so, before and while
 * the others are in the call; and then any member, in random rounds with random pauses. */
#include "mpi/support.h"

#include <mpi-ext.h>

#include <stdlib.h>
#include <unistd.h>

enum { MOST_RANKS = 16, MOST_MADE = 8, PAUSE_US = 2000 };

/* Of the present scene. All are freed after it. */
static MPI_Comm base, made[MOST_MADE];
static int made_count, revoker;
static enum { BEFORE, MEANWHILE, ANY_TIME } timing;
static unsigned own_seed;
static int numbers[2 * MOST_RANKS];

static MPI_Comm *fresh(void) {
    made[made_count] = MPI_COMM_NULL;
    return &made[made_count++];
}

/* Ends the preparations. The revoker goes no further. */
static bool revokes(MPI_Comm comm) {
    OK(MPI_Barrier(WORLD));
    if (timing == ANY_TIME && rand_r(&own_seed) % 2) usleep((unsigned)rand_r(&own_seed) % (PAUSE_US / 4));
    if (rank == revoker && timing == MEANWHILE) usleep(PAUSE_US);
    if (rank == revoker) OK(MPIX_Comm_revoke(comm));
    while (timing == BEFORE && !ASK(MPIX_Comm_is_revoked, comm) && rank != revoker) {
        /* A rank on the other side of an intercommunicator that is yet to be made never hears. */
        MPI_Group group, all;
        OK(MPI_Comm_group(comm, &group) || MPI_Comm_group(WORLD, &all));
        bool will_hear = ASK(MPI_Group_translate_ranks, all, 1, &revoker, group) != MPI_UNDEFINED;
        OK(MPI_Group_free(&group) || MPI_Group_free(&all));
        if (!will_hear) break;
    }
    return rank == revoker;
}

/* A call that needs no message may succeed at a rank that has yet to hear. Then the first use of its result fails. */
static int use(int code, const MPI_Comm *comm) {
    if (timing == BEFORE) return code;
    return code ?: MPI_Barrier(*comm);
}

#define REVOKES(comm, call) (revokes(comm) ? MPIX_ERR_REVOKED : (call))

static MPI_Comm duplicate(MPI_Comm comm) {
    MPI_Comm *copy = fresh();
    OK(MPI_Comm_dup(comm, copy));
    return *copy;
}

static MPI_Comm own_side(void) {
    MPI_Comm *side = fresh();
    OK(MPI_Comm_split(base, rank % 2, 0, side));
    return *side;
}

static int connect_sides(MPI_Comm side, MPI_Comm *both) {
    return MPI_Intercomm_create(side, 0, base, !(rank % 2), 7, both);
}

static MPI_Comm both_sides(void) {
    MPI_Comm *both = fresh();
    OK(connect_sides(own_side(), both));
    return *both;
}

static int create(MPI_Comm comm, bool by_group) {
    MPI_Group group;
    MPI_Comm *child = fresh();
    OK(MPI_Comm_group(comm, &group));
    int code =
        by_group ? MPI_Comm_create_group(comm, group, 3, child) : use(MPI_Comm_create(comm, group, child), child);
    OK(MPI_Group_free(&group));
    return code;
}

static int split(MPI_Comm comm) { return MPI_Comm_split(comm, 0, -rank, fresh()); }

static int dup_and_use(MPI_Comm comm) {
    MPI_Comm *copy = fresh();
    return use(MPI_Comm_dup(comm, copy), copy);
}

/* Scenes. Each returns the code of the call that needs the revoker. */

static int create_group(void) { return REVOKES(base, create(base, true)); }
static int create_intra(void) { return REVOKES(base, create(base, false)); }
static int split_intra(void) { return REVOKES(base, split(base)); }
static int split_type(void) {
    return REVOKES(base, MPI_Comm_split_type(base, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, fresh()));
}
static int dup_intra(void) { return REVOKES(base, dup_and_use(base)); }

static int create_inter(void) {
    MPI_Comm both = both_sides();
    return REVOKES(both, create(both, false));
}

static int split_inter(void) {
    MPI_Comm both = both_sides();
    return REVOKES(both, split(both));
}

static int merge(void) {
    MPI_Comm both = both_sides();
    return REVOKES(both, MPI_Intercomm_merge(both, rank % 2, fresh()));
}

/* Only the other side's barrier needs the revoker, so the call after it does too. */
static int dup_inter(void) {
    MPI_Comm both = both_sides();
    return REVOKES(both, dup_and_use(both) ?: MPI_Barrier(made[made_count - 1]));
}

/* The sides can still be connected in another way. */
static int intercomm_of_revoked_peer(void) {
    MPI_Comm side = own_side();
    int code = REVOKES(base, connect_sides(side, fresh()));
    OK(MPI_Barrier(WORLD) || MPI_Intercomm_create(side, 0, WORLD, !(rank % 2), 7, fresh()));
    OK(MPI_Barrier(made[made_count - 1]) || MPI_Barrier(side));
    return code;
}

/* The other side can learn of it only from this side's leader, or through the communicator that the leaders share. */
static int intercomm_of_revoked_side(void) {
    MPI_Comm side = own_side();
    if (!revokes(side)) return connect_sides(side, fresh());
    if (rank < 2) OK(MPIX_Comm_revoke(base));
    return MPIX_ERR_REVOKED;
}

static int idup(void) {
    MPI_Comm *copy = fresh();
    MPI_Request request;
    return REVOKES(base, use(MPI_Comm_idup(base, copy, &request) ?: MPI_Wait(&request, MPI_STATUS_IGNORE), copy));
}

static int dup_of_dup(void) {
    MPI_Comm *copy = fresh();
    return REVOKES(base, MPI_Comm_dup(base, copy) ?: dup_and_use(*copy));
}

static int dup_of_freed(void) {
    MPI_Comm *copy = fresh();
    if (revokes(base)) return MPI_Comm_free(&base) ?: MPIX_ERR_REVOKED;
    int code = MPI_Comm_dup(base, copy);
    return MPI_Comm_free(&base) ?: use(code, copy);
}

static int dup_of_freed_dup(void) {
    MPI_Comm *copy = fresh(), *second = fresh();
    return REVOKES(base, MPI_Comm_dup(base, copy) ?: MPI_Comm_dup(*copy, second) ?: use(MPI_Comm_free(copy), second));
}

static int receive_on_dup(void) {
    MPI_Comm *copy = fresh();
    return REVOKES(base, MPI_Comm_dup(base, copy) ?: MPI_Recv(NULL, 0, MPI_INT, revoker, 0, *copy, MPI_STATUS_IGNORE));
}

static int make_ring(MPI_Comm *ring) { return MPI_Cart_create(base, 1, &size, INTS(true), false, ring); }

static int cart(void) {
    MPI_Comm *ring = fresh();
    return REVOKES(base, use(make_ring(ring), ring));
}

static int cart_sub(void) {
    MPI_Comm *ring = fresh(), *sub = fresh();
    OK(make_ring(ring));
    return REVOKES(*ring, use(MPI_Cart_sub(*ring, INTS(true), sub), sub));
}

static int graph(void) {
    MPI_Comm *comm = fresh();
    return REVOKES(base, use(MPI_Graph_create(base, size, (int[MOST_RANKS]){0}, numbers, false, comm), comm));
}

static int dist_graph(void) {
    return REVOKES(base,
                   MPI_Dist_graph_create(base, 1, &rank, INTS(1), &right, INTS(1), MPI_INFO_NULL, false, fresh()));
}

static int make_star(MPI_Comm *star) {
    int all[MOST_RANKS];
    for (int each = 0; each < size; each++) all[each] = each;
    int degree = rank == revoker ? size : 1, *others = rank == revoker ? all : &revoker;
    return MPI_Dist_graph_create_adjacent(base, degree, others, all, degree, others, all, MPI_INFO_NULL, false, star);
}

static int dist_graph_adjacent(void) {
    MPI_Comm *star = fresh();
    return REVOKES(base, use(make_star(star), star));
}

static int neighbours(void) {
    MPI_Comm *star = fresh();
    OK(make_star(star));
    return REVOKES(*star, MPI_Neighbor_allgather(&rank, 1, MPI_INT, numbers, 1, MPI_INT, *star));
}

static int disconnect(void) { return REVOKES(base, MPI_Comm_disconnect(&base)); }

static int run_once(int code, MPI_Request *request) {
    if (code) return code;
    code = MPI_Start(request) ?: MPI_Wait(request, MPI_STATUS_IGNORE);
    return MPI_Request_free(request) ?: code;
}

/* These are set up before the revocation, and after. */
static int run_twice(int (*set_up)(MPI_Request *request)) {
    MPI_Request early, late;
    OK(set_up(&early));
    if (revokes(base)) return MPI_Request_free(&early) ?: MPIX_ERR_REVOKED;
    assert_int_equal(run_once(MPI_SUCCESS, &early), MPIX_ERR_REVOKED);
    return run_once(set_up(&late), &late);
}

static int set_up_sum(MPI_Request *request) {
    return MPI_Allreduce_init(&rank, numbers, 1, MPI_INT, MPI_SUM, base, MPI_INFO_NULL, request);
}
static int set_up_receive(MPI_Request *request) {
    return MPI_Recv_init(numbers, 1, MPI_INT, revoker, 0, base, request);
}
static int set_up_send(MPI_Request *request) { return MPI_Ssend_init(numbers, 1, MPI_INT, revoker, 0, base, request); }
static int set_up_parts(MPI_Request *request) {
    return MPI_Precv_init(numbers, 2, 1, MPI_INT, revoker, 0, base, MPI_INFO_NULL, request);
}

static int persistent_sum(void) { return run_twice(set_up_sum); }
static int persistent_receive(void) { return run_twice(set_up_receive); }
static int persistent_send(void) { return run_twice(set_up_send); }
static int partitioned_receive(void) { return run_twice(set_up_parts); }

/* It succeeds for as long as its receiver has room. */
static int partitioned_send(void) {
    static char data[1 << 20];
    MPI_Request request;
    OK(MPI_Psend_init(data, 2, sizeof data / 2, MPI_CHAR, revoker, 0, base, MPI_INFO_NULL, &request));
    int code = REVOKES(base, MPI_SUCCESS);
    while (!code)
        code = MPI_Start(&request) ?: MPI_Pready_range(0, 1, request) ?: MPI_Wait(&request, MPI_STATUS_IGNORE);
    return MPI_Request_free(&request) ?: code;
}

#define SCENE(name) \
    { #name, name }

static const struct {
    const char *name;
    int (*play)(void);
} SCENES[] = {SCENE(create_group),
              SCENE(create_intra),
              SCENE(split_intra),
              SCENE(split_type),
              SCENE(dup_intra),
              SCENE(create_inter),
              SCENE(split_inter),
              SCENE(merge),
              SCENE(dup_inter),
              SCENE(intercomm_of_revoked_peer),
              SCENE(intercomm_of_revoked_side),
              SCENE(idup),
              SCENE(dup_of_dup),
              SCENE(dup_of_freed),
              SCENE(dup_of_freed_dup),
              SCENE(receive_on_dup),
              SCENE(cart),
              SCENE(cart_sub),
              SCENE(graph),
              SCENE(dist_graph),
              SCENE(dist_graph_adjacent),
              SCENE(neighbours),
              SCENE(disconnect),
              SCENE(persistent_sum),
              SCENE(persistent_receive),
              SCENE(persistent_send),
              SCENE(partitioned_receive),
              SCENE(partitioned_send)};

enum { SCENE_COUNT = sizeof SCENES / sizeof *SCENES };

/* A duplicate that all have made beforehand goes on working. */
static void play(int scene) {
    int sum;
    OK(MPI_Comm_dup(WORLD, &base));
    MPI_Comm older = duplicate(base);
    int code = SCENES[scene].play();
    if (code != MPIX_ERR_REVOKED)
        fail_msg("%s gave %d at rank %d, with revoker %d and timing %d", SCENES[scene].name, code, rank, revoker,
                 timing);
    OK(MPI_Allreduce(INTS(1), &sum, 1, MPI_INT, MPI_SUM, older));
    assert_int_equal(sum, size);
    while (made_count)
        if (made[--made_count] != MPI_COMM_NULL) OK(MPI_Comm_free(&made[made_count]));
    if (base != MPI_COMM_NULL) OK(MPI_Comm_free(&base));
}

int main(int argc, char **argv) {
    if (argc != 3 || start(NULL) || size < 3 || size > MOST_RANKS) return 2;
    unsigned seed = (unsigned)strtoul(argv[1], NULL, 10);
    own_seed = seed * MOST_RANKS + (unsigned)rank;
    for (int scene = 0; scene < SCENE_COUNT; scene++)
        for (revoker = 0; revoker < size; revoker += size - 1)
            for (timing = BEFORE; timing < ANY_TIME; timing++) play(scene);
    for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
        revoker = rand_r(&seed) % size;
        play(rand_r(&seed) % SCENE_COUNT);
    }
    return MPI_Finalize();
}
