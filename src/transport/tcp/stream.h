/* The state of the TCP transport, shared by the files that implement it. A stream is all that passes between this rank
 * and one peer. After the handshake it is a series of records: a payload's length in four bytes, a frame's head and
 * its words, and the payload.
 *
 * Input belongs to the rank alone. Everything else is under the control thread's lock. A stream lasts as long as the
 * transport, and only the rank closes its socket. */
#ifndef SH_TRANSPORT_TCP_STREAM_H
#define SH_TRANSPORT_TCP_STREAM_H

#include "base/list.h"
#include "base/map.h"
#include "transport/tcp/address.h"
#include "transport/tcp/tcp.h"

enum {
    SH_FRAME_GOODBYE = SH_FIRST_PRIVATE_FRAME, /* the last record of a rank that leaves in good order */
    SH_FRAME_HEAD_BYTES = offsetof(sh_frame, words),
    SH_RECORD_HEAD_BYTES = sizeof(uint32_t) + SH_FRAME_HEAD_BYTES,
    SH_RECORD_PAYLOAD_BYTES = 1 << 20, /* at most */
};

typedef struct sh_tcp sh_tcp;
typedef struct sh_dial sh_dial;

typedef enum sh_stream_state { SH_STREAM_UNUSED, SH_STREAM_DIALING, SH_STREAM_OPEN, SH_STREAM_ENDED } sh_stream_state;

/* The bytes from `start` up to `end`. */
typedef struct sh_spool {
    char *bytes;
    size_t start, end, capacity;
} sh_spool;

typedef struct sh_stream {
    sh_endpoint endpoint;
    sh_tcp *tcp;
    int socket; /* -1 unless the stream is open */
    sh_stream_state state;
    sh_dial *dial;
    bool has_timed_out; /* says the kernel */
    sh_failure failure; /* why the control thread gave the peer up */
    sh_link link, news_link;

    sh_spool output; /* taken from the core, and not yet by the kernel */
    sh_link held_link;
    sh_watch room;
    bool congested; /* the socket was full, and `room` is watching it */
    bool mute;      /* nothing more can be sent */
    bool said_goodbye;
    uint64_t sent_ns;      /* when the last send returned */
    uint64_t sent_polls;   /* the transport's count of polls then */
    unsigned burst_sends;  /* before this one, each hard on the heels of the last */
    unsigned prompt_sends; /* how many of a burst go out one by one, besides the first */

    sh_spool input;
    size_t payload_left; /* of a long record whose frame has been delivered */
    bool input_was_full; /* the last read got all that it asked for */
    bool was_middling;   /* the last record with a long payload */
    bool heard_goodbye;
    bool enlisted; /* in the epoll set */
    sh_link reading_link, lively_link;
} sh_stream;

typedef struct sh_listener {
    sh_watch watch;
    sh_tcp *tcp;
    int socket;
    uint64_t deaf_ns; /* for which it has lacked a descriptor for the next caller */
} sh_listener;

/* Connections in their handshake, oldest first. */
typedef struct sh_calls {
    sh_link list;
    size_t count;
} sh_calls;

struct sh_tcp {
    sh_transport transport;
    sh_network_place place;
    sh_map by_rank;
    sh_link streams;

    sh_addresses addresses;
    sh_listener listeners[SH_MOST_ADDRESSES];
    sh_calls strangers, greeted, dialed;
    bool was_deaf; /* it has run out of descriptors, and said so */
    sh_link dials;
    sh_alarm dial_alarm, hold_alarm, patrol_alarm;

    sh_link held; /* streams that keep output back, for more to join it */
    sh_link news; /* streams that have opened or failed, which the rank has yet to see */
    /* Whether either list may have any. Written under the lock, which also orders all else; a poll reads it without. */
    atomic_bool needs_attention;

    /* The rank's own. */
    sh_link reading; /* the open streams */
    sh_link lively;  /* those of them that may have input */
    size_t reading_count;
    int readable; /* an epoll set, which has their sockets while `uses_epoll` */
    bool uses_epoll, leaving;
    bool has_spooled; /* some stream has more input that it has read already */
    unsigned sleepers, spooled_polls;
    uint64_t polls;
    sh_watch arrival;
};

static inline size_t sh_spool_bytes(const sh_spool *spool) { return spool->end - spool->start; }

/* tcp.c; with the lock held */

sh_stream *sh_stream_of(sh_tcp *tcp, int peer);
void sh_stream_open(sh_stream *stream, int socket);

/* Gives the peer up, with a failure that sh_fail has just worded. */
void sh_stream_fail(sh_stream *stream, shoal_status status);

/* Returns room for `bytes` more at the spool's end. */
char *sh_spool_reserve(sh_spool *spool, size_t bytes);

/* output.c; with the lock held, except for the first */

ptrdiff_t sh_tcp_send(sh_endpoint *to, const sh_frame *frame, const sh_view *view, size_t offset, size_t bytes);
void sh_stream_flush(sh_stream *stream);
void sh_stream_say_goodbye(sh_stream *stream);
void sh_stream_on_room(sh_watch *room);
void sh_tcp_release_held(sh_tcp *tcp);
void sh_tcp_on_hold_alarm(sh_alarm *alarm);

/* input.c; without it */

typedef enum sh_intake { SH_INTAKE_NONE, SH_INTAKE_SOME, SH_INTAKE_ENDED } sh_intake;

/* Delivers one frame, or part of one. Where the stream has ended, sh_error_text() says how. */
sh_intake sh_stream_take(sh_stream *stream);

/* socket.c */

/* Listens at each of this host's addresses that allows it, and notes the ports. */
shoal_status sh_tcp_listen(sh_tcp *tcp);

/* Returns a socket that is connecting, or -1 with errno set. */
int sh_socket_dial(const sh_address *address);
void sh_socket_tune(int socket, const sh_settings *settings);

/* How many bytes the socket would take now, roughly. */
size_t sh_socket_room(int socket);
bool sh_socket_is_writable(int socket);
bool sh_socket_is_delivered(int socket);

/* Whether the other host has left the kernel's repeated questions unanswered for that long. */
bool sh_socket_is_silent(int socket, uint64_t timeout_ns);

/* handshake.c; on the control thread */

void sh_listener_on_call(sh_watch *watch);

/* Calls the stream's peer at one of its addresses. Unless the stream opens, sh_dial_on_failure follows. */
void sh_call_start(sh_stream *stream, const sh_address *address, size_t index);

/* Ends this rank's calls to the peer. */
void sh_calls_hang_up(sh_tcp *tcp, int peer);

/* Ends the calls whose other host has fallen silent, and listens again if it had to stop. */
void sh_calls_patrol(sh_tcp *tcp);
void sh_calls_destroy(sh_tcp *tcp);

/* dial.c; with the lock held */

void sh_dial_start(sh_stream *stream);
void sh_dial_end(sh_stream *stream);
void sh_dial_on_alarm(sh_alarm *alarm);

/* The call to an address was picked up, by whomever; or it has ended with an errno. */
void sh_dial_on_connected(sh_dial *dial, size_t index);
void sh_dial_on_failure(sh_dial *dial, size_t index, int error);

#endif
