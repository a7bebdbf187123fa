/* Sending. A frame goes to the kernel at once, a long payload straight from the user's buffer, cut to the room that the
 * socket has. Whatever of a record the kernel does not take is copied, and the control thread sees it out.
 *
 * Only in a burst are short frames held back: where a send follows the last to that peer at once, with no poll
 * between. They leave together when they fill a packet, at the rank's next poll or, should it have gone to compute,
 * on the control thread's alarm. A stream whose bursts end that way then sends more of each burst one by one. */
#include "transport/tcp/stream.h"

#include <errno.h>

/* A write to a socket costs 3 to 6 us, so holding pays only while frames come faster than that. */
static const uint64_t BURST_GAP_NS = 3 * SH_MICROSECOND_NS;
/* Each alarm takes some 10 us from the rank's core. */
static const uint64_t HOLD_NS = 500 * SH_MICROSECOND_NS;

enum { WARY_PROMPT_SENDS = 8 };
static const size_t HELD_BYTES = 60 * SH_KIB;  /* fills the largest packet that the kernel builds */
static const size_t COPIED_BYTES = 8 * SH_KIB; /* up to here a copy costs less than a gathering write */
/* So much goes without asking the socket for its room; it is also about the most that a full socket leaves over. */
static const size_t LEAST_PIECE_BYTES = 64 * SH_KIB;

static void append(sh_spool *spool, const void *bytes, size_t count) {
    memcpy(sh_spool_reserve(spool, count), bytes, count);
    spool->end += count;
}

/* Returns the head's length. */
static size_t append_head(sh_spool *spool, const sh_frame *frame, size_t payload_bytes) {
    size_t word_bytes = frame->word_count * sizeof *frame->words;
    uint32_t length = (uint32_t)payload_bytes;
    char *head = sh_spool_reserve(spool, SH_RECORD_HEAD_BYTES + word_bytes);
    memcpy(head, &length, sizeof length);
    memcpy(head + sizeof length, frame, SH_FRAME_HEAD_BYTES);
    sh_copy_bytes(head + SH_RECORD_HEAD_BYTES, frame->words, word_bytes);
    spool->end += SH_RECORD_HEAD_BYTES + word_bytes;
    return SH_RECORD_HEAD_BYTES + word_bytes;
}

static void append_record(sh_spool *spool, const sh_frame *frame, const sh_view *view, size_t offset, size_t bytes) {
    append_head(spool, frame, bytes);
    if (bytes) sh_view_read(view, offset, sh_spool_reserve(spool, bytes), bytes);
    spool->end += bytes;
}

static void await_room(sh_stream *stream) {
    stream->congested = true;
    sh_control_watch(stream->tcp->place.control, stream->socket, EPOLLOUT | EPOLLONESHOT, &stream->room);
}

/* Writes the spool and then `extra`, and returns how much of that went. A broken connection swallows everything: it is
 * for the input to find out whether the peer said goodbye first. */
static size_t write_out(sh_stream *stream, const char *extra, size_t extra_bytes) {
    sh_spool *spool = &stream->output;
    size_t spooled = sh_spool_bytes(spool), all = spooled + extra_bytes;
    struct iovec parts[] = {{spool->bytes + spool->start, spooled}, {(char *)extra, extra_bytes}};
    ssize_t result = extra_bytes
                         ? sendmsg(stream->socket, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL)
                         : send(stream->socket, parts[0].iov_base, spooled, MSG_NOSIGNAL);
    size_t written = result < 0 ? 0 : (size_t)result;
    if (result < 0 && errno != EAGAIN && errno != EINTR && errno != ENOBUFS && errno != ENOMEM) {
        stream->mute = true;
        written = all;
    }
    spool->start += sh_min(written, spooled);
    sh_list_remove(&stream->held_link);
    if (written < all) await_room(stream);
    return written - sh_min(written, spooled);
}

void sh_stream_flush(sh_stream *stream) {
    if (stream->state == SH_STREAM_OPEN && !stream->congested && sh_spool_bytes(&stream->output))
        write_out(stream, NULL, 0);
}

void sh_stream_on_room(sh_watch *room) {
    sh_stream *stream = SH_CONTAINER_OF(room, sh_stream, room);
    const sh_network_place *place = &stream->tcp->place;
    stream->congested = false;
    sh_stream_flush(stream);
    if (!stream->congested) place->wake(place->receiver.owner);
}

void sh_tcp_release_held(sh_tcp *tcp) {
    SH_LIST_EACH (link, &tcp->held) {
        sh_stream *stream = SH_CONTAINER_OF(link, sh_stream, held_link);
        if (stream->prompt_sends) stream->prompt_sends--;
        sh_list_remove(link);
        sh_stream_flush(stream);
    }
}

/* The alarm is not cleared when a poll releases what it was set for, so it may also meet a later burst in full flow. */
void sh_tcp_on_hold_alarm(sh_alarm *alarm) {
    sh_tcp *tcp = SH_CONTAINER_OF(alarm, sh_tcp, hold_alarm);
    uint64_t now = sh_now_ns();
    SH_LIST_EACH (link, &tcp->held) {
        sh_stream *stream = SH_CONTAINER_OF(link, sh_stream, held_link);
        if (now - stream->sent_ns > HOLD_NS / 2) stream->prompt_sends = WARY_PROMPT_SENDS + 1;
    }
    sh_tcp_release_held(tcp);
}

/* Keeps the spool back, and says so, if the frame that it ends with is part of a burst. */
static bool hold(sh_stream *stream) {
    sh_tcp *tcp = stream->tcp;
    uint64_t now = stream->sent_polls == tcp->polls ? sh_now_ns() : SH_NEVER;
    stream->burst_sends = now - stream->sent_ns < BURST_GAP_NS ? stream->burst_sends + 1 : 0;
    if (stream->burst_sends <= stream->prompt_sends || sh_spool_bytes(&stream->output) >= HELD_BYTES) return false;
    stream->sent_ns = now;
    if (!sh_list_is_empty(&stream->held_link)) return true;
    sh_list_append(&tcp->held, &stream->held_link);
    atomic_store_explicit(&tcp->needs_attention, true, memory_order_relaxed);
    sh_alarm_set(&tcp->hold_alarm, now + HOLD_NS);
    return true;
}

static ptrdiff_t send_copied(sh_stream *stream, const sh_frame *frame, const sh_view *view, size_t offset,
                             size_t bytes) {
    append_record(&stream->output, frame, view, offset, bytes);
    if (hold(stream)) return (ptrdiff_t)bytes;
    sh_stream_flush(stream);
    stream->sent_ns = sh_now_ns();
    stream->sent_polls = stream->tcp->polls;
    return (ptrdiff_t)bytes;
}

static ptrdiff_t send_in_place(sh_stream *stream, const sh_frame *frame, const char *payload, size_t bytes) {
    sh_spool *spool = &stream->output;
    if (bytes > LEAST_PIECE_BYTES)
        bytes = sh_min(bytes, sh_clamp(sh_socket_room(stream->socket), LEAST_PIECE_BYTES, SH_RECORD_PAYLOAD_BYTES));
    size_t head_bytes = append_head(spool, frame, bytes), written = write_out(stream, payload, bytes);
    if (sh_spool_bytes(spool) >= head_bytes) {
        spool->end -= head_bytes;
        return SH_NO_ROOM;
    }
    if (written < bytes) append(spool, payload + written, bytes - written);
    return (ptrdiff_t)bytes;
}

/* The rank looks for itself, since the control thread may have to wait for the core that the rank is using. */
static bool is_flowing(sh_stream *stream) {
    if (stream->congested && sh_socket_is_writable(stream->socket)) {
        stream->congested = false;
        sh_stream_flush(stream);
    }
    return stream->state == SH_STREAM_OPEN && !stream->congested;
}

static ptrdiff_t send_on(sh_stream *stream, const sh_frame *frame, const sh_view *view, size_t offset, size_t bytes) {
    if (stream->mute) return (ptrdiff_t)bytes;
    if (stream->state == SH_STREAM_UNUSED) sh_dial_start(stream);
    bool fits = sh_spool_bytes(&stream->output) < HELD_BYTES;
    if (fits && bytes <= COPIED_BYTES) return send_copied(stream, frame, view, offset, bytes);
    if (!is_flowing(stream)) return SH_NO_ROOM;
    if (view->layout || bytes <= COPIED_BYTES)
        return send_copied(stream, frame, view, offset, sh_min(bytes, LEAST_PIECE_BYTES));
    return send_in_place(stream, frame, view->base + offset, bytes);
}

ptrdiff_t sh_tcp_send(sh_endpoint *to, const sh_frame *frame, const sh_view *view, size_t offset, size_t bytes) {
    sh_stream *stream = SH_CONTAINER_OF(to, sh_stream, endpoint);
    sh_tcp *tcp = stream->tcp;
    sh_control_lock(tcp->place.control);
    ptrdiff_t taken = send_on(stream, frame, view, offset, bytes);
    sh_control_unlock(tcp->place.control);
    return taken;
}

void sh_stream_say_goodbye(sh_stream *stream) {
    if (stream->said_goodbye) return;
    stream->said_goodbye = true;
    append_head(&stream->output, &(sh_frame){.kind = SH_FRAME_GOODBYE}, 0);
    sh_stream_flush(stream);
}
