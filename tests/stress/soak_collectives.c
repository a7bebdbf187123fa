/* The soak's collectives: blocking, nonblocking and persistent. Those that do not block stay under way while later
 * rounds are played, even ones that free their communicator. The expected result is worked out before the call. */
#include "stress/soak.h"

enum { MOST_WORDS = 1 << 19 };

typedef enum manner { BLOCKING, NONBLOCKING, PERSISTENT } manner;

struct collective {
    manner manner;
    MPI_Comm comm;
    MPI_Request request;
    MPI_Op op;
    int rank, size, root, words, operation;
    uint32_t key;
    bool uneven, in_place;
    int counts[2][MOST_RANKS], offsets[2][MOST_RANKS]; /* sent, and received */
    parcel in, out, expected;                          /* without `expected`, `out` should be the key's data */
};

#define CALL(it, blocking, nonblocking, ...)                                  \
    ((it)->manner == BLOCKING      ? blocking(__VA_ARGS__)                    \
     : (it)->manner == NONBLOCKING ? nonblocking(__VA_ARGS__, &(it)->request) \
                                   : blocking##_init(__VA_ARGS__, MPI_INFO_NULL, &(it)->request))
#define WORD MPI_UINT32_T

static uint32_t word_from(const collective *it, int rank, int index) { return word_of(word_of(it->key, rank), index); }

static void prepare(collective *it, int in_words, int out_words) {
    it->in = parcel_plain(in_words);
    it->out = parcel_plain(out_words);
    it->expected = parcel_plain(out_words);
    parcel_fill(&it->in, word_of(it->key, it->rank));
}

static void barrier(lane *self, collective *it) {
    (void)self;
    prepare(it, 0, 0);
    CALL(it, MPI_Barrier, MPI_Ibarrier, it->comm);
}

static void broadcast(lane *self, collective *it) {
    it->in = parcel_plain(0);
    it->out = parcel_shaped(self, it->words);
    if (it->rank == it->root) parcel_fill(&it->out, it->key);
    CALL(it, MPI_Bcast, MPI_Ibcast, it->out.memory, it->out.count, it->out.type, it->root, it->comm);
}

/* Reductions */

enum { SUM, MAXIMUM, EXCLUSIVE_OR, COMPOSITION, OPERATIONS };

/* A composition takes a word's halves as the function ax + b, so it does not commute. */
static uint32_t reducer(int operation, uint32_t left, uint32_t right) {
    switch (operation) {
    case SUM: return left + right;
    case MAXIMUM: return left > right ? left : right;
    case EXCLUSIVE_OR: return left ^ right;
    default: return (left >> 16) * (right >> 16) << 16 | (((left >> 16) * right + left) & 0xffff);
    }
}

static void compose(void *in, void *inout, int *count, MPI_Datatype *type) {
    (void)type;
    uint32_t *left = in, *right = inout;
    for (int i = 0; i < *count; i++) right[i] = reducer(COMPOSITION, left[i], right[i]);
}

/* This rank should get `out_words`, from word `first` on, of the reduction of the first ranks. Returns what to send. */
static const void *prepare_reduce(collective *it, int in_words, int ranks, int first, int out_words) {
    prepare(it, in_words, ranks ? out_words : 0);
    for (int i = 0; i < it->expected.words; i++) {
        uint32_t reduced = word_from(it, 0, first + i);
        for (int rank = 1; rank < ranks; rank++)
            reduced = reducer(it->operation, reduced, word_from(it, rank, first + i));
        it->expected.memory[i] = reduced;
    }
    it->op = (MPI_Op[]){MPI_SUM, MPI_MAX, MPI_BXOR, MPI_OP_NULL}[it->operation];
    if (it->operation == COMPOSITION) MPI_Op_create(compose, false, &it->op);
    if (!it->in_place || it->out.words != in_words || in_words == 0) return it->in.memory;
    parcel_fill(&it->out, word_of(it->key, it->rank));
    return MPI_IN_PLACE;
}

static void reduce(lane *self, collective *it) {
    (void)self;
    const void *in = prepare_reduce(it, it->words, it->rank == it->root ? it->size : 0, 0, it->words);
    CALL(it, MPI_Reduce, MPI_Ireduce, in, it->out.memory, it->words, WORD, it->op, it->root, it->comm);
}

static void allreduce(lane *self, collective *it) {
    (void)self;
    const void *in = prepare_reduce(it, it->words, it->size, 0, it->words);
    CALL(it, MPI_Allreduce, MPI_Iallreduce, in, it->out.memory, it->words, WORD, it->op, it->comm);
}

static void scan(lane *self, collective *it) {
    bool inclusive = pick(&self->script, 2);
    it->in_place &= inclusive;
    const void *in = prepare_reduce(it, it->words, it->rank + inclusive, 0, it->words);
    if (inclusive)
        CALL(it, MPI_Scan, MPI_Iscan, in, it->out.memory, it->words, WORD, it->op, it->comm);
    else
        CALL(it, MPI_Exscan, MPI_Iexscan, in, it->out.memory, it->words, WORD, it->op, it->comm);
}

/* Blocks */

enum { SENT, RECEIVED, ANYONE = -1 };

static int block_words(const collective *it, int from, int to) {
    int even = it->words / it->size;
    return it->uneven ? (int)((word_from(it, from, to) >> 8) % (uint32_t)(even + 1)) : even;
}

/* Lays out the blocks from `from` to `to`, of which one is ANYONE, and returns the words in the first `ranks`. */
static int lay_out(collective *it, int side, int from, int to, int ranks) {
    int total = 0;
    for (int rank = 0; rank < ranks; total += it->counts[side][rank++]) {
        it->offsets[side][rank] = total;
        it->counts[side][rank] = block_words(it, from == ANYONE ? rank : from, to == ANYONE ? rank : to);
    }
    return total;
}

static void expect_block(collective *it, int offset, int from, int first, int words) {
    for (int i = 0; i < words; i++) it->expected.memory[offset + i] = word_from(it, from, first + i);
}

/* Where the block for this rank begins in what `from` sends. */
static int first_for_me(collective *it, int from) { return lay_out(it, SENT, from, ANYONE, it->rank); }

static void reduce_scatter(lane *self, collective *it) {
    (void)self;
    it->in_place = false;
    int first = first_for_me(it, 0), total = lay_out(it, SENT, 0, ANYONE, it->size), *counts = it->counts[SENT];
    const void *in = prepare_reduce(it, total, it->size, first, counts[it->rank]);
    if (it->uneven)
        CALL(it, MPI_Reduce_scatter, MPI_Ireduce_scatter, in, it->out.memory, counts, WORD, it->op, it->comm);
    else
        CALL(it, MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, in, it->out.memory, *counts, WORD, it->op,
             it->comm);
}

static void gather(lane *self, collective *it) {
    bool to_all = pick(&self->script, 2), receives = to_all || it->rank == it->root;
    int total = lay_out(it, RECEIVED, ANYONE, 0, it->size), *counts = it->counts[RECEIVED], *at = it->offsets[RECEIVED];
    int mine = counts[it->rank];
    prepare(it, mine, receives ? total : 0);
    for (int from = 0; receives && from < it->size; from++) expect_block(it, at[from], from, 0, counts[from]);
    void *in = it->in.memory, *out = it->out.memory;
    if (to_all && it->uneven)
        CALL(it, MPI_Allgatherv, MPI_Iallgatherv, in, mine, WORD, out, counts, at, WORD, it->comm);
    else if (to_all)
        CALL(it, MPI_Allgather, MPI_Iallgather, in, mine, WORD, out, mine, WORD, it->comm);
    else if (it->uneven)
        CALL(it, MPI_Gatherv, MPI_Igatherv, in, mine, WORD, out, counts, at, WORD, it->root, it->comm);
    else
        CALL(it, MPI_Gather, MPI_Igather, in, mine, WORD, out, mine, WORD, it->root, it->comm);
}

static void scatter(lane *self, collective *it) {
    (void)self;
    int total = lay_out(it, SENT, it->root, ANYONE, it->size), *counts = it->counts[SENT], *at = it->offsets[SENT];
    int mine = counts[it->rank];
    prepare(it, total, mine);
    expect_block(it, 0, it->root, at[it->rank], mine);
    void *in = it->in.memory, *out = it->out.memory;
    if (it->uneven)
        CALL(it, MPI_Scatterv, MPI_Iscatterv, in, counts, at, WORD, out, mine, WORD, it->root, it->comm);
    else
        CALL(it, MPI_Scatter, MPI_Iscatter, in, mine, WORD, out, mine, WORD, it->root, it->comm);
}

static void all_to_all(lane *self, collective *it) {
    (void)self;
    prepare(it, lay_out(it, SENT, it->rank, ANYONE, it->size), lay_out(it, RECEIVED, ANYONE, it->rank, it->size));
    int *counts = it->counts[RECEIVED], *at = it->offsets[RECEIVED];
    for (int from = 0; from < it->size; from++) expect_block(it, at[from], from, first_for_me(it, from), counts[from]);
    lay_out(it, SENT, it->rank, ANYONE, it->size);
    void *in = it->in.memory, *out = it->out.memory;
    if (it->uneven)
        CALL(it, MPI_Alltoallv, MPI_Ialltoallv, in, it->counts[SENT], it->offsets[SENT], WORD, out, counts, at, WORD,
             it->comm);
    else
        CALL(it, MPI_Alltoall, MPI_Ialltoall, in, *counts, WORD, out, *counts, WORD, it->comm);
}

/* Rounds */

static void finish(lane *self, collective **pending) {
    collective *it = *pending;
    if (!it) return;
    *pending = NULL;
    for (int done = pick(&self->whim, 4); !done;) MPI_Test(&it->request, &done, MPI_STATUS_IGNORE);
    MPI_Wait(&it->request, MPI_STATUS_IGNORE);
    if (it->manner == PERSISTENT) MPI_Request_free(&it->request);
    if (it->expected.memory) {
        for (int i = 0; i <= it->out.words; i++)
            if (it->out.memory[i] != it->expected.memory[i]) EXPECT(self, it->out.memory[i], it->expected.memory[i]);
        self->bytes += (size_t)it->out.words * sizeof(uint32_t);
        parcel_free(&it->expected);
    } else {
        parcel_check(self, &it->out, it->key, it->words);
    }
    parcel_free(&it->in);
    parcel_free(&it->out);
    free(it);
    self->operations++;
}

static collective *pick_collective(lane *self, const team *among) {
    collective *it = calloc(1, sizeof *it);
    assert_non_null(it);
    *it = (collective){
        .comm = among->comm, .request = MPI_REQUEST_NULL, .op = MPI_OP_NULL, .rank = among->rank, .size = among->size};
    it->manner = pick(&self->script, 2) ? BLOCKING : pick(&self->script, 4) ? NONBLOCKING : PERSISTENT;
    it->root = pick(&self->script, among->size);
    it->words = pick_words(&self->script, MOST_WORDS);
    it->operation = pick(&self->script, OPERATIONS);
    it->key = (uint32_t)pick(&self->script, INT32_MAX);
    it->uneven = pick(&self->script, 2);
    it->in_place = pick(&self->script, 2);
    return it;
}

void play_collective(lane *self, const team *among) {
    static void (*const kinds[])(lane *, collective *) = {
        barrier, broadcast, reduce, allreduce, allreduce, scan, reduce_scatter, gather, gather, scatter, all_to_all,
    };
    for (int left = 1 + pick(&self->script, 4); left > 0; left--) {
        collective *it = pick_collective(self, among), **place = &self->pending[pick(&self->whim, MOST_PENDING)];
        finish(self, place);
        kinds[pick(&self->script, sizeof kinds / sizeof *kinds)](self, it);
        if (it->manner == PERSISTENT) MPI_Start(&it->request);
        if (it->operation == COMPOSITION && it->op != MPI_OP_NULL) MPI_Op_free(&it->op);
        *place = it;
        if (it->manner == BLOCKING) finish(self, place);
    }
}

void finish_collectives(lane *self) {
    for (int i = 0; i < MOST_PENDING; i++) finish(self, &self->pending[i]);
}
