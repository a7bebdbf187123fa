/* A rank's messages as a whole: their state, the frames that arrive, and what sends and receives have in common. */
#include "core/post.h"

#include "base/memory.h"
#include "core/mistakes/checker.h"

#include <limits.h>
#include <unistd.h>

static void deliver(void *owner, int peer, const sh_frame *frame, const void *payload, size_t bytes) {
    sh_post *post = owner;
    if (SH_UNLIKELY(post->peers[peer].buried)) return;
    post->moves += frame->kind != SH_FRAME_CHECK;
    switch (frame->kind) {
    case SH_FRAME_SHORT:
    case SH_FRAME_LONG:
    case SH_FRAME_OFFER: sh_receive_on_message(post, peer, frame, payload, bytes); break;
    case SH_FRAME_DATA:
    case SH_FRAME_MORE: sh_receive_on_data(post, peer, frame, payload, bytes); break;
    case SH_FRAME_ABORT: sh_receive_on_abort(post, peer, frame); break;
    case SH_FRAME_RECALL: sh_unexpected_on_recall(post, peer, frame); break;
    case SH_FRAME_THROTTLE:
        post->peers[peer].throttles_us = frame->words[0] == SH_THROTTLE_ON || post->rank->settings.strict;
        if (frame->words[0] == SH_THROTTLE_RAISED) sh_budget_release_sends(post);
        break;
    case SH_FRAME_BROKEN: sh_group_on_notice(post->rank, frame, payload); break;
    case SH_FRAME_CHECK: sh_checker_on_frame(post->rank, peer, frame, payload, bytes); break;
    case SH_FRAME_WORD: sh_group_on_word(post->rank, frame->context, payload, bytes); break;
    case SH_FRAME_DEATH: sh_deaths_on_news(post->rank, peer, frame, payload); break;
    default: sh_send_on_note(post, peer, frame); break;
    }
}

/* Ends a job that does not survive. A launcher that sees a rank die knows more, so it gets a moment to do so first. */
static void lose(void *owner, int peer, const char *cause) {
    sh_post *post = owner;
    if (post->survives) sh_deaths_declare(post->rank, peer, cause);
    if (post->survives || !cause) return;
    /* One to whom this rank had only notes to send may well have finalized and left. */
    if (post->rank->finalizing && !post->peers[peer].sent && !post->peers[peer].received) return;
    sh_pause_ns(SH_SECOND_NS / 2);
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    sh_say("on %s, rank %d has lost rank %d: %s", host, post->rank->job.rank, peer, cause);
    sh_job_abort(&post->rank->job, EXIT_FAILURE);
}

shoal_status sh_post_open(sh_rank *rank) {
    sh_post *post = rank->post = sh_allocate_zeroed(1, sizeof *post);
    post->rank = rank;
    post->peers = sh_allocate_zeroed((size_t)rank->job.size, sizeof *post->peers);
    /* An offered send completes only once it is matched, so this makes every send synchronous. */
    for (int peer = 0; rank->settings.strict && peer < rank->job.size; peer++) post->peers[peer].throttles_us = true;
    sh_list_init(&post->backlogs);
    sh_list_init(&post->matched);
    sh_list_init(&post->probes);
    const sh_job *job = &rank->job;
    int seats = job->roster->seat_count;
    sh_shm_place place = {job->descriptor, sh_roster_bytes(seats), job->seat, seats, job->rank};
    sh_receiver receiver = {post, deliver, sh_receive_window, lose};
    SH_TRY(sh_shm_open(&place, receiver, &rank->shm));
    post->shm = rank->shm;
    post->eager_bytes = sh_host_eager_bytes(seats, rank->crowded);
    SH_TRY(sh_network_open(rank, receiver));
    post->network = rank->network;
    return SHOAL_OK;
}

void sh_post_close(sh_post *post) {
    if (!post) return;
    sh_outbox_destroy(post);
    sh_unexpected_destroy(post);
    sh_queue_destroy(&post->posted);
    sh_handles_destroy(&post->handles);
    sh_network_close(post->rank->network);
    sh_shm_close(post->shm);
    free(post->peers);
    free(post);
}

/* Half of a rank's share, since there is an input too. Eight cores to a cache is AMD's figure; where more share a
 * larger one, this errs towards using it. */
size_t sh_post_cache_share(sh_post *post) {
    enum { CORES_A_CACHE = 8 };
    if (post->cache_share_bytes) return post->cache_share_bytes;
    const sh_roster *roster = post->rank->job.roster;
    size_t ranks = (size_t)roster->seat_count;
    size_t sharers = sh_min(ranks, CORES_A_CACHE * sh_divide_up(ranks, (size_t)roster->cpus));
    return post->cache_share_bytes = sh_shared_cache_bytes() / sharers / 2;
}

void sh_transfer_end(sh_post *post, sh_transfer *transfer) {
    if (transfer->handle) {
        sh_handles_remove(&post->handles, transfer->handle);
        transfer->handle = 0;
        /* The fence keeps the user's next stores to the buffer behind this one: see pull.c. */
        atomic_store_explicit(&transfer->loan.key, 0, memory_order_relaxed);
        sh_keep_order();
    }
    if (SH_UNLIKELY(post->sweep)) sh_sweep_strike(post->sweep, transfer);
    transfer->stage = SH_STAGE_OVER;
    sh_request_complete(&transfer->request);
}

void sh_transfer_cancel(sh_transfer *transfer) {
    sh_post *post = transfer->request.group->rank->post;
    if (transfer->request.kind == SH_REQUEST_SEND) {
        sh_send_cancel(post, transfer);
    } else if (transfer->stage == SH_STAGE_POSTED) {
        transfer->cancelled = true;
        sh_receive_stop(post, transfer);
    }
    sh_wake_threads(post->rank);
}
