/* Receiving. Short records are read many at a time and delivered one at a time, so that a waiter stops as soon as it
 * has what it wants. A long payload is read straight to where the core wants it, all but its first few KiB. */
#include "transport/tcp/stream.h"

#include <errno.h>

/* How much to read without knowing what comes: at first; after a record of middling length, which costs less to copy
 * than to read in two goes; and while short records keep coming. */
static const size_t PEEK_BYTES = 8 * SH_KIB + 128, LOOK_BYTES = 32 * SH_KIB + 128;
static const size_t GULP_BYTES = 64 * SH_KIB;

static const sh_frame MORE = {.kind = SH_FRAME_MORE};

static void deliver(sh_stream *stream, const sh_frame *frame, const void *payload, size_t bytes) {
    const sh_receiver *receiver = &stream->tcp->place.receiver;
    if (!stream->tcp->leaving) receiver->deliver(receiver->owner, &stream->endpoint, frame, payload, bytes);
}

static sh_intake nothing_read(sh_stream *stream, ssize_t result) {
    if (result < 0 && (errno == EAGAIN || errno == EINTR)) return SH_INTAKE_NONE;
    if (stream->heard_goodbye) return SH_INTAKE_ENDED;
    stream->has_timed_out = result < 0 && errno == ETIMEDOUT;
    if (result == 0)
        sh_set_error("its connection closed without a goodbye");
    else
        sh_set_system_error("its connection broke");
    return SH_INTAKE_ENDED;
}

static sh_intake fill_spool(sh_stream *stream, size_t bytes) {
    ssize_t got = recv(stream->socket, sh_spool_reserve(&stream->input, bytes), bytes, 0);
    if (got <= 0) return nothing_read(stream, got);
    stream->input.end += (size_t)got;
    stream->input_was_full = (size_t)got == bytes;
    return SH_INTAKE_SOME;
}

/* The next record's head comes along with the end of this payload. */
static sh_intake fill_destination(sh_stream *stream, char *destination, size_t bytes) {
    struct iovec parts[] = {{destination, bytes},
                            {sh_spool_reserve(&stream->input, SH_RECORD_HEAD_BYTES), SH_RECORD_HEAD_BYTES}};
    ssize_t got = recvmsg(stream->socket, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0);
    if (got <= 0) return nothing_read(stream, got);
    bytes = sh_min(bytes, (size_t)got);
    stream->input.end += (size_t)got - bytes;
    stream->input_was_full = false;
    stream->payload_left -= bytes;
    deliver(stream, &MORE, destination, bytes);
    return SH_INTAKE_SOME;
}

/* Delivers the frame with what the spool has of its payload. */
static sh_intake deliver_spooled(sh_stream *stream, const sh_frame *frame) {
    sh_spool *spool = &stream->input;
    const char *payload = spool->bytes + spool->start;
    size_t bytes = sh_min(stream->payload_left, sh_spool_bytes(spool));
    spool->start += bytes;
    stream->payload_left -= bytes;
    if (frame->kind == SH_FRAME_GOODBYE)
        stream->heard_goodbye = true;
    else
        deliver(stream, frame, payload, bytes);
    return SH_INTAKE_SOME;
}

static sh_intake take_payload(sh_stream *stream) {
    if (sh_spool_bytes(&stream->input)) return deliver_spooled(stream, &MORE);
    const sh_receiver *receiver = &stream->tcp->place.receiver;
    size_t bytes = stream->payload_left;
    char *destination = stream->tcp->leaving ? NULL : receiver->destination(receiver->owner, &stream->endpoint, &bytes);
    if (destination) return fill_destination(stream, destination, bytes);
    sh_intake intake = fill_spool(stream, GULP_BYTES);
    return intake == SH_INTAKE_SOME ? deliver_spooled(stream, &MORE) : intake;
}

static sh_intake take_record(sh_stream *stream) {
    sh_spool *spool = &stream->input;
    if (sh_spool_bytes(spool) < SH_RECORD_HEAD_BYTES) return SH_INTAKE_NONE;
    const char *head = spool->bytes + spool->start;
    uint32_t length;
    sh_frame frame;
    memcpy(&length, head, sizeof length);
    memcpy(&frame, head + sizeof length, SH_FRAME_HEAD_BYTES);
    if (frame.word_count > SH_FRAME_WORDS || frame.kind > SH_FRAME_GOODBYE || length > SH_RECORD_PAYLOAD_BYTES) {
        sh_set_error("it sent a garbled record, of kind %d with %d words and %u bytes", frame.kind, frame.word_count,
                     length);
        return SH_INTAKE_ENDED;
    }
    size_t word_bytes = frame.word_count * sizeof *frame.words, head_bytes = SH_RECORD_HEAD_BYTES + word_bytes;
    if (sh_spool_bytes(spool) < head_bytes + (length <= SH_WHOLE_BYTES ? length : 0)) return SH_INTAKE_NONE;
    sh_copy_bytes(frame.words, head + SH_RECORD_HEAD_BYTES, word_bytes);
    spool->start += head_bytes;
    stream->payload_left = length;
    if (length > SH_WHOLE_BYTES) stream->was_middling = head_bytes + length <= LOOK_BYTES;
    return deliver_spooled(stream, &frame);
}

sh_intake sh_stream_take(sh_stream *stream) {
    if (stream->payload_left) return take_payload(stream);
    sh_intake intake = take_record(stream);
    if (intake != SH_INTAKE_NONE) return intake;
    intake = fill_spool(stream, stream->input_was_full ? GULP_BYTES : stream->was_middling ? LOOK_BYTES : PEEK_BYTES);
    return intake == SH_INTAKE_SOME && take_record(stream) == SH_INTAKE_ENDED ? SH_INTAKE_ENDED : intake;
}
