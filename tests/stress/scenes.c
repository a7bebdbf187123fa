/* scenes SCENE [NUMBER]: the MPI programs that the scripts of this folder put under strain. Each checks its results,
 * and rank 0 says "done" at the end. */
#include "stress/footprint.h"
#include "support/test.h"

#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

enum { BLOCK_INTS = 80000 }; /* too many to be sent unasked */

static int rank, size;

static void sum_ranks(MPI_Comm comm) {
    int sum;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm);
    assert_int_equal(sum, size * (size - 1) / 2);
}

/* Every pair exchanges a long message, and all reduce. */
static void meet(int round) {
    static int block[BLOCK_INTS];
    for (int step = 1; step < size; step++) {
        int to = (rank + step) % size, from = (rank + size - step) % size;
        for (int i = 0; i < BLOCK_INTS; i++) block[i] = round + rank + i;
        MPI_Sendrecv_replace(block, BLOCK_INTS, MPI_INT, to, 0, from, 0, WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < BLOCK_INTS; i++)
            if (block[i] != round + from + i) fail_msg("rank %d got a wrong message from rank %d", rank, from);
    }
    sum_ranks(WORLD);
}

static void note_process(const char *file, pid_t process) {
    FILE *list = fopen(file, "a");
    assert_non_null(list);
    fprintf(list, "%d\n", process);
    fclose(list);
}

/* Lists its process in the file "ranks", and prints a line a round until there is a file "enough". */
static void keep_meeting(int round) {
    note_process("ranks", getpid());
    for (int enough = false; !enough; round++) {
        meet(round);
        printf("rank %d, round %d\n", rank, round);
        fflush(stdout);
        enough = access("enough", F_OK) == 0;
        MPI_Bcast(&enough, 1, MPI_INT, 0, WORLD);
    }
}

/* Rank 0 takes nothing until it has run out of memory, or has been sent that many messages by each other rank. */
static void flood(int count) {
    static char bytes[1024];
    for (int i = 0; i < count && rank > 0; i++) {
        MPI_Request request;
        MPI_Isend(bytes, sizeof bytes, MPI_BYTE, 0, 0, WORLD, &request);
        MPI_Request_free(&request);
    }
    if (rank > 0) MPI_Send(NULL, 0, MPI_BYTE, 0, 1, WORLD);
    for (int i = 1; i < size && rank == 0; i++) MPI_Recv(NULL, 0, MPI_BYTE, i, 1, WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < count * (size - 1) && rank == 0; i++)
        MPI_Recv(bytes, sizeof bytes, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    sum_ranks(WORLD);
}

/* Rank 0 has them all under way before any other begins. */
static void leave_pending(int count) {
    struct {
        MPI_Comm comm;
        MPI_Request request;
        int numbers[100];
    } *calls = calloc((size_t)count, sizeof *calls);
    if (rank > 0) MPI_Barrier(WORLD);
    for (int i = 0; i < count; i++) {
        MPI_Comm_dup(WORLD, &calls[i].comm);
        MPI_Ibcast(calls[i].numbers, 100, MPI_INT, 0, calls[i].comm, &calls[i].request);
    }
    if (rank == 0) MPI_Barrier(WORLD);
    for (int i = 0; i < count; i++) {
        MPI_Wait(&calls[i].request, MPI_STATUS_IGNORE);
        MPI_Comm_free(&calls[i].comm);
    }
    free(calls);
}

/* Each is made from the one before, and most are used. */
static void make_communicators(int count) {
    footprint warm = {0};
    MPI_Comm comm, next;
    meet(0);
    MPI_Comm_dup(WORLD, &comm);
    for (int i = 0; i < count; i++, comm = next) {
        if (i % 4)
            MPI_Comm_dup(comm, &next);
        else
            MPI_Comm_split(comm, 0, -rank, &next);
        MPI_Comm_free(&comm);
        if (i % 3) sum_ranks(next);
        if (i == count / 10) warm = footprint_now();
    }
    assert_flat(warm, footprint_now(), 64 << 10);
    MPI_Comm_free(&comm);
}

static _Noreturn void stay(void) {
    for (;;) pause();
}

static void finalize_at_exit(void) { MPI_Finalize(); }

/* Children come and go while a message is under way. One stays, listed in "children", and holds what it inherited. */
static void have_children(int round) {
    static int in[BLOCK_INTS], out[BLOCK_INTS];
    MPI_Request requests[2];
    meet(round);
    out[BLOCK_INTS - 1] = rank;
    MPI_Irecv(in, BLOCK_INTS, MPI_INT, (rank + size - 1) % size, 1, WORLD, &requests[0]);
    MPI_Isend(out, BLOCK_INTS, MPI_INT, (rank + 1) % size, 1, WORLD, &requests[1]);
    pid_t leaver = fork();
    if (leaver == 0) {
        atexit(finalize_at_exit); /* as a library's destructor would */
        exit(7);
    }
    int state;
    assert_int_equal(waitpid(leaver, &state, 0), leaver);
    assert_int_equal(state, W_EXITCODE(7, 0));
    pid_t stayer = fork();
    if (stayer == 0) stay();
    note_process("children", stayer);
    assert_int_equal(system("exit 3"), W_EXITCODE(3, 0));
    char line[256] = "";
    FILE *listing = popen("ls -l /proc/self/fd | grep -c memfd:shoal", "r");
    assert_non_null(fgets(line, sizeof line, listing));
    pclose(listing);
    assert_string_equal(line, "0\n");
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    assert_int_equal(in[BLOCK_INTS - 1], (rank + size - 1) % size);
    meet(round + 1);
}

/* That rank dies, and its child lives on. The others must notice. */
static void leave_an_orphan(int victim) {
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    meet(0);
    for (int other = 0; other < size; other++)
        if (other != victim && (rank == other || rank == victim))
            MPI_Sendrecv(NULL, 0, MPI_INT, victim + other - rank, 2, NULL, 0, MPI_INT, victim + other - rank, 2, WORLD,
                         MPI_STATUS_IGNORE);
    if (rank == victim) {
        if (fork() > 0) raise(SIGKILL);
        stay();
    }
    assert_int_equal(MPI_Recv(NULL, 0, MPI_INT, victim, 1, WORLD, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
    note_process("survivors", getpid());
}

static void run_a_command(int round) {
    meet(round);
    if (rank == 0) printf("the command exited with %d\n", WEXITSTATUS(system(getenv("COMMAND"))));
    meet(round + 1);
}

static const struct scene {
    const char *name;
    void (*play)(int number);
} SCENES[] = {
    {"meet", meet},
    {"keep-meeting", keep_meeting},
    {"flood", flood},
    {"pending", leave_pending},
    {"communicators", make_communicators},
    {"children", have_children},
    {"orphan", leave_an_orphan},
    {"command", run_a_command},
};

int main(int count, char **words) {
    const struct scene *scene = SCENES, *end = SCENES + sizeof SCENES / sizeof *SCENES;
    while (count > 1 && scene < end && strcmp(scene->name, words[1]) != 0) scene++;
    if (count < 2 || scene == end) return 2;
    setenv("CMOCKA_TEST_ABORT", "1", true);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    scene->play(count > 2 ? atoi(words[2]) : 0);
    MPI_Finalize();
    if (rank == 0) puts("done");
    return 0;
}
