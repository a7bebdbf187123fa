/* The contract between the core and a transport: frames, delivered reliably and in order from each peer.
 *
 * A frame is a header and a payload. A payload of up to SH_WHOLE_BYTES travels whole. Of a longer one the transport
 * takes as much as suits it, and the core offers the rest in SH_FRAME_MORE frames; the receiving side may likewise
 * hand over a long payload as its frame followed by MORE frames. No call blocks, and none keeps a pointer into a
 * user's buffer after it returns, which is what lets any transfer be withdrawn at once. */
#ifndef SH_TRANSPORT_TRANSPORT_H
#define SH_TRANSPORT_TRANSPORT_H

#include "data/view.h"

enum { SH_FRAME_WORDS = 5, SH_WHOLE_BYTES = 4096, SH_NO_ROOM = -1 };

/* The one kind that transports know. The rest are the core's, and below 128. */
enum { SH_FRAME_MORE = 0 };

typedef struct sh_frame {
    uint8_t kind;
    uint8_t word_count;
    uint16_t spare; /* the transport's own */
    int32_t tag;
    uint64_t context;
    uint64_t words[SH_FRAME_WORDS]; /* only the first `word_count` travel, or may be read on arrival */
} sh_frame;

/* Where a transport hands what it receives. It calls this only while it is being polled. */
typedef struct sh_receiver {
    void *owner;
    /* The frame and the payload are valid during the call. It may send, but does not poll. */
    void (*deliver)(void *owner, int peer, const sh_frame *frame, const void *payload, size_t bytes);
    /* Where the next bytes of the peer's arriving message belong, with `*bytes` lowered to what fits; or null. It
     * holds until this poll returns. Bytes put there are delivered as a MORE frame with that payload. */
    void *(*window)(void *owner, int peer, size_t *bytes);
    /* The peer cannot be reached, or has gone; the cause is null where it said goodbye. Said once, after the last of
     * its frames. What is sent to it from then on is dropped. */
    void (*lost)(void *owner, int peer, const char *cause);
} sh_receiver;

#endif
