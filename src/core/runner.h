/* Running plans: what operation.c, runner.c and settle.c share. */
#ifndef SH_CORE_RUNNER_H
#define SH_CORE_RUNNER_H

#include "core/fingerprint.h"
#include "core/operation.h"
#include "core/rank.h"
#include "plan/steps.h"

/* A group's collectives have the context next to its messages', and their sequence number for a tag. */
static inline uint64_t sh_collective_context(const sh_group *group) { return group->context ^ 1; }

/* What a member says of its call as a whole. */
static inline sh_fingerprint sh_operation_fingerprint(const sh_arguments *arguments) {
    const sh_collective *shape = &arguments->shape;
    sh_signature signature = arguments->input.signature.hash ? arguments->input.signature : arguments->output.signature;
    return sh_fingerprint_make(shape->kind, sh_kind_has_root(shape->kind) ? shape->root : 0,
                               arguments->fold ? arguments->fold->operator_kind : 0, shape->bytes, signature);
}

/* An operation's progress. The short cut counts on from its value. */
enum { SH_PROGRESS_NONE, SH_PROGRESS_PLAN, SH_PROGRESS_SHORT_CUT };

/* Whether it is in its group's history. The short cut notes it once it has published. */
static inline bool sh_operation_is_noted(const sh_operation *operation) {
    return operation->progress == SH_PROGRESS_PLAN || operation->progress > SH_PROGRESS_SHORT_CUT;
}

/* What any two members can compare of their calls, even if no data passes between them. */
static inline sh_fingerprint sh_operation_summary(const sh_operation *operation) {
    const sh_arguments *arguments = &operation->arguments;
    const sh_collective *shape = &arguments->shape;
    if (operation->request.group->team.first_side)
        return sh_fingerprint_make(shape->kind, SH_NOBODY, 0, SH_BYTES_VARY, (sh_signature){0});
    return sh_fingerprint_make(shape->kind, sh_kind_has_root(shape->kind) ? shape->root : 0,
                               arguments->fold ? arguments->fold->operator_kind : 0,
                               sh_kind_has_own_blocks(shape->kind) ? SH_BYTES_VARY : shape->bytes, (sh_signature){0});
}

/* What on the boards holds an operation up. */
typedef struct sh_hold_up {
    bool needs_room, reads_all;
    uint32_t round;
    int slots[2], slot_count; /* the members whose slots its next step names */
} sh_hold_up;

typedef void sh_visit_peer(void *context, int peer);

/* needs.c */

/* Visits the ranks of the job that must each do something before a group's first operation can take a step. */
void sh_operation_list_needs(const sh_operation *operation, sh_visit_peer *visit, void *context);

/* Breaks a group whose waiting operation has been sent, or shown, something that belongs to a different call. */
void sh_operations_cross_check(sh_rank *rank);

/* operation.c */

/* Advances the first operation of each group that has one; says whether any moved. */
bool sh_operations_advance(sh_rank *rank);

/* Ends an operation whose failure is noted. */
void sh_operation_withdraw(sh_operation *operation);

/* runner.c. A failure is noted in the operation's request. */

sh_runner *sh_runner_start(sh_operation *operation);

/* Takes steps until one must wait; says whether the operation is over. Sets `moved` if it took any. */
bool sh_runner_advance(sh_runner *runner, bool *moved);

/* For a runner that must wait: fills in a zeroed `hold_up`, and visits the peers of the transfers that it waits for. */
void sh_runner_explain(const sh_runner *runner, sh_hold_up *hold_up, sh_visit_peer *visit, void *context);

/* Withdraws the transfers that are still under way, and keeps the runner for another operation. */
void sh_runner_stop(sh_runner *runner);
void sh_runners_destroy(sh_rank *rank);

/* short_cut.c */

/* For a group that has just got its boards. */
void sh_short_cut_prepare(sh_group *group);
bool sh_short_cut_applies(const sh_group *group, const sh_arguments *arguments);

/* As sh_runner_advance. It may look at slots that are not yet published `glances` times in all. */
bool sh_short_cut_advance(sh_operation *operation, unsigned glances);

/* settle.c */

/* The first boards of every rank belong to groups of the whole job, which so need no agreement. */
enum { SH_WORLD_BOARD, SH_FAREWELL_BOARD, SH_NATIVE_BOARD, SH_FIXED_BOARDS };

void sh_group_take_fixed_board(sh_group *group, int number);
void sh_group_leave_board(sh_group *group);
void sh_boards_destroy(sh_rank *rank);

#endif
