/* The message protocols, shared by the files that implement them. Peers here are ranks of the job.
 *
 *   short     SHORT
 *   eager     LONG, MORE...
 *   offered   OFFER, then CLEAR from the receiver once it is matched, then DATA, MORE...
 *
 * A send is offered where it is synchronous or large, or its receiver has asked for that with THROTTLE since it holds
 * too much that nobody has received. A peer's sends leave in order, and one message's frames before the next one's,
 * so MORE needs no name. The other frames are notes, which may come between them. */
#ifndef SH_CORE_POST_H
#define SH_CORE_POST_H

#include "core/deaths.h"
#include "core/fingerprint.h"
#include "core/message.h"
#include "core/network.h"
#include "core/queue.h"
#include "core/rank.h"
#include "transport/shm/shm.h"

/* Beside each: its words. Those that start a collective's message end with its fingerprint. */
enum {
    SH_FRAME_SHORT = SH_FRAME_MORE + 1,
    SH_FRAME_LONG,     /* bytes */
    SH_FRAME_OFFER,    /* bytes, send, loan */
    SH_FRAME_CLEAR,    /* send, receive, bytes wanted */
    SH_FRAME_DATA,     /* receive */
    SH_FRAME_TAKEN,    /* send: its receiver needs no more of it */
    SH_FRAME_ABORT,    /* receive, or zero for the message that is arriving: no more of it comes */
    SH_FRAME_RECALL,   /* send, ordinal; with the message's context and tag */
    SH_FRAME_RECALLED, /* send, whether it was still unmatched */
    SH_FRAME_THROTTLE, /* an sh_throttle */
    SH_FRAME_BROKEN,   /* see revoke.c */
    SH_FRAME_WORD,     /* see word.c */
    SH_FRAME_CHECK,    /* see mistakes/messages.c */
    SH_FRAME_DEATH,    /* see deaths.c */
};

/* While it is on, all sends are offered. A raise turns it off, and completes the sends that it held up. */
typedef enum sh_throttle { SH_THROTTLE_OFF, SH_THROTTLE_ON, SH_THROTTLE_RAISED } sh_throttle;

typedef enum sh_stage {
    SH_STAGE_OVER,
    SH_STAGE_QUEUED,    /* a send of which nothing has left */
    SH_STAGE_OFFERED,   /* a send that waits for CLEAR */
    SH_STAGE_CLEARED,   /* a send that is queued again, for its DATA */
    SH_STAGE_STREAMING, /* a send that is part gone, at the head of its queue */
    SH_STAGE_RECALLING, /* an eager send that waits for RECALLED */
    SH_STAGE_POSTED,    /* a receive that is not matched */
    SH_STAGE_MATCHED,
    SH_STAGE_PROBING, /* a blocked probe, which is a receive that takes nothing */
} sh_stage;

/* The bytes of an eager message that came before its receive. */
typedef struct sh_held {
    size_t arrived;
    uint32_t ordinal;
    bool aborted, has_fingerprint;
    _Alignas(uint64_t) char bytes[]; /* after the fingerprint, where there is one */
} sh_held;

struct sh_message {
    sh_key key;
    sh_arrival arrival;
};

/* What could not leave at once. */
typedef struct sh_backlog {
    sh_link link;
    sh_link notes, sends;
    int peer;
} sh_backlog;

/* Zeroed at the start, and so untouched for peers that a rank never uses. */
typedef struct sh_peer {
    sh_backlog *backlog;
    uint32_t sent, received; /* messages begun */
    bool throttles_us, throttled_by_us, buried;
    /* The message that is arriving goes to one of these, or nowhere. */
    sh_transfer *receive;
    sh_held *held;
    size_t left;
} sh_peer;

typedef struct sh_sweep sh_sweep;

struct sh_post {
    sh_rank *rank;
    sh_shm *shm;
    sh_network *network;
    sh_peer *peers;
    sh_queue posted, unexpected;
    size_t posted_by_pattern[SH_PATTERNS];
    uint64_t receives_posted;
    sh_link backlogs;
    sh_link matched; /* the receives that wait for more bytes */
    sh_link probes;  /* that are blocked */
    sh_handles handles;
    sh_sweep *sweep; /* that is under way, or null */
    uint64_t moves;  /* counts on whenever progress moves anything but the checker's messages */
    uint64_t strays; /* those moves that only queued a message which nothing waits for */
    size_t eager_bytes;
    size_t cache_share_bytes; /* zero until it is first needed */
    size_t sent_since_poll;
    bool progressing; /* so this is a completion's callback, which must not poll */
    bool survives;    /* the rank has `deaths` */
    size_t held_bytes;
    unsigned budget_raises;
    int *throttled;
    size_t throttled_count, throttled_capacity;
    uint64_t pull_due_ns; /* zero while bytes are flowing; SH_NEVER where nothing can be pulled */
};

/* post.c */

shoal_status sh_post_open(sh_rank *rank);
void sh_post_close(sh_post *post);

size_t sh_post_cache_share(sh_post *post);

/* Whether a result is too large to be still in the cache when the user reads it, and so is best written around it. */
static inline bool sh_post_outgrows_cache(sh_post *post, size_t bytes) {
    return SH_UNLIKELY(bytes >= SH_MIB / 2) && bytes >= sh_post_cache_share(post);
}

/* Takes a transfer out of whatever names it, and completes it. */
void sh_transfer_end(sh_post *post, sh_transfer *transfer);

SH_INLINE ptrdiff_t sh_post_send(sh_post *post, int peer, const sh_frame *frame, const sh_view *view, size_t offset,
                                 size_t bytes) {
    if (SH_UNLIKELY(post->network)) return sh_network_pass(post->network, peer, frame, view, offset, bytes);
    return sh_shm_send(post->shm, peer, frame, view, offset, bytes);
}

/* A sender that never has to wait must still hear, now and then, that it is throttled or its group is revoked. */
SH_INLINE void sh_post_count_sent(sh_post *post, size_t bytes) {
    post->sent_since_poll += bytes + SH_LINE_BYTES;
    if (SH_LIKELY(post->sent_since_poll < 2 * SH_MIB) || post->progressing) return;
    post->sent_since_poll = 0;
    sh_progress(post->rank);
}

SH_INLINE void sh_transfer_begin(sh_transfer *transfer, sh_request_kind kind, sh_group *group, sh_key key,
                                 const sh_view *view, size_t offset, size_t bytes) {
    sh_request_begin(&transfer->request, kind, group);
    transfer->cancelled = transfer->synchronous = false;
    transfer->stage = SH_STAGE_OVER;
    transfer->peer = key.source;
    transfer->tag = key.tag;
    transfer->context = key.context;
    transfer->view = *view;
    transfer->offset = offset;
    transfer->bytes = bytes;
    transfer->moved = 0;
    transfer->fingerprint = NULL;
    transfer->handle = 0;
}

/* How often a short cut may look at the one line that it waits for before it turns to the wait loop: for a couple of
 * microseconds, and only where the rank has a core to itself and nothing else to move. */
SH_INLINE unsigned sh_glances(const sh_rank *rank) {
    bool is_free = !rank->crowded && sh_list_is_empty(&rank->busy_groups) && sh_list_is_empty(&rank->post->backlogs) &&
                   sh_list_is_empty(&rank->post->matched);
    return is_free ? 64 : 0;
}

/* sweep.c */

/* Withdraws, with a failure that sh_fail has just worded, every transfer under way for which `condemned` holds. */
void sh_post_withdraw_if(sh_post *post, bool (*condemned)(const sh_transfer *, const void *), const void *context,
                         shoal_status status);
SH_COLD void sh_sweep_strike(sh_sweep *sweep, const sh_transfer *transfer);

/* Visits every transfer under way, and must end none. */
void sh_post_visit(sh_post *post, void (*visit)(void *context, sh_transfer *transfer), void *context);

/* Whether it waits for its peer to start the other end. At any other stage it ends once both ranks look. */
static inline bool sh_transfer_needs_peer(const sh_transfer *transfer) {
    return transfer->stage == SH_STAGE_POSTED || transfer->stage == SH_STAGE_PROBING ||
           transfer->stage == SH_STAGE_OFFERED;
}

/* outbox.c */

/* Sends a frame with up to SH_WHOLE_BYTES of payload, now or as soon as there is room. */
void sh_note_send(sh_post *post, int peer, const sh_frame *frame, const void *payload, size_t bytes);

/* Sends what the send's stage calls for, now or in its turn. */
void sh_outbox_add(sh_post *post, sh_transfer *send);
bool sh_outbox_flush(sh_post *post);

/* Drops the notes for a peer that has no sends left. */
void sh_outbox_forget(sh_post *post, int peer);
void sh_outbox_destroy(sh_post *post);

/* send.c */

/* For a transfer that has been begun. */
void sh_send_launch(sh_post *post, sh_transfer *send);

/* Sends frames of the send while there is room; says whether it has left the outbox. Sets `moved` if any went. */
bool sh_send_push(sh_post *post, sh_transfer *send, bool *moved);
void sh_send_on_note(sh_post *post, int peer, const sh_frame *frame);
void sh_send_withdraw(sh_post *post, sh_transfer *send);
void sh_send_cancel(sh_post *post, sh_transfer *send);

/* receive.c */

void sh_receive_launch(sh_post *post, sh_transfer *receive);
void sh_receive_on_message(sh_post *post, int peer, const sh_frame *frame, const void *payload, size_t bytes);
void sh_receive_on_data(sh_post *post, int from, const sh_frame *frame, const void *payload, size_t bytes);
void *sh_receive_window(void *post, int from, size_t *bytes);
void sh_receive_on_abort(sh_post *post, int peer, const sh_frame *frame);

/* Ends a receive that is posted or matched, and tells a sender that offered it that no more is wanted. */
void sh_receive_stop(sh_post *post, sh_transfer *receive);

/* unexpected.c */

void sh_unexpected_add(sh_post *post, sh_key key, sh_arrival arrival, const uint64_t *fingerprint, const void *payload,
                       size_t bytes);
void sh_unexpected_fill(sh_peer *peer, const void *payload, size_t bytes);
void sh_unexpected_on_recall(sh_post *post, int peer, const sh_frame *frame);
void sh_unexpected_on_abort(sh_post *post, int peer);

/* Frees what the message holds, once it has left the queue. */
void sh_unexpected_release(sh_post *post, const sh_message *message);
void sh_unexpected_purge(sh_post *post, uint64_t context);
void sh_unexpected_unthrottle(sh_post *post, sh_throttle how);
void sh_unexpected_destroy(sh_post *post);

static inline sh_pattern sh_pattern_of(sh_key key) {
    return (key.source == SH_ANY_SOURCE ? SH_WITHOUT_SOURCE : 0U) | (key.tag == SH_ANY_TAG ? SH_WITHOUT_TAG : 0U);
}

static inline sh_key sh_key_of(const sh_group *group, int peer, int tag) {
    return (sh_key){group->context, peer == SH_ANY_SOURCE ? peer : sh_members_at(group->members, peer), tag};
}

static inline char *sh_held_payload(sh_held *held) {
    return held->bytes + (held->has_fingerprint ? sizeof(sh_fingerprint) : 0);
}

/* Takes the oldest message that fits the key out of the queue. */
bool sh_unexpected_take(sh_post *post, sh_key key, sh_message *message);

/* budget.c */

/* Unraised, and with a million offers on top of it, it keeps a flooded rank under 128 MiB. Each raise costs a search
 * for a deadlock, so they are steep. */
static inline size_t sh_budget_bytes(unsigned raises) { return 32 * SH_MIB << 2 * raises; }

/* Whether the host has that much memory. */
bool sh_budget_fits(unsigned raises);

/* Brings the number of raises up to this, for good. Senders and receivers both call it. */
void sh_budget_raise(sh_post *post, unsigned raises);

/* Whether it waits for its receive only because the receiver was past its budget. */
bool sh_send_is_throttled(const sh_post *post, const sh_transfer *send);

/* Completes such sends, to the peers that have since lifted their throttle. */
void sh_budget_release_sends(sh_post *post);

/* probe.c */

/* Completes the blocking probes that a new unexpected message satisfies. */
void sh_probes_look(sh_post *post);

/* pull.c */

/* Lends an offered send's buffer; returns the address to tell its receiver, or zero where it has a layout. */
uint64_t sh_loan_open(const sh_post *post, sh_transfer *send);

/* For a rank with nothing else to do: reads part of a message whose sender has left it waiting. */
bool sh_pull(sh_post *post, uint64_t now_ns);

/* word.c */

void sh_group_on_word(sh_rank *rank, uint64_t context, const void *word, size_t bytes);
void sh_words_destroy(sh_rank *rank);

/* revoke.c */

void sh_group_on_notice(sh_rank *rank, const sh_frame *frame, const char *cause);

/* These act on this member alone, with a failure that sh_fail has just worded. */
void sh_group_mark_broken(sh_group *group, shoal_status status);
void sh_group_revoke_here(sh_group *group, shoal_status status);

/* Tells the peer of a send that is being withdrawn, if that is for a revocation or a death, so that it fails alike. */
void sh_group_explain_withdrawal(const sh_transfer *send);

/* After a member's burial: tells the next living one, in case the notice went to the grave. */
void sh_group_mend_revocation(const sh_group *group);

/* Drops the messages that a broken group will never receive. */
void sh_group_purge(sh_group *group);

/* Applies any notice that came before the group was made. */
void sh_group_catch_up(sh_group *group);
void sh_notices_destroy(sh_rank *rank);

/* Fails a transfer that has just been begun in a revoked group. */
SH_COLD void sh_transfer_refuse(sh_transfer *transfer);

/* For a user's transfer that has just been begun in a group that `detours`; says whether it is to go on. */
SH_INLINE bool sh_transfer_detour(sh_transfer *transfer, int peer, int tag) {
    const sh_group *group = transfer->request.group;
    if (group->is_recorded) sh_record_transfer(transfer, peer, tag);
    if (!group->revoked) return true;
    sh_transfer_refuse(transfer);
    return false;
}

/* The failure of a call in a broken group. */
SH_COLD shoal_status sh_group_failure(const sh_group *group);

#endif
