/* The "board direct" plan written out by hand for calls of one chunk in plain buffers, where generating and
 * interpreting its steps would take as long as the call. It writes and reads the same slots, so members that take the
 * short cut and members that run the plan, because their buffers have layouts, work together. */
#include "core/runner.h"
#include "plan/board.h"
#include "transport/shm/board.h"

/* An operation's progress once it has published: this plus the next member to take from. */
enum { TAKING = SH_PROGRESS_SHORT_CUT + 1 };

bool sh_short_cut_applies(const sh_group *group, const sh_arguments *arguments) {
    const sh_collective *shape = &arguments->shape;
    if (arguments->input.view.layout || arguments->output.view.layout) return false;
    if (shape->order || shape->coordinator || shape->fan_out || shape->chunk_bytes) return false;
    return shape->bytes < group->short_cut_below[shape->kind] && (shape->bytes || shape->kind == SH_BARRIER);
}

void sh_short_cut_prepare(sh_group *group) {
    static const sh_kind KINDS[] = {SH_BARRIER, SH_BROADCAST, SH_REDUCE,    SH_ALLREDUCE,
                                    SH_SCATTER, SH_GATHER,    SH_ALLGATHER, SH_ALLTOALL};
    for (const sh_kind *kind = KINDS; kind < KINDS + SH_COUNT_OF(KINDS); kind++)
        group->short_cut_below[*kind] = (uint16_t)sh_board_one_round_below(&group->team, *kind);
}

typedef struct cut {
    sh_group *group;
    sh_operation *operation;
    sh_fingerprint fingerprint;
    unsigned glances;
    int rank, size, root;
    size_t bytes;
    const char *input; /* or wherever in place it is */
    char *output;
} cut;

SH_INLINE bool give(cut *cut, const char *from, bool deals) {
    sh_board *board = cut->group->board;
    size_t before = deals ? (size_t)cut->rank * cut->bytes : cut->bytes;
    size_t after = deals ? (size_t)(cut->size - 1 - cut->rank) * cut->bytes : 0;
    char *slot = sh_board_reserve(board, 0, before + after);
    if (!slot) return false;
    sh_view view = sh_view_of_bytes(from, SIZE_MAX);
    sh_board_write(board, board->self, slot, &view, 0, before);
    if (deals) sh_board_write(board, board->self, slot + before, &view, before + cut->bytes, after);
    sh_board_publish(board, 0, cut->fingerprint.words);
    return true;
}

SH_INLINE const char *find(cut *cut, int member) {
    const uint64_t *label;
    const char *slot;
    for (; !(slot = sh_board_find(cut->group->board, member, 0, &label)); sh_cpu_relax(), cut->glances--)
        if (cut->glances == 0) return NULL;
    shoal_status status =
        sh_fingerprint_check(cut->group, &cut->fingerprint, sh_members_at(cut->group->members, member), label);
    if (SH_LIKELY(status == SHOAL_OK)) return slot;
    sh_request_note(&cut->operation->request, status);
    return NULL;
}

SH_INLINE size_t own_piece(const cut *cut, int from) { return (size_t)(cut->rank - (cut->rank > from)) * cut->bytes; }

/* In place, a member's own elements outlive the first fold in its slot, which for that even a root fills. */
SH_INLINE bool fold_all(cut *cut, int *member) {
    const sh_fold *fold = cut->operation->arguments.fold;
    bool overwritten = cut->input == cut->output && cut->rank >= 2;
    const char *own = overwritten ? sh_board_own_slot(cut->group->board, 0) : cut->input;
    for (*member += *member == 0; *member < cut->size; ++*member) {
        const char *left = *member > 1 ? cut->output : cut->rank == 0 ? own : find(cut, 0);
        const char *right = *member == cut->rank ? own : left ? find(cut, *member) : NULL;
        if (!left || !right) return false;
        fold->apply(fold, cut->output, left, right, cut->bytes);
    }
    return true;
}

SH_INLINE bool copy_all(cut *cut, int *member, bool deals) {
    for (; *member < cut->size; ++*member) {
        if (*member == cut->rank) continue;
        const char *slot = find(cut, *member);
        if (!slot) return false;
        if (cut->bytes)
            sh_copy_bytes(cut->output + (size_t)*member * cut->bytes, slot + (deals ? own_piece(cut, *member) : 0),
                          cut->bytes);
    }
    return true;
}

SH_INLINE bool begin(cut *cut, sh_kind kind, bool in_place) {
    bool is_root = cut->rank == cut->root;
    size_t own = (size_t)cut->rank * cut->bytes;
    switch (kind) {
    case SH_BARRIER:
    case SH_ALLREDUCE: return give(cut, cut->input, false);
    case SH_BROADCAST: return !is_root || give(cut, cut->output, false);
    case SH_REDUCE: return (is_root && cut->input != cut->output) || give(cut, cut->input, false);
    case SH_SCATTER:
        if (is_root && !give(cut, cut->input, true)) return false;
        if (is_root && !in_place) sh_copy_bytes(cut->output, cut->input + own, cut->bytes);
        return true;
    case SH_ALLTOALL:
        if (!give(cut, cut->input, true)) return false;
        if (!in_place) sh_copy_bytes(cut->output + own, cut->input + own, cut->bytes);
        return true;
    default:
        if ((kind == SH_ALLGATHER || !is_root) && !give(cut, in_place ? cut->output + own : cut->input, false))
            return false;
        if ((kind == SH_ALLGATHER || is_root) && !in_place) sh_copy_bytes(cut->output + own, cut->input, cut->bytes);
        return true;
    }
}

/* Sends for the next members' slots together, and then for what they point to, so that their crossings overlap. */
SH_NOINLINE static void look_ahead(const cut *cut, int first, bool deals) {
    enum { MEMBERS = 16, BYTES = 1024 };
    const sh_board *board = cut->group->board;
    int end = first + MEMBERS < cut->size ? first + MEMBERS : cut->size;
    for (int member = first; member < end; member++) __builtin_prefetch(sh_board_slot_of(board, member, 0));
    if (cut->bytes * (size_t)(deals ? cut->size - 1 : 1) <= SH_BOARD_INLINE_BYTES) return;
    for (int member = first; member < end; member++) {
        const uint64_t *label;
        const char *slot = member == cut->rank ? NULL : sh_board_find(board, member, 0, &label);
        for (size_t at = 0; slot && at < sh_min(cut->bytes, BYTES); at += SH_LINE_BYTES)
            __builtin_prefetch(slot + (deals ? own_piece(cut, member) : 0) + at);
    }
}

SH_INLINE bool take(cut *cut, sh_kind kind, int *member) {
    bool is_root = cut->rank == cut->root;
    if (cut->size > 2 && kind != SH_BROADCAST && kind != SH_SCATTER && (is_root || !sh_kind_has_root(kind)))
        look_ahead(cut, *member, kind == SH_ALLTOALL);
    switch (kind) {
    case SH_BROADCAST:
    case SH_SCATTER: {
        const char *slot = is_root ? NULL : find(cut, cut->root);
        if (slot) sh_copy_bytes(cut->output, slot + (kind == SH_SCATTER ? own_piece(cut, cut->root) : 0), cut->bytes);
        return is_root || slot;
    }
    case SH_REDUCE: return !is_root || fold_all(cut, member);
    case SH_ALLREDUCE: return fold_all(cut, member);
    case SH_GATHER: return !is_root || copy_all(cut, member, false);
    default: return copy_all(cut, member, kind == SH_ALLTOALL);
    }
}

bool sh_short_cut_advance(sh_operation *operation, unsigned glances) {
    const sh_arguments *arguments = &operation->arguments;
    const sh_collective *shape = &arguments->shape;
    sh_group *group = operation->request.group;
    cut cut = {group,
               operation,
               sh_operation_fingerprint(arguments),
               glances,
               group->team.rank,
               group->team.size,
               shape->root,
               shape->bytes,
               arguments->input.view.base,
               arguments->output.view.base};
    bool in_place = shape->in_place && (cut.rank == cut.root || !sh_kind_has_root(shape->kind));
    if (in_place && shape->kind != SH_SCATTER) cut.input = cut.output;
    if (operation->progress < TAKING) {
        if (!begin(&cut, shape->kind, in_place)) return false;
        sh_history_add(&group->history, cut.fingerprint.words, operation->site); /* while the slot is on its way */
    }
    int member = operation->progress < TAKING ? 0 : operation->progress - TAKING;
    bool taken = take(&cut, shape->kind, &member);
    operation->progress = TAKING + member;
    if (!taken) return operation->request.status != SHOAL_OK;
    sh_board_retire(group->board, 0);
    sh_board_end_plan(group->board);
    group->sequence++;
    return true;
}
