/* Messages that came before their receives, and the budget that bounds them. Past the budget a sender is told to
 * offer its messages instead, which costs this rank one queue entry each and makes a blocking sender wait. */
#include "base/memory.h"
#include "core/post.h"

static size_t cost_of(const sh_arrival *arrival) {
    return arrival->handle ? 0 : sizeof(sh_entry) + sizeof(sh_held) + 2 * sizeof(void *) + arrival->bytes;
}

static void set_throttle(sh_post *post, int peer, sh_throttle how) {
    post->peers[peer].throttled_by_us = how == SH_THROTTLE_ON;
    post->moves++;
    sh_note_send(post, peer, &(sh_frame){SH_FRAME_THROTTLE, 1, .words = {how}}, NULL, 0);
}

static void charge(sh_post *post, int peer, const sh_arrival *arrival) {
    post->held_bytes += cost_of(arrival);
    if (post->held_bytes <= sh_budget_bytes(post->budget_raises) || post->peers[peer].throttled_by_us) return;
    post->throttled = sh_grow(post->throttled, &post->throttled_capacity, post->throttled_count + 1, sizeof(int));
    post->throttled[post->throttled_count++] = peer;
    set_throttle(post, peer, SH_THROTTLE_ON);
}

void sh_unexpected_unthrottle(sh_post *post, sh_throttle how) {
    while (post->throttled_count) set_throttle(post, post->throttled[--post->throttled_count], how);
}

void sh_unexpected_release(sh_post *post, const sh_message *message) {
    sh_peer *peer = &post->peers[message->key.source];
    if (peer->held == message->arrival.held) peer->held = NULL;
    free(message->arrival.held);
    post->held_bytes -= cost_of(&message->arrival);
    if (post->throttled_count && post->held_bytes < sh_budget_bytes(post->budget_raises) / 2)
        sh_unexpected_unthrottle(post, SH_THROTTLE_OFF);
}

static sh_held *hold(size_t bytes, uint32_t ordinal, const uint64_t *fingerprint) {
    sh_held *held = sh_allocate(sizeof *held + (fingerprint ? sizeof(sh_fingerprint) : 0) + bytes);
    *held = (sh_held){.ordinal = ordinal, .has_fingerprint = fingerprint != NULL};
    if (fingerprint) memcpy(held->bytes, fingerprint, sizeof(sh_fingerprint));
    return held;
}

void sh_unexpected_fill(sh_peer *peer, const void *payload, size_t bytes) {
    char *next = sh_held_payload(peer->held) + peer->held->arrived;
    if (payload != next) sh_copy_bytes(next, payload, bytes);
    peer->held->arrived += bytes;
    peer->left -= bytes;
    if (peer->left == 0) peer->held = NULL;
}

void sh_unexpected_add(sh_post *post, sh_key key, sh_arrival arrival, const uint64_t *fingerprint, const void *payload,
                       size_t bytes) {
    sh_peer *peer = &post->peers[key.source];
    if (!arrival.handle) {
        peer->held = arrival.held = hold(arrival.bytes, peer->received - 1, fingerprint);
        peer->left = arrival.bytes;
        sh_unexpected_fill(peer, payload, bytes);
    } else if (fingerprint) {
        arrival.held = hold(0, 0, fingerprint);
    }
    uint32_t number = sh_queue_add(&post->unexpected, key);
    post->unexpected.entries[number].arrival = arrival;
    charge(post, key.source, &arrival);
    post->strays++;
    if (!sh_list_is_empty(&post->probes)) sh_probes_look(post);
}

static sh_message take(sh_post *post, uint32_t number) {
    sh_message message = {post->unexpected.entries[number].key, post->unexpected.entries[number].arrival};
    sh_queue_remove(&post->unexpected, number);
    return message;
}

bool sh_unexpected_take(sh_post *post, sh_key key, sh_message *message) {
    uint32_t number = sh_queue_find(&post->unexpected, key, sh_pattern_of(key));
    if (number) *message = take(post, number);
    return number != 0;
}

static void drop(sh_post *post, uint32_t number) {
    sh_message message = take(post, number);
    sh_unexpected_release(post, &message);
}

/* Drops the peer's offer with that handle, or its eager message with that ordinal. The newest are the likeliest. */
static bool drop_sent(sh_post *post, int peer, sh_handle handle, uint64_t ordinal) {
    const sh_queue *queue = &post->unexpected;
    uint32_t number = queue->oldest;
    for (uint32_t left = queue->count; left > 0; left--) {
        number = queue->entries[number].by_age.previous;
        const sh_arrival *arrival = &queue->entries[number].arrival;
        if (queue->entries[number].key.source != peer) continue;
        if (arrival->handle ? arrival->handle != handle : arrival->held->ordinal != ordinal) continue;
        drop(post, number);
        return true;
    }
    return false;
}

void sh_unexpected_on_recall(sh_post *post, int peer, const sh_frame *frame) {
    bool dropped = drop_sent(post, peer, frame->words[0], frame->words[1]);
    sh_note_send(post, peer, &(sh_frame){SH_FRAME_RECALLED, 2, .words = {frame->words[0], dropped}}, NULL, 0);
}

/* A message that a probe has claimed is no longer in the queue, so it is marked, and its receive fails. */
void sh_unexpected_on_abort(sh_post *post, int peer) {
    sh_held *held = post->peers[peer].held;
    if (!held) return;
    post->peers[peer].held = NULL;
    held->aborted = true;
    drop_sent(post, peer, 0, held->ordinal);
}

void sh_unexpected_purge(sh_post *post, uint64_t context) {
    for (uint32_t number;
         (number = sh_queue_find(&post->unexpected, (sh_key){.context = context}, SH_WITHOUT_SOURCE | SH_WITHOUT_TAG));)
        drop(post, number);
}

void sh_unexpected_destroy(sh_post *post) {
    for (uint32_t number = post->unexpected.oldest; number; number = sh_queue_after(&post->unexpected, number))
        free(post->unexpected.entries[number].arrival.held);
    sh_queue_destroy(&post->unexpected);
    free(post->throttled);
}
