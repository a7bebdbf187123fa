/* Each action's arguments are spelled in a table, a letter each. Those after "[" may be left out, and surplus ones
 * are ignored, as in SimGrid. */
#include "sim/readers/actions.h"

#include "base/memory.h"
#include "sim/readers/lines.h"
#include "sim/readers/units.h"

#include <string.h>
#include <strings.h>

/* As SimGrid writes them. It captures a wildcard source as "undefined". */
enum { ANY_SOURCE = -555, UNDEFINED = -333, ANY_TAG = -444, NULL_RANK = -666 };

static const char *const ARGUMENTS[128] = {
    ['d'] = "destination",
    ['s'] = "source",
    ['g'] = "tag",
    ['G'] = "tag", /* or the wildcard */
    ['c'] = "count",
    ['C'] = "receive count",
    ['p'] = "count", /* of a receive: negative to probe */
    ['l'] = "send counts",
    ['L'] = "receive counts",
    ['x'] = "total",
    ['t'] = "type",
    ['u'] = "send type",
    ['v'] = "receive type",
    ['r'] = "root",
    ['a'] = "amount",
    ['f'] = "flops",
    ['b'] = "size",
    ['n'] = "number of actors",
    ['i'] = "", /* of init: its presence sets the type of untyped counts */
};

typedef struct syntax {
    const char *name, *arguments;
    sh_task_type type;
    int variant; /* a fate, or a kind of collective */
} syntax;

/* The most frequent come first. */
static const syntax SMPI[] = {
    {"compute", "a", SH_TASK_COMPUTE, 0},
    {"isend", "dgc[t", SH_TASK_SEND, SH_PENDING},
    {"irecv", "sGp[t", SH_TASK_RECEIVE, SH_PENDING},
    {"send", "dgc[t", SH_TASK_SEND, SH_AWAITED},
    {"recv", "sGp[t", SH_TASK_RECEIVE, SH_AWAITED},
    {"wait", "sdG", SH_TASK_WAIT, 0},
    {"waitall", "", SH_TASK_WAIT_ALL, 0},
    {"test", "sdG", SH_TASK_TEST, 0},
    {"sendRecv", "cdCs[uv", SH_TASK_EXCHANGE, SH_AWAITED},
    {"sleep", "a", SH_TASK_SLEEP, 0},
    {"allreduce", "cf[t", SH_TASK_COLLECTIVE, SH_ALLREDUCE},
    {"barrier", "", SH_TASK_COLLECTIVE, SH_BARRIER},
    {"bcast", "c[rt", SH_TASK_COLLECTIVE, SH_BROADCAST},
    {"reduce", "cf[rt", SH_TASK_COLLECTIVE, SH_REDUCE},
    {"scan", "cf[t", SH_TASK_COLLECTIVE, SH_SCAN},
    {"exscan", "cf[t", SH_TASK_COLLECTIVE, SH_EXSCAN},
    {"gather", "cC[ruv", SH_TASK_COLLECTIVE, SH_GATHER},
    {"scatter", "cC[ruv", SH_TASK_COLLECTIVE, SH_SCATTER},
    {"allgather", "cC[uv", SH_TASK_COLLECTIVE, SH_ALLGATHER},
    {"alltoall", "cC[uv", SH_TASK_COLLECTIVE, SH_ALLTOALL},
    {"gatherv", "cL[ruv", SH_TASK_COLLECTIVE, SH_GATHERV},
    {"scatterv", "lC[ruv", SH_TASK_COLLECTIVE, SH_SCATTERV},
    {"allgatherv", "cL[uv", SH_TASK_COLLECTIVE, SH_ALLGATHERV},
    {"alltoallv", "xlxL[uv", SH_TASK_COLLECTIVE, SH_ALLTOALLV},
    {"reducescatter", "lf[t", SH_TASK_COLLECTIVE, SH_REDUCE_SCATTERV},
    {"init", "i", SH_TASK_NOTHING, 0},
    {"finalize", "", SH_TASK_NOTHING, 0},
    {"comm_size", "", SH_TASK_NOTHING, 0},
    {"comm_dup", "", SH_TASK_NOTHING, 0},
    {"comm_split", "", SH_TASK_NOTHING, 0},
    {"location", "", SH_TASK_NOTHING, 0},
    {0},
};

static const syntax LEGACY[] = {
    {"compute", "a", SH_TASK_COMPUTE, 0},
    {"send", "db", SH_TASK_SEND, SH_AWAITED},
    {"Isend", "db", SH_TASK_SEND, SH_FORGOTTEN},
    {"recv", "s", SH_TASK_RECEIVE, SH_AWAITED},
    {"Irecv", "s", SH_TASK_RECEIVE, SH_PENDING},
    {"wait", "", SH_TASK_WAIT_NEWEST, 0},
    {"sleep", "a", SH_TASK_SLEEP, 0},
    {"barrier", "", SH_TASK_COLLECTIVE, SH_BARRIER},
    {"bcast", "b", SH_TASK_COLLECTIVE, SH_BROADCAST},
    {"reduce", "bf", SH_TASK_COLLECTIVE, SH_REDUCE},
    {"allReduce", "bf", SH_TASK_COLLECTIVE, SH_ALLREDUCE},
    {"comm_size", "n", SH_TASK_NOTHING, 0},
    {"init", "", SH_TASK_NOTHING, 0},
    {"finalize", "", SH_TASK_NOTHING, 0},
    {0},
};

/* By SimGrid's code for the type, ten a row. */
static const uint8_t TYPE_BYTES[] = {
    8,  4,  1,  2,  8,  4, 1,  8,  1, 1,  /* */
    2,  4,  8,  8,  16, 4, 1,  1,  2, 4,  /* */
    8,  1,  2,  4,  8,  8, 16, 32, 8, 8,  /* */
    8,  16, 16, 8,  8,  8, 16, 16, 4, 4,  /* */
    8,  16, 8,  16, 16, 4, 2,  4,  8, 16, /* */
    32, 1,  8,  16, 32, 0, 0,  1,  8, 8,
};

enum { SENT, RECEIVED };

typedef struct parser {
    sh_dialect *dialect;
    sh_deed *deed;
    char *rest;
    size_t counts[2], type_bytes[2];
    size_t *lists[2];
} parser;

static const syntax *find_syntax(const syntax *table, const char *name, size_t length) {
    for (; table->name; table++)
        if ((*table->name | 0x20) == (*name | 0x20) && strncasecmp(table->name, name, length) == 0 &&
            !table->name[length])
            return table;
    return NULL;
}

bool sh_starts_with_action(const char *text) {
    size_t length = strcspn(text, " \t");
    return find_syntax(SMPI, text, length) || find_syntax(LEGACY, text, length);
}

shoal_status sh_read_actor(const sh_dialect *dialect, const char *name, int *rank) {
    if (dialect->actors) {
        *rank = sh_names_find(dialect->actors, name);
        if (*rank != SH_NO_INDEX) return SHOAL_OK;
        return sh_fail(SHOAL_NOT_FOUND, "the actor \"%.60s\" is not in the deployment", name);
    }
    if (dialect->legacy && (*name | 0x20) != 'p')
        return sh_fail(SHOAL_INVALID, "the actor \"%.60s\" needs a --deployment, or a name such as p0", name);
    int64_t number;
    SH_TRY(sh_read_integer(name + dialect->legacy, 0, dialect->ranks - 1, &number));
    *rank = (int)number;
    return SHOAL_OK;
}

static bool has_word(const parser *parser) { return *parser->rest && *parser->rest != '#'; }

static const char *take_word(parser *parser) {
    char *word = parser->rest;
    parser->rest = sh_cut_word(word);
    return word;
}

static shoal_status read_int(const char *word, int least, int most, int *value) {
    int64_t number;
    SH_TRY(sh_read_integer(word, least, most, &number));
    *value = (int)number;
    return SHOAL_OK;
}

static shoal_status read_size(const char *word, int64_t most, size_t *value) {
    int64_t number;
    SH_TRY(sh_read_integer(word, 0, most, &number));
    *value = (size_t)number;
    return SHOAL_OK;
}

static bool is_code(const char *word, long code) {
    char *end;
    return *word == '-' && strtol(word, &end, 10) == code && !*end;
}

static shoal_status read_peer(const sh_dialect *dialect, const char *word, bool may_be_any, int *peer) {
    if (!dialect->legacy && is_code(word, NULL_RANK)) {
        *peer = SH_NOBODY;
    } else if (!dialect->legacy && may_be_any && (is_code(word, ANY_SOURCE) || is_code(word, UNDEFINED))) {
        *peer = SH_ANY_RANK;
    } else {
        return sh_read_actor(dialect, word, peer);
    }
    return SHOAL_OK;
}

static shoal_status read_type(parser *parser, const char *word, size_t first, size_t last) {
    int code;
    SH_TRY(read_int(word, -1, (int)SH_COUNT_OF(TYPE_BYTES) - 1, &code));
    parser->dialect->has_weightless_types |= code < 0;
    parser->type_bytes[first] = parser->type_bytes[last] = code < 0 ? 0 : TYPE_BYTES[code];
    return SHOAL_OK;
}

static size_t words_left(const parser *parser) {
    size_t count = 0;
    for (const char *text = parser->rest; *text && *text != '#'; text += strspn(text, " \t"), count++)
        text += strcspn(text, " \t");
    return count;
}

static shoal_status read_list(parser *parser, const char *word, size_t side) {
    size_t ranks = (size_t)parser->dialect->ranks, given = 1 + words_left(parser);
    if (given < ranks) return sh_fail(SHOAL_INVALID, "there are %zu ranks, but only %zu numbers", ranks, given);
    if (!parser->deed->sizes) parser->deed->sizes = sh_allocate_zeroed(2 * ranks, sizeof(size_t));
    size_t *list = parser->lists[side] = parser->deed->sizes + side * ranks;
    for (size_t i = 0; i < ranks; i++) SH_TRY(read_size(i ? take_word(parser) : word, INT32_MAX, &list[i]));
    /* What follows the counts of an allgatherv may be displacements without types. */
    size_t rest = given - ranks;
    if (parser->deed->task.kind == SH_ALLGATHERV && rest > 2 && rest <= ranks) *parser->rest = '\0';
    return SHOAL_OK;
}

static shoal_status read_receive_count(parser *parser, const char *word) {
    int count;
    SH_TRY(read_int(word, INT32_MIN, INT32_MAX, &count));
    parser->deed->task.probes = count < 0;
    parser->counts[RECEIVED] = count < 0 ? 0 : (size_t)count;
    return SHOAL_OK;
}

static shoal_status read_argument(parser *parser, char letter, const char *word) {
    sh_dialect *dialect = parser->dialect;
    sh_task *task = &parser->deed->task;
    switch (letter) {
    case 'd': return read_peer(dialect, word, false, &task->to);
    case 's': return read_peer(dialect, word, true, &task->from);
    case 'g': return read_int(word, 0, INT32_MAX, &task->tag);
    case 'G':
        task->tag = SH_ANY_TAG;
        return is_code(word, ANY_TAG) ? SHOAL_OK : read_int(word, 0, INT32_MAX, &task->tag);
    case 'c': return read_size(word, INT32_MAX, &parser->counts[SENT]);
    case 'C': return read_size(word, INT32_MAX, &parser->counts[RECEIVED]);
    case 'p': return read_receive_count(parser, word);
    case 'l': return read_list(parser, word, SENT);
    case 'L': return read_list(parser, word, RECEIVED);
    case 't': return read_type(parser, word, SENT, RECEIVED);
    case 'u': return read_type(parser, word, SENT, SENT);
    case 'v': return read_type(parser, word, RECEIVED, RECEIVED);
    case 'r': return read_int(word, 0, dialect->ranks - 1, &task->root);
    case 'a': return sh_read_quantity(word, SH_PLAIN, &task->amount);
    case 'f': return sh_read_quantity(word, SH_PLAIN, &parser->deed->then_flops);
    case 'b': return read_size(word, (int64_t)1e15, &parser->counts[SENT]);
    case 'n': return read_int(word, 1, dialect->ranks, &dialect->members);
    default: return sh_read_quantity(word, SH_PLAIN, &(double){0});
    }
}

static shoal_status read_arguments(parser *parser, const syntax *syntax) {
    bool optional = false;
    for (const char *letter = syntax->arguments; *letter; letter++) {
        const char *what = ARGUMENTS[(int)*letter];
        if (*letter == '[') {
            optional = true;
        } else if (*letter == 'i') {
            parser->dialect->untyped_bytes = has_word(parser) ? 8 : 1;
        } else if (!has_word(parser)) {
            return optional ? SHOAL_OK : sh_fail(SHOAL_INVALID, "%s lacks its %s", syntax->name, what);
        } else {
            shoal_status status = read_argument(parser, *letter, take_word(parser));
            if (status != SHOAL_OK) return sh_fail(status, "the %s of %s: %s", what, syntax->name, sh_error_text());
        }
    }
    return SHOAL_OK;
}

static const size_t *list_in_bytes(const parser *parser, size_t side) {
    size_t *list = parser->lists[side];
    for (int i = 0; list && i < parser->dialect->ranks; i++) list[i] *= parser->type_bytes[side];
    return list;
}

static void size_collective(const parser *parser, int rank, sh_task *task) {
    size_t ranks = (size_t)parser->dialect->ranks;
    task->element_bytes = parser->type_bytes[SENT];
    task->input_bytes = list_in_bytes(parser, SENT);
    task->output_bytes = list_in_bytes(parser, RECEIVED);
    bool is_root = rank == task->root;
    if ((task->kind == SH_GATHER && is_root) || (task->kind == SH_SCATTER && !is_root) || task->kind == SH_SCATTERV)
        task->bytes = task->receivable_bytes;
    if (task->kind != SH_REDUCE_SCATTERV || !task->input_bytes) return;
    task->bytes = task->input_bytes[rank];
    if (memcmp(task->input_bytes, task->input_bytes + 1, (ranks - 1) * sizeof(size_t)) == 0)
        task->kind = SH_REDUCE_SCATTER;
}

/* MSG folds at the root alone, and between the two halves of an allReduce. */
static void follow_legacy_rules(sh_deed *deed, int rank) {
    deed->task.receivable_bytes = SIZE_MAX;
    deed->then_broadcast = deed->task.kind == SH_ALLREDUCE;
    if (deed->then_broadcast) deed->task.kind = SH_REDUCE;
    if (rank != 0) deed->then_flops = 0;
}

shoal_status sh_read_action(sh_dialect *dialect, int rank, char *text, sh_deed *deed) {
    size_t untyped_bytes = dialect->legacy ? 1 : dialect->untyped_bytes;
    parser parser = {dialect, deed, sh_cut_word(text), .type_bytes = {untyped_bytes, untyped_bytes}};
    const syntax *syntax = find_syntax(dialect->legacy ? LEGACY : SMPI, text, strlen(text));
    *deed = (sh_deed){0};
    if (!syntax)
        return sh_fail(SHOAL_INVALID, "unknown action \"%.60s\"%s", text, dialect->legacy ? " in an MSG trace" : "");
    sh_task *task = &deed->task;
    task->type = syntax->type;
    task->name = syntax->name;
    if (task->type == SH_TASK_COLLECTIVE)
        task->kind = (sh_kind)syntax->variant;
    else
        task->fate = (sh_fate)syntax->variant;
    SH_TRY(read_arguments(&parser, syntax));
    task->bytes = parser.counts[SENT] * parser.type_bytes[SENT];
    task->receivable_bytes = task->probes ? SIZE_MAX : parser.counts[RECEIVED] * parser.type_bytes[RECEIVED];
    dialect->has_wildcards |= task->from == SH_ANY_RANK || task->tag == SH_ANY_TAG;
    if (task->type == SH_TASK_COLLECTIVE) size_collective(&parser, rank, task);
    if (dialect->legacy) follow_legacy_rules(deed, rank);
    return SHOAL_OK;
}
