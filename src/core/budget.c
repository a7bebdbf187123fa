/* Raising the budget for unexpected messages (unexpected.c), where the deadlock detector finds that it holds a job up.
 *
 * A send that was offered only because of the budget cannot become eager again, since its offer has its place in the
 * receiver's queue. A copy takes it over instead, and the program's send completes. */
#include "base/memory.h"
#include "core/post.h"

#include <unistd.h>

typedef struct buffered_send {
    sh_transfer send;
    sh_fingerprint fingerprint;
    char bytes[];
} buffered_send;

static void free_buffered(sh_request *request) {
    sh_request_discard(request);
    sh_group_release(request->group);
    free(SH_CONTAINER_OF(request, buffered_send, send.request));
}

static void buffer(sh_post *post, sh_transfer *send) {
    buffered_send *copy = sh_allocate(sizeof *copy + send->bytes);
    if (send->bytes) sh_view_read(&send->view, send->offset, copy->bytes, send->bytes);
    copy->send = *send;
    sh_request_begin(&copy->send.request, SH_REQUEST_SEND, sh_group_retain(send->request.group));
    copy->send.request.on_done = free_buffered;
    copy->send.synchronous = true; /* so that it is not copied again */
    copy->send.view = sh_view_of_bytes(copy->bytes, send->bytes);
    copy->send.offset = 0;
    if (send->fingerprint)
        copy->send.fingerprint = memcpy(&copy->fingerprint, send->fingerprint, sizeof(sh_fingerprint));
    sh_list_init(&copy->send.link);
    post->handles.entries[(uint32_t)send->handle].object = &copy->send;
    send->handle = 0;
    atomic_store_explicit(&send->loan.key, 0, memory_order_relaxed); /* as in sh_transfer_end */
    sh_keep_order();
    sh_transfer_end(post, send);
}

bool sh_send_is_throttled(const sh_post *post, const sh_transfer *send) {
    if (send->stage != SH_STAGE_OFFERED || send->synchronous || post->rank->settings.strict) return false;
    bool is_far = sh_rank_seat_of(post->rank, send->peer) == SH_ELSEWHERE;
    return send->bytes <= (is_far ? SH_NETWORK_EAGER_BYTES : post->eager_bytes);
}

void sh_budget_release_sends(sh_post *post) {
    for (size_t at = 0; at < post->handles.count; at++) {
        sh_transfer *send = post->handles.entries[at].object;
        if (send && sh_send_is_throttled(post, send) && !post->peers[send->peer].throttles_us) buffer(post, send);
    }
}

bool sh_budget_fits(unsigned raises) {
    enum { MOST_RAISES = 16 };
    return raises <= MOST_RAISES && sh_budget_bytes(raises) / (size_t)getpagesize() <= (size_t)sysconf(_SC_PHYS_PAGES);
}

void sh_budget_raise(sh_post *post, unsigned raises) {
    if (raises > post->budget_raises && sh_budget_fits(raises)) post->budget_raises = raises;
    post->moves++;
    sh_unexpected_unthrottle(post, SH_THROTTLE_RAISED);
    sh_budget_release_sends(post);
}
