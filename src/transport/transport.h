/* The contract that every transport keeps: frames, delivered reliably and in order from each peer.
 *
 * A frame is a header and a payload. A payload of up to SH_WHOLE_BYTES travels whole. Of a longer one the transport
 * takes as much as suits it, and the sender offers the rest in SH_FRAME_MORE frames; the receiving side may likewise
 * hand over a long payload as its frame followed by MORE frames. No call blocks, and sending a frame keeps no pointer
 * into a user's buffer, which is what lets a message be withdrawn at once.
 *
 * Calls on one transport are not concurrent. */
#ifndef SH_TRANSPORT_TRANSPORT_H
#define SH_TRANSPORT_TRANSPORT_H

#include "base/status.h"
#include "data/view.h"

enum { SH_FRAME_WORDS = 5, SH_WHOLE_BYTES = 4096, SH_NO_ROOM = -1 };

/* The kinds of frame. */
enum {
    SH_FRAME_MORE = 0,
    SH_FIRST_QUIET_FRAME = 64,   /* from here on they are rare, and do not make a pair of ranks a busy one */
    SH_FIRST_PRIVATE_FRAME = 128 /* and from here on a transport's own */
};

typedef struct sh_frame {
    uint8_t kind;
    uint8_t word_count;
    uint16_t spare; /* the transport's own */
    int32_t tag;
    uint64_t context;
    uint64_t words[SH_FRAME_WORDS]; /* only the first `word_count` travel, or may be read on arrival */
} sh_frame;

/* Counts operations that are under way, and has its function, if any, called whenever the last of them ends. */
typedef struct sh_completion {
    size_t count;
    void (*on_done)(struct sh_completion *completion);
} sh_completion;

static inline void sh_completion_count_down(sh_completion *completion) {
    if (--completion->count == 0 && completion->on_done) completion->on_done(completion);
}

typedef struct sh_transport sh_transport;

/* What a transport keeps for one peer begins with this. It is made on first use by either side, and lasts as long as
 * the transport. */
typedef struct sh_endpoint {
    sh_transport *transport;
    int rank;   /* of the peer */
    void *peer; /* the receiver's; null at first */
} sh_endpoint;

/* Where a transport hands what it receives. It calls this only while it is being polled. */
typedef struct sh_receiver {
    void *owner;
    /* The frame and the payload are valid during the call. It may send, but does not poll. */
    void (*deliver)(void *owner, sh_endpoint *from, const sh_frame *frame, const void *payload, size_t bytes);
    /* Where the next bytes of the peer's arriving message belong, with `*bytes` lowered to what fits; or null. It
     * holds until this poll returns. Bytes put there are delivered as a MORE frame with that payload. */
    void *(*destination)(void *owner, sh_endpoint *from, size_t *bytes);
    /* The peer cannot be reached, or has gone; the failure is null where it said goodbye, and SHOAL_TIMED_OUT where it
     * fell silent. Said once, after the last of its frames. What is sent to it from then on is dropped. Shared memory
     * has no connection to lose. */
    void (*lost)(void *owner, sh_endpoint *endpoint, const sh_failure *failure);
} sh_receiver;

typedef struct sh_transport_ops {
    sh_endpoint *(*connect)(sh_transport *transport, int rank);
    /* Sends the frame with as much as suits of `bytes` from the view, which may be null where there are none. Returns
     * how many went, or SH_NO_ROOM where the frame did not. What it takes leaves without any further call. */
    ptrdiff_t (*send)(sh_endpoint *to, const sh_frame *frame, const sh_view *view, size_t offset, size_t bytes);
    /* Delivers a little from each peer that has sent something, and says whether there was any. So a waiter stops as
     * soon as it has what it wants, and leaves the rest to be copied straight to their receives. */
    bool (*poll)(sh_transport *transport);
    /* Brackets a sleep of the rank, which the transport ends once there is something to poll for, or room to send.
     * Brackets may overlap. */
    void (*set_asleep)(sh_transport *transport, bool asleep);
    /* Says goodbye to every peer, and drops what they still send. Called until it says that all has been delivered to
     * the living. */
    bool (*leave)(sh_transport *transport);
    /* Once any control thread has stopped. */
    void (*destroy)(sh_transport *transport);
} sh_transport_ops;

struct sh_transport {
    const sh_transport_ops *ops;
};

#endif
