#include "core/rank.h"

#include "base/memory.h"
#include "core/mistakes/checker.h"
#include "core/post.h"
#include "core/runner.h"

/* The contexts of the two groups that every rank has. All others are hashes. */
enum { WORLD_CONTEXT = 16, FAREWELL_CONTEXT = 32 };

static sh_group *whole_job(sh_rank *rank, uint64_t context, int board) {
    sh_members *all = sh_members_range(0, 1, rank->job.size);
    sh_group *group = sh_group_create(rank, all, context);
    sh_members_release(all);
    sh_group_take_fixed_board(group, board);
    return group;
}

shoal_status sh_rank_open(const sh_job *job, sh_rank **opened) {
    sh_rank *rank = sh_allocate_zeroed(1, sizeof *rank);
    rank->job = *job;
    rank->crowded = job->roster->seat_count > job->roster->cpus;
    sh_list_init(&rank->groups);
    sh_list_init(&rank->busy_groups);
    sh_list_init(&rank->spent_boards);
    sh_list_init(&rank->early_notices);
    sh_list_init(&rank->early_words);
    if (job->rank == 0) sh_settings_warn_of_unknown();
    shoal_status status = sh_settings_read(&rank->settings);
    if (status == SHOAL_OK) status = sh_post_open(rank);
    if (status != SHOAL_OK) {
        sh_post_close(rank->post);
        free(rank);
        return status;
    }
    /* A user's operator runs under the lock, and may make calls that only ask. */
    rank->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    sh_checker_open(rank);
    rank->world = whole_job(rank, WORLD_CONTEXT, SH_WORLD_BOARD);
    *opened = rank;
    return SHOAL_OK;
}

/* A rank that waits here still moves its messages, and their receivers come here only once they have them. */
shoal_status sh_rank_finalize(sh_rank *rank, const sh_caller *caller) {
    if (rank->is_recorded) sh_record_enter(rank, caller->name);
    rank->finalizing = true;
    sh_group *farewell = whole_job(rank, FAREWELL_CONTEXT, SH_FAREWELL_BOARD);
    farewell->is_farewell = true;
    shoal_status status =
        rank->deaths ? rank->recovery->meet(farewell, caller) : sh_history_compare_all(farewell, caller);
    if (status == SHOAL_OK && rank->settings.strict) sh_list_unreceived(rank);
    sh_group_release(farewell);
    if (rank->is_recorded) sh_record_leave(rank);
    return status;
}

static bool always(const sh_transfer *transfer, const void *context) { return (void)transfer, (void)context, true; }

/* Whatever is still under way ends, so that its owner's callback may free it. */
static void withdraw_all(sh_rank *rank) {
    sh_set_error("the rank has left its job");
    while (!sh_list_is_empty(&rank->busy_groups)) {
        sh_group *group = SH_CONTAINER_OF(rank->busy_groups.next, sh_group, busy_link);
        sh_request_withdraw(&SH_CONTAINER_OF(group->operations.next, sh_operation, link)->request, SHOAL_CANCELLED);
    }
    sh_post_withdraw_if(rank->post, always, NULL, SHOAL_CANCELLED);
}

void sh_rank_close(sh_rank *rank) {
    if (!rank) return;
    sh_recorder_close(rank);
    withdraw_all(rank);
    if (rank->recovery) rank->recovery->close(rank);
    /* Newest first, since a channel holds its owner. */
    while (!sh_list_is_empty(&rank->groups)) sh_group_destroy(SH_CONTAINER_OF(rank->groups.previous, sh_group, link));
    sh_boards_destroy(rank);
    sh_runners_destroy(rank);
    sh_notices_destroy(rank);
    sh_words_destroy(rank);
    sh_post_close(rank->post);
    sh_checker_close(rank);
    sh_deaths_close(rank->deaths);
    sh_job_leave(&rank->job);
    pthread_mutex_destroy(&rank->lock);
    free(rank);
}
