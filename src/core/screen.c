/* Screens the frames of messages, and notes. A handle that names nothing is sound, since a transfer may end at any
 * time; one that names a transfer must name one that is with this peer, and ready for the frame. */
#include "core/screen.h"

#include "core/post.h"

enum { ANY_STAGE = -1, NOBODY = -1 };

static const struct {
    uint8_t word_count;
    bool begins_message; /* so a fingerprint may follow its words */
    size_t most_bytes;
} SHAPES[] = {
    [SH_FRAME_MORE] = {0, false, SIZE_MAX},
    [SH_FRAME_SHORT] = {0, true, SH_WHOLE_BYTES},
    [SH_FRAME_LONG] = {1, true, SIZE_MAX},
    [SH_FRAME_OFFER] = {3, true, 0},
    [SH_FRAME_CLEAR] = {3, false, 0},
    [SH_FRAME_DATA] = {1, false, SIZE_MAX},
    [SH_FRAME_TAKEN] = {1, false, 0},
    [SH_FRAME_ABORT] = {1, false, 0},
    [SH_FRAME_RECALL] = {2, false, 0},
    [SH_FRAME_RECALLED] = {2, false, 0},
    [SH_FRAME_THROTTLE] = {1, false, 0},
    [SH_FRAME_BROKEN] = {0, false, SH_WHOLE_BYTES},
    [SH_FRAME_WORD] = {0, false, SH_WHOLE_BYTES},
    [SH_FRAME_CHECK] = {1, false, SH_WHOLE_BYTES},
    [SH_FRAME_DEATH] = {0, false, SH_WHOLE_BYTES},
};

static bool has_its_shape(const sh_frame *frame, size_t bytes) {
    if (frame->kind >= SH_COUNT_OF(SHAPES) || bytes > SHAPES[frame->kind].most_bytes) return false;
    size_t own_words = SHAPES[frame->kind].word_count;
    return frame->word_count == own_words ||
           (frame->word_count == own_words + SH_FINGERPRINT_WORDS && SHAPES[frame->kind].begins_message &&
            sh_is_fingerprint(frame->words + own_words));
}

static bool may_name(const sh_post *post, int peer, sh_handle handle, sh_request_kind kind, int stage) {
    const sh_transfer *named = sh_handles_find(&post->handles, handle);
    return !named ||
           (named->peer == peer && named->request.kind == kind && (stage == ANY_STAGE || named->stage == stage));
}

static bool may_begin_data(const sh_post *post, int peer, sh_handle handle, size_t bytes) {
    const sh_transfer *receive = sh_handles_find(&post->handles, handle);
    return may_name(post, peer, handle, SH_REQUEST_RECEIVE, SH_STAGE_MATCHED) && (!receive || bytes <= receive->bytes);
}

bool sh_frame_is_sound(const sh_post *post, int peer, const sh_frame *frame, const void *payload, size_t bytes) {
    if (!has_its_shape(frame, bytes)) return false;
    const sh_peer *from = &post->peers[peer];
    const uint64_t *words = frame->words;
    bool is_between_messages = !from->receive && !from->held;
    switch (frame->kind) {
    case SH_FRAME_MORE: return is_between_messages || bytes <= from->left;
    case SH_FRAME_SHORT: return is_between_messages;
    case SH_FRAME_LONG: return is_between_messages && bytes <= words[0] && words[0] <= SH_NETWORK_EAGER_BYTES;
    case SH_FRAME_OFFER: return is_between_messages && words[1] && !words[2]; /* only a neighbour can lend */
    case SH_FRAME_DATA: return is_between_messages && may_begin_data(post, peer, words[0], bytes);
    case SH_FRAME_CLEAR: return may_name(post, peer, words[0], SH_REQUEST_SEND, SH_STAGE_OFFERED);
    case SH_FRAME_TAKEN:
    case SH_FRAME_RECALLED: return may_name(post, peer, words[0], SH_REQUEST_SEND, ANY_STAGE);
    case SH_FRAME_ABORT: return may_name(post, peer, words[0], SH_REQUEST_RECEIVE, SH_STAGE_MATCHED);
    case SH_FRAME_BROKEN: return sh_is_failure(frame->tag) && sh_is_text(payload, bytes);
    case SH_FRAME_DEATH: return frame->tag >= NOBODY && frame->tag < post->rank->job.size && sh_is_text(payload, bytes);
    case SH_FRAME_CHECK: return sh_checker_frame_is_valid(post->rank, peer, frame, payload, bytes);
    default: return true;
    }
}
