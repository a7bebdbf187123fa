/* The checker finds a program's mistakes: deadlocks, and collectives on which the members disagree. This is what the
 * rest of the core calls.
 *
 *   watchdog.c    what a rank does in a long wait; short ones never come here
 *   wait_state.c  what a rank waits for, in a form that can travel
 *   detector.c    the protocol that collects wait states and confirms them
 *   wait_graph.c  which waits can never end
 *   history.c     each group's latest collectives, and their comparison in finalizing
 *   report.c      the words for a mismatch, and who prints a fatal error
 *   messages.c    the active messages between all of these
 *   needs.c       what they read of the core's queues */
#ifndef SH_CORE_MISTAKES_CHECKER_H
#define SH_CORE_MISTAKES_CHECKER_H

#include "core/rank.h"
#include "transport/transport.h"

void sh_checker_open(sh_rank *rank);
void sh_checker_close(sh_rank *rank);

/* A thread's wait that has lasted long. */
typedef struct sh_long_wait {
    const sh_caller *caller;
    sh_request *const *requests;
    size_t count;
    bool any;
    bool is_private; /* the program has no handle by which another thread could cancel a request */
    uint64_t since_ns;

    /* The watchdog's. */
    sh_link link;
    uint64_t serial;
    pid_t thread;
    shoal_status verdict; /* with which the wait is to end, and the words for that */
    char *report;
} sh_long_wait;

sh_long_wait *sh_watchdog_enter(sh_rank *rank, sh_long_wait wait);
void sh_watchdog_leave(sh_rank *rank, sh_long_wait *wait);

/* Gives SHOAL_DEADLOCK or SHOAL_MISMATCH where the wait can never end; otherwise says when to call again. */
shoal_status sh_watchdog_poll(sh_rank *rank, sh_long_wait *wait, uint64_t *due_ns);

/* Keeps the call history of a group that is about to go. */
void sh_history_retire(const sh_group *group);

/* A barrier of `farewell`, a group of the whole job. It gives SHOAL_MISMATCH at every rank where the members of any
 * group have not made the same collectives, unless a collective has failed or been given up somewhere. */
shoal_status sh_history_compare_all(sh_group *farewell, const sh_caller *caller);

/* Under SHOAL_STRICT, once every rank has finalized: names this rank's sends that were never received. */
void sh_list_unreceived(sh_rank *rank);

/* As sh_process_prepare_report. `rank` may be null. */
SH_COLD void sh_report_prepare(sh_rank *rank, bool is_mismatch, const void *return_address);

/* Frames of SH_FRAME_CHECK. One that has crossed a network must be found valid first. */
bool sh_checker_frame_is_valid(const sh_rank *rank, int peer, const sh_frame *frame, const void *payload, size_t bytes);
void sh_checker_on_frame(sh_rank *rank, int peer, const sh_frame *frame, const void *payload, size_t bytes);

#endif
