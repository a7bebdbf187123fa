/* Random programs of synchronous sends, receives and barriers, some of them spoilt by a swap of two calls. A sequential
 * run says where each rank stops, and in the real one exactly that call must fail. Ranks dawdle at random. */
#include "scenes.h"

#include <mpi.h>
#include <stdbool.h>

enum { MOST_RANKS = 8, EVENTS = 24, DAWDLERS = 2 };

typedef enum verb { END, SEND, RECEIVE, BARRIER } verb;

typedef struct step {
    verb verb;
    int peer;
    bool dawdles;
} step;

static step steps[MOST_RANKS][EVENTS + 1];
static int lengths[MOST_RANKS];

static void add(int rank, verb verb, int peer) { steps[rank][lengths[rank]++] = (step){verb, peer, false}; }

static void write_program(unsigned seed) {
    int swaps = (int)(seed % 3);
    for (int event = 0; event < EVENTS; event++) {
        int from = rand_r(&seed) % size, to = rand_r(&seed) % size;
        if (from != to) add(from, SEND, to), add(to, RECEIVE, from);
        for (int rank = 0; from == to && rank < size; rank++) add(rank, BARRIER, 0);
    }
    for (int change = 0; change < swaps + DAWDLERS; change++) {
        int rank = rand_r(&seed) % size;
        if (lengths[rank] < 2) continue;
        step *pair = &steps[rank][rand_r(&seed) % (lengths[rank] - 1)], first = pair[0];
        if (change < swaps)
            pair[0] = pair[1], pair[1] = first;
        else
            pair->dawdles = true;
    }
}

static bool take_a_step(int *at) {
    int in_barrier = 0;
    for (int rank = 0; rank < size; rank++) {
        step own = steps[rank][at[rank]], other = steps[own.peer][at[own.peer]];
        in_barrier += own.verb == BARRIER;
        if (own.verb == SEND && other.verb == RECEIVE && other.peer == rank) return at[rank]++, at[own.peer]++, true;
    }
    for (int rank = 0; in_barrier == size && rank < size; rank++) at[rank]++;
    return in_barrier == size;
}

static int make_call(step step) {
    if (step.dawdles) usleep(800 * 1000);
    if (step.verb == SEND) return MPI_Ssend(NULL, 0, MPI_INT, step.peer, 0, MPI_COMM_WORLD);
    if (step.verb == RECEIVE) return MPI_Recv(NULL, 0, MPI_INT, step.peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return MPI_Barrier(MPI_COMM_WORLD);
}

int main(int count, char **words) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    EXPECT(size <= MOST_RANKS);
    write_program((unsigned)strtoul(words[count - 1], NULL, 10));
    int stops[MOST_RANKS] = {0}, done = 0;
    while (take_a_step(stops)) continue;
    while (done < lengths[me] && make_call(steps[me][done]) == MPI_SUCCESS) done++;
    EXPECT(done == stops[me]);
    if (done < lengths[me]) puts("stuck");
    return MPI_Finalize();
}
