/* A rank in the storm: rounds of random work, each closed by an agreement and, after a failure, a shrinking. A victim
 * sets a timer at a random call, and the kernel kills it wherever it then is. Its argument is the ledger's path.
 */
#include "fault/storm.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 3, WORKS_A_ROUND = 3, WARMING_BARRIERS = 34, LARGE_COUNT = 4096, ALL_WELL = 1 << MOST_RANKS };

static page *own;
static int job_rank;
static uint64_t seed, own_draws;
static int calls_to_live = -1;
static activity fatal_activity = FINISHED;

void go_wrong(const char *what) {
    fprintf(stderr, "rank %d, in activity %d: %s\n", job_rank, own->doing, what);
    _exit(EXIT_FAILURE);
}

static void expect(bool truth, const char *otherwise) {
    if (!truth) go_wrong(otherwise);
}

static void begin(activity next) {
    own->doing = next;
    if (own->is_doomed || (calls_to_live-- != 0 && next != fatal_activity)) return;
    own->is_doomed = true;
    timer_t timer;
    long delay_ns = 2000 + (long)draw(&own_draws, (uint64_t)4000 << draw(&own_draws, 9));
    expect(timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = SIGKILL}, &timer) == 0 &&
               timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = delay_ns}, NULL) == 0,
           "no timer");
}

/* One rank is spared. Up to three others die, the first rank more often than its share, and later ones in recovery. */
static void cast_lots(int size) {
    uint64_t draws = seed + 1;
    int spared = 1 + (int)draw(&draws, (uint64_t)size - 1);
    for (int victims = 1 + (int)draw(&draws, 3), at = 0; at < victims; at++) {
        int victim = draw(&draws, 3) == 0 ? at : (int)draw(&draws, (uint64_t)size);
        int calls = 1 + (int)draw(&draws, ROUNDS * (WORKS_A_ROUND + 1));
        uint64_t lot = draw(&draws, at == 0 ? 12 : 6);
        if (victim != job_rank || victim == spared) continue;
        if (lot < 4)
            fatal_activity = (activity[]){AGREE, at ? SHRINK : START_UP, at ? SHRINK : START_UP, FINALIZE}[lot];
        if (lot >= 4) calls_to_live = calls;
    }
}

static void record(uint64_t decision) {
    expect(own->decision_count < MOST_DECISIONS, "it shrinks without end");
    own->decisions[own->decision_count] = decision;
    own->decision_count++;
}

static int64_t given(int member, size_t index, int64_t salt) { return (member + 1) * ((int64_t)index + salt); }

static int64_t sum_given(int members, size_t index, int64_t salt) {
    return given(0, index, salt) * members * (members + 1) / 2;
}

static size_t output_count(const work *work, int rank, int size) {
    size_t block = (size_t)work->count, all = block * (size_t)size;
    switch (work->kind) {
    case BARRIER: return 0;
    case REDUCE: return rank == work->root ? block : 0;
    case EXSCAN: return rank ? block : 0;
    case GATHER:
    case GATHERV: return rank == work->root ? all : 0;
    case ALLGATHER:
    case ALLGATHERV:
    case ALLTOALL:
    case ALLTOALLV: return all;
    default: return block;
    }
}

static int64_t expected(const work *work, int rank, int size, size_t index, int64_t salt) {
    size_t block = (size_t)work->count, own_block = (size_t)rank * block;
    switch (work->kind) {
    case BROADCAST: return given(work->root, index, salt);
    case REDUCE:
    case ALLREDUCE: return sum_given(size, index, salt);
    case SCAN: return sum_given(rank + 1, index, salt);
    case EXSCAN: return sum_given(rank, index, salt);
    case SCATTER:
    case SCATTERV: return given(work->root, own_block + index, salt);
    case REDUCE_SCATTER: return sum_given(size, own_block + index, salt);
    case ALLTOALL:
    case ALLTOALLV: return given((int)(index / block), own_block + index % block, salt);
    case RING:
    case WILDCARD: return given((rank + size - 1) % size, index, salt);
    default: return given((int)(index / block), index % block, salt);
    }
}

static bool has_blocks_for_all(activity kind) { return kind >= SCATTER && kind <= ALLTOALLV; }

static outcome do_work(uint64_t draws) {
    static const int COUNTS[] = {1, 1, 5, 40, 600, 3000, 9000, 70000};
    int rank = face_rank(), size = face_size();
    work work = {.kind = (activity)draw(&draws, AGREE)};
    work.count = COUNTS[draw(&draws, sizeof COUNTS / sizeof *COUNTS)];
    work.root = (int)draw(&draws, (uint64_t)size);
    work.blocks = draw(&draws, 3) > 0;
    own->is_large = work.count >= LARGE_COUNT;
    int blocks = has_blocks_for_all(work.kind) ? size : 1;
    if (own->is_large) work.count = work.count / blocks * (blocks > 1 ? 2 : 1);
    size_t count = (size_t)work.count * (size_t)blocks;
    int64_t salt = 1 + (int64_t)draw(&draws, 1000000), *input = malloc(2 * count * sizeof *input);
    work.input = input;
    work.output = input + count;
    for (size_t index = 0; index < count; index++) input[index] = given(rank, index, salt);
    for (size_t index = 0; index < count; index++) work.output[index] = work.kind == BROADCAST ? input[index] : -1;
    begin(work.kind);
    outcome outcome = face_work(&work);
    own->doing = BETWEEN_CALLS;
    for (size_t index = 0, end = outcome == SUCCEEDED ? output_count(&work, rank, size) : 0; index < end; index++)
        expect(work.output[index] == expected(&work, rank, size, index, salt), "a call succeeded with wrong data");
    free(input);
    own->is_large = false;
    return outcome;
}

static uint64_t members_as_bits(void) {
    uint64_t bits = 0;
    for (int member = 0; member < face_size(); member++) bits |= (uint64_t)1 << face_job_rank(member);
    return bits;
}

/* Each clears its own bit, which so shows whose flags the decision holds. */
static bool agree_that_all_is_well(bool is_well) {
    uint32_t flags = ~((uint32_t)1 << job_rank | (is_well ? 0 : ALL_WELL));
    begin(AGREE);
    outcome outcome = face_agree(&flags);
    own->doing = BETWEEN_CALLS;
    record((uint64_t)outcome << 32 | flags);
    expect(outcome != REVOKED && (is_well || !(flags & ALL_WELL)), "an agreement has lost this rank's flags");
    for (int member = 0; member < face_size(); member++)
        if (flags >> face_job_rank(member) & 1)
            expect(outcome == PEER_FAILED && face_knows_dead(member), "an agreement has left out a living member");
    return outcome == SUCCEEDED && flags & ALL_WELL;
}

static void shrink(void) {
    uint64_t known_dead = 0;
    for (int member = 0; member < face_size(); member++)
        if (face_knows_dead(member)) known_dead |= (uint64_t)1 << face_job_rank(member);
    begin(SHRINK);
    face_shrink();
    own->doing = BETWEEN_CALLS;
    record(members_as_bits());
    expect(!(members_as_bits() & known_dead), "a shrunken group holds a member that was known to be dead");
    expect(face_job_rank(face_rank()) == job_rank, "a shrunken group has another rank in this one's place");
}

/* A member that stops short must revoke only where others may be waiting for its messages. */
static bool do_round(uint64_t draws) {
    bool is_well = true, has_messages = false;
    uint64_t works[WORKS_A_ROUND];
    for (int at = 0; at < WORKS_A_ROUND; at++) {
        uint64_t peek = works[at] = draw(&draws, UINT64_MAX);
        has_messages |= draw(&peek, AGREE) >= RING;
    }
    /* So many collectives give a native group its boards. */
    for (int left = draw(&draws, 3) ? 0 : WARMING_BARRIERS; left > 0 && is_well; left--) {
        own->doing = BARRIER;
        is_well = face_work(&(work){.kind = BARRIER, .blocks = true}) == SUCCEEDED;
    }
    for (int at = 0; at < WORKS_A_ROUND && is_well; at++) is_well = do_work(works[at]) == SUCCEEDED;
    if (!is_well && (has_messages || draw(&own_draws, 4) == 0)) face_revoke();
    return agree_that_all_is_well(is_well);
}

int main(int argc, char **argv) {
    int file = argc == 2 ? open(argv[1], O_RDWR) : -1;
    ledger *book = mmap(NULL, sizeof *book, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    const char *rank = getenv("PMI_RANK");
    if (book == MAP_FAILED || !rank) return EXIT_FAILURE;
    job_rank = (int)strtol(rank, NULL, 10);
    own = &book->pages[job_rank];
    seed = book->seed << 16;
    own_draws = seed + 100 + (uint64_t)job_rank;
    cast_lots(book->size);
    if (book->spares_start_up && fatal_activity == START_UP) fatal_activity = BARRIER;
    begin(START_UP);
    face_join();
    uint64_t draws = seed + 2;
    for (int round = 0; round < ROUNDS; round++)
        if (!do_round(draw(&draws, UINT64_MAX))) shrink();
    begin(FINALIZE);
    face_leave();
    own->doing = FINISHED;
    return EXIT_SUCCESS;
}
