/* Random collectives on random communicators, in random layouts and forms, against local arithmetic.
 *
 * Every rank draws the same case from the round's seed, and its own layouts. An item is two numbers, which follow from
 * who sends it to whom, so each rank knows what it must get. Whole buffers are compared, gaps included. */
#include "mpi/support.h"

enum { ROUNDS = 250, MOST_RANKS = 16, EVERYONE = -1, GAP = 0x5a };

typedef enum kind {
    BCAST,
    GATHER,
    GATHERV,
    SCATTER,
    SCATTERV,
    ALLGATHER,
    ALLGATHERV,
    ALLTOALL,
    ALLTOALLV,
    ALLTOALLW,
    REDUCE,
    ALLREDUCE,
    SHARE_EVENLY,
    SHARE,
    SCAN,
    EXSCAN,
    KINDS
} kind;

typedef struct item {
    unsigned first, second;
} item;

/* Places are counted in numbers. */
typedef struct layout {
    MPI_Datatype type;
    int per_item; /* of the type */
    int first, second, extent;
} layout;

enum { PLAIN, LAYOUTS = 4 };
static layout layouts[LAYOUTS] = {
    {MPI_UNSIGNED, 2, 0, 1, 2}, {.per_item = 1, 0, 1, 2}, {.per_item = 1, 1, 4, 5}, {.per_item = 1, 1, 0, 3}};

typedef struct buffer {
    const layout *layout;
    int blocks, items[MOST_RANKS], places[MOST_RANKS];
    size_t bytes;
    unsigned *data, *expected;
    MPI_Datatype types[MOST_RANKS];
    struct {
        int counts[MOST_RANKS], displacements[MOST_RANKS], offsets[MOST_RANKS];
    } narrow;
    struct {
        MPI_Count counts[MOST_RANKS];
        MPI_Aint displacements[MOST_RANKS], offsets[MOST_RANKS];
    } wide;
} buffer;

static struct {
    uint32_t seed;
    test_random shared, own;
    MPI_Comm comm;
    bool inter, in_place;
    int side, me, size, peer_count, peers[MOST_RANKS]; /* peers are ranks of the world */
    kind kind;
    int items, root, root_argument, op; /* the root is a rank of the world */
    bool is_root, is_leaf;
    buffer in, out;
} now;

static int draw(int bound) { return (int)test_random_below(&now.shared, (size_t)bound); }

static unsigned mix(unsigned a, unsigned b) {
    a = (a ^ a >> 15) * 0x2c1b3c6dU + b * 0x9e3779b1U;
    return a ^ a >> 13;
}

static item item_at(int from, int to, int index) {
    unsigned number = mix(mix(mix(now.seed, (unsigned)from), (unsigned)to), (unsigned)index);
    return (item){number, mix(number, 1)};
}

static item get(const layout *layout, const unsigned *data, int index) {
    return (item){data[index * layout->extent + layout->first], data[index * layout->extent + layout->second]};
}

static void put(const layout *layout, unsigned *data, int index, item value) {
    data[index * layout->extent + layout->first] = value.first;
    data[index * layout->extent + layout->second] = value.second;
}

/* The last is the composition of maps x -> first * x + second, which does not commute. */
enum { SUM, MAX, XOR, USERS_SUM, COMPOSE, OPERATORS };
static MPI_Op operators[OPERATORS] = {MPI_SUM, MPI_MAX, MPI_BXOR};

static item fold(item a, item b) {
    if (now.op == MAX) return (item){a.first > b.first ? a.first : b.first, a.second > b.second ? a.second : b.second};
    if (now.op == XOR) return (item){a.first ^ b.first, a.second ^ b.second};
    if (now.op == COMPOSE) return (item){a.first * b.first, a.second * b.first + b.second};
    return (item){a.first + b.first, a.second + b.second};
}

static void apply(void *in, void *inout, int *count, MPI_Datatype *type) {
    const layout *layout = now.in.layout;
    assert_true(*type == layout->type);
    for (int i = 0; i < *count; i++) put(layout, inout, i, fold(get(layout, in, i), get(layout, inout, i)));
}

/* The ranks fall into two colors, each in a random order. The two face each other, or go their own ways. */
static void draw_communicator(void) {
    int order[MOST_RANKS], colors[MOST_RANKS], members[2][MOST_RANKS], counts[2] = {0}, how = draw(4);
    for (int i = 0; i < size; i++) {
        int other = how == 0 ? i : draw(i + 1);
        order[i] = i, order[i] = order[other], order[other] = i;
        colors[i] = how >= 2 ? draw(2) : 0;
    }
    for (int i = 0; i < size; i++) {
        int color = colors[order[i]];
        if (order[i] == rank) now.me = counts[color];
        members[color][counts[color]++] = order[i];
    }
    now.side = colors[rank];
    now.size = counts[now.side];
    now.inter = how == 3 && counts[0] && counts[1];
    now.peer_count = counts[now.side ^ now.inter];
    memcpy(now.peers, members[now.side ^ now.inter], sizeof now.peers);
    now.comm = WORLD;
    if (how) OK(MPI_Comm_split(WORLD, now.side, now.me, &now.comm));
    int root_side = draw(2), root = draw(MOST_RANKS * MOST_RANKS);
    if (!now.inter) root_side = now.side;
    now.root = members[root_side][root % counts[root_side]];
    now.is_root = now.root == rank;
    now.is_leaf = !now.inter || root_side != now.side;
    now.root_argument = now.is_leaf ? root % counts[root_side] : now.is_root ? MPI_ROOT : MPI_PROC_NULL;
    if (!now.inter) return;
    MPI_Comm side = now.comm;
    OK(MPI_Intercomm_create(side, 0, WORLD, now.peers[0], 0, &now.comm) || MPI_Comm_free(&side));
}

static bool is_varied(void) {
    return now.kind == GATHERV || now.kind == SCATTERV || now.kind == ALLGATHERV || now.kind == ALLTOALLV ||
           now.kind == ALLTOALLW;
}

/* Between two sides, the directions of an even exchange differ in size. In place, a pair's blocks are of one size. */
static int items_between(int from, int to, int from_side) {
    if (!is_varied()) return now.items + (now.inter && now.kind >= ALLGATHER ? from_side : 0);
    bool swapped = now.in_place && to != EVERYONE && from < to && now.kind >= ALLTOALL;
    return (int)(item_at(swapped ? to : from, swapped ? from : to, -1).first % 3) * now.items;
}

/* The blocks of the varied forms lie backwards, with gaps. */
static void lay_out(buffer *buffer) {
    const layout *layout = buffer->layout;
    int total = 0;
    for (int k = 0; k < buffer->blocks; k++) {
        int block = is_varied() ? buffer->blocks - 1 - k : k;
        buffer->places[block] = total;
        buffer->types[block] = layout->type;
        buffer->wide.counts[block] = buffer->narrow.counts[block] = buffer->items[block] * layout->per_item;
        buffer->wide.displacements[block] = buffer->narrow.displacements[block] = total * layout->per_item;
        buffer->wide.offsets[block] = buffer->narrow.offsets[block] = total * layout->extent * (int)sizeof(unsigned);
        total += buffer->items[block] + is_varied();
    }
    buffer->bytes = (size_t)(total + 1) * (size_t)layout->extent * sizeof(unsigned);
    buffer->data = memset(malloc(buffer->bytes), GAP, buffer->bytes);
    buffer->expected = memset(malloc(buffer->bytes), GAP, buffer->bytes);
}

static void fill(const buffer *buffer, unsigned *data, int block, int from, int to) {
    for (int i = 0; i < buffer->items[block]; i++)
        put(buffer->layout, data, buffer->places[block] + i, item_at(from, to, i));
}

static void prepare_movement(void) {
    buffer *in = &now.in, *out = &now.out;
    bool spreads = now.kind == BCAST || now.kind == SCATTER || now.kind == SCATTERV,
         gathers = now.kind == GATHER || now.kind == GATHERV;
    bool personal = (spreads && now.kind != BCAST) || now.kind >= ALLTOALL;
    int to_me = personal ? rank : EVERYONE;
    if (spreads ? now.is_root : !gathers || now.is_leaf) in->blocks = personal ? now.peer_count : 1;
    if (gathers ? now.is_root : !spreads || now.is_leaf || (now.kind == BCAST && now.is_root))
        out->blocks = spreads ? 1 : now.peer_count;
    now.in_place &= now.kind != BCAST && in->blocks && out->blocks;
    for (int k = 0; k < in->blocks; k++)
        in->items[k] = items_between(rank, personal ? now.peers[k] : EVERYONE, now.side);
    for (int k = 0; k < out->blocks; k++)
        out->items[k] = items_between(spreads ? now.root : now.peers[k], to_me, now.side ^ now.inter);
    lay_out(in), lay_out(out);
    for (int k = 0; k < in->blocks; k++) fill(in, in->data, k, rank, personal ? now.peers[k] : EVERYONE);
    for (int k = 0; k < out->blocks && !(spreads && now.in_place); k++) {
        fill(out, out->expected, k, spreads ? now.root : now.peers[k], to_me);
        if (now.in_place && (personal || k == now.me))
            fill(out, out->data, k, rank, personal ? now.peers[k] : EVERYONE);
    }
    if (now.kind == BCAST && now.is_root) fill(out, out->data, 0, rank, EVERYONE);
}

static int share_start(int total, int member) {
    return now.kind == SHARE ? total * member / now.size * member / now.size : total / now.size * member;
}

static void prepare_reduction(void) {
    buffer *in = &now.in, *out = &now.out;
    bool shares = now.kind == SHARE || now.kind == SHARE_EVENLY;
    int total = shares ? (now.items + 3) / 4 * now.size * (now.inter ? now.peer_count : 1) : now.items;
    int first = shares ? share_start(total, now.me) : 0,
        taken = shares ? share_start(total, now.me + 1) - first : total;
    int folded = now.kind == SCAN                     ? now.me + 1
                 : now.kind == EXSCAN                 ? now.me
                 : now.kind == REDUCE && !now.is_root ? 0
                                                      : now.peer_count;
    in->layout = out->layout = &layouts[now.op < USERS_SUM ? PLAIN : 1 + now.seed % (LAYOUTS - 1)];
    now.in_place &= now.kind != REDUCE || now.is_root;
    in->blocks = out->blocks = 1;
    in->items[0] = total;
    out->items[0] = now.in_place ? total : taken;
    lay_out(in), lay_out(out);
    fill(in, in->data, 0, rank, EVERYONE);
    if (now.in_place) fill(out, out->data, 0, rank, EVERYONE);
    for (int i = 0; i < taken && folded; i++) {
        item result = item_at(now.peers[0], EVERYONE, first + i);
        for (int k = 1; k < folded; k++) result = fold(result, item_at(now.peers[k], EVERYONE, first + i));
        put(out->layout, out->expected, i, result);
    }
    /* In place, what lies beyond the result is undefined. */
    if (now.in_place) out->bytes = folded ? (size_t)taken * (size_t)out->layout->extent * sizeof(unsigned) : 0;
    for (int k = 0; shares && k < now.size; k++)
        in->wide.counts[k] = in->narrow.counts[k] =
            (share_start(total, k + 1) - share_start(total, k)) * in->layout->per_item;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names. */
#define EVEN(buffer, width) now.buffer.width.counts[0], now.buffer.layout->type
#define VARIED(buffer, width) now.buffer.width.counts, now.buffer.width.displacements, now.buffer.layout->type
#define TYPED(buffer, width) now.buffer.width.counts, now.buffer.width.offsets, now.buffer.types
#define OF_BCAST(width) received, EVEN(out, width), now.root_argument
#define OF_ALL(width) sent, EVEN(in, width), received, EVEN(out, width)
#define OF_ALLGATHERV(width) sent, EVEN(in, width), received, VARIED(out, width)
#define OF_ALLTOALLV(width) sent, VARIED(in, width), received, VARIED(out, width)
#define OF_ALLTOALLW(width) sent, TYPED(in, width), received, TYPED(out, width)
#define OF_ROOTED(width) OF_ALL(width), now.root_argument
#define OF_GATHERV(width) OF_ALLGATHERV(width), now.root_argument
#define OF_SCATTERV(width) sent, VARIED(in, width), received, EVEN(out, width), now.root_argument
#define OF_FOLD(width) sent, received, EVEN(in, width), operators[now.op]
#define OF_REDUCE(width) OF_FOLD(width), now.root_argument
#define OF_SHARE(width) sent, received, now.in.width.counts, now.in.layout->type, operators[now.op]

#define FORMS(blocking, nonblocking, persistent, ...)          \
    (form == 0   ? blocking(__VA_ARGS__, now.comm)             \
     : form == 1 ? nonblocking(__VA_ARGS__, now.comm, request) \
                 : persistent(__VA_ARGS__, now.comm, MPI_INFO_NULL, request))
#define CALL(name, nonblocking, OF)                                      \
    (is_wide ? FORMS(name##_c, nonblocking##_c, name##_init_c, OF(wide)) \
             : FORMS(name, nonblocking, name##_init, OF(narrow)))
/* NOLINTEND(bugprone-macro-parentheses) */

static int call(int form, bool is_wide, MPI_Request *request) {
    bool scatters = now.kind == SCATTER || now.kind == SCATTERV;
    void *sent = now.in_place && !scatters ? MPI_IN_PLACE : now.in.data;
    void *received = now.in_place && scatters ? MPI_IN_PLACE : now.out.data;
    switch (now.kind) {
    case BCAST: return CALL(MPI_Bcast, MPI_Ibcast, OF_BCAST);
    case GATHER: return CALL(MPI_Gather, MPI_Igather, OF_ROOTED);
    case GATHERV: return CALL(MPI_Gatherv, MPI_Igatherv, OF_GATHERV);
    case SCATTER: return CALL(MPI_Scatter, MPI_Iscatter, OF_ROOTED);
    case SCATTERV: return CALL(MPI_Scatterv, MPI_Iscatterv, OF_SCATTERV);
    case ALLGATHER: return CALL(MPI_Allgather, MPI_Iallgather, OF_ALL);
    case ALLGATHERV: return CALL(MPI_Allgatherv, MPI_Iallgatherv, OF_ALLGATHERV);
    case ALLTOALL: return CALL(MPI_Alltoall, MPI_Ialltoall, OF_ALL);
    case ALLTOALLV: return CALL(MPI_Alltoallv, MPI_Ialltoallv, OF_ALLTOALLV);
    case ALLTOALLW: return CALL(MPI_Alltoallw, MPI_Ialltoallw, OF_ALLTOALLW);
    case REDUCE: return CALL(MPI_Reduce, MPI_Ireduce, OF_REDUCE);
    case ALLREDUCE: return CALL(MPI_Allreduce, MPI_Iallreduce, OF_FOLD);
    case SHARE_EVENLY: return CALL(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, OF_FOLD);
    case SHARE: return CALL(MPI_Reduce_scatter, MPI_Ireduce_scatter, OF_SHARE);
    case SCAN: return CALL(MPI_Scan, MPI_Iscan, OF_FOLD);
    default: return CALL(MPI_Exscan, MPI_Iexscan, OF_FOLD);
    }
}

static void run_round(uint32_t seed) {
    static const int MOST_ITEMS[] = {2, 4, 8, 40, 40, 300, 300, 3000};
    memset(&now, 0, sizeof now);
    now.seed = seed;
    now.shared = test_random_seeded(mix(seed, 0));
    now.own = test_random_seeded(mix(seed, (unsigned)rank + 1));
    draw_communicator();
    now.kind = (kind)draw(now.inter ? SCAN : KINDS);
    now.items = draw(seed % 25 == 0 ? 40000 : MOST_ITEMS[draw(8)]);
    now.op = draw(OPERATORS);
    now.in_place = draw(3) == 0 && !now.inter;
    now.in.layout = &layouts[test_random_below(&now.own, LAYOUTS)];
    now.out.layout = &layouts[test_random_below(&now.own, LAYOUTS)];
    int form = draw(3), starts = now.in_place ? 1 : 2;
    (now.kind < REDUCE ? prepare_movement : prepare_reduction)();
    MPI_Request request = MPI_REQUEST_NULL;
    OK(call(form, test_random_below(&now.own, 2), &request));
    for (int start = 0; form == 2 && start < starts; start++)
        OK(MPI_Start(&request) || MPI_Wait(&request, MPI_STATUS_IGNORE));
    OK(form == 2 ? MPI_Request_free(&request) : MPI_Wait(&request, MPI_STATUS_IGNORE));
    if (memcmp(now.out.data, now.out.expected, now.out.bytes) != 0)
        fail_msg("seed %u: rank %d has a wrong result of kind %d, form %d", seed, rank, now.kind, form);
    free(now.in.data), free(now.in.expected), free(now.out.data), free(now.out.expected);
    if (now.comm != WORLD) OK(MPI_Comm_free(&now.comm));
}

/* SHOAL_TEST_SEED moves it on to other cases. */
TEST(collectives_agree_with_local_arithmetic) {
    assert_true(size <= MOST_RANKS);
    OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL));
    OK(MPI_Op_create(apply, true, &operators[USERS_SUM]) || MPI_Op_create(apply, false, &operators[COMPOSE]));
    for (layout *each = layouts + 1; each < layouts + LAYOUTS; each++) {
        MPI_Datatype pair;
        OK(MPI_Type_create_indexed_block(2, 1, INTS(each->first, each->second), MPI_UNSIGNED, &pair));
        OK(MPI_Type_create_resized(pair, 0, each->extent * (int)sizeof(unsigned), &each->type));
        OK(MPI_Type_commit(&each->type) || MPI_Type_free(&pair));
    }
    uint32_t first = ROUNDS * (uint32_t)strtoul(getenv("SHOAL_TEST_SEED") ?: "0", NULL, 10);
    for (uint32_t seed = first; seed < first + ROUNDS; seed++) run_round(seed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(collectives_agree_with_local_arithmetic),
    };
    return cmocka_run_group_tests(tests, start, finalize);
}
