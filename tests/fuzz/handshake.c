/* TCP's handshake, at rank 1 of 3. No fuzzer can forge an authentication code, so the input is a script for whoever is
 * at the other end of some sockets, the lines:
 *
 *   0 to 3     go on with this line             s STEP FROM   send an authentic message; each is a digit
 *   c          connect to the rank on it        r COUNT ...   send that many bytes, COUNT being one
 *   d PEER     have the rank connect, on it     h             close it
 *   t          let a second pass
 *
 * It is accepted if a connection opens, which must take an authentic message from that peer. */
#include "transport/tcp/handshake.h"
#include "fuzz/stand_ins.h"

#include <sys/un.h>
#include <unistd.h>

enum { RANK = 1, RANKS = 3, LINES = 4 };
static const uint8_t SECRET[SH_SECRET_BYTES] = "this job";

typedef struct line {
    int socket;
    sh_handshake_message received; /* last, from the rank */
} line;

typedef struct play {
    fuzz_input script;
    size_t at;
    sh_control control;
    sh_listener listener;
    line lines[LINES], *line;
    bool has_authenticated[RANKS], has_opened;
} play;

static void deliver(void *owner, sh_endpoint *from, const sh_frame *frame, const void *payload, size_t bytes) {
    (void)frame, (void)payload, (void)bytes;
    fuzz_require(((play *)owner)->has_authenticated[from->rank], "only a member's frames count");
}

static void *window(void *owner, sh_endpoint *peer, size_t *bytes) { return (void)owner, (void)peer, *bytes = 0, NULL; }
static void lost(void *owner, sh_endpoint *peer, const sh_failure *cause) { (void)owner, (void)peer, (void)cause; }
static void wake(void *owner) { (void)owner; }

static shoal_status look_up(void *owner, int peer, sh_network_address *address) {
    (void)owner, (void)peer;
    memset(address->data, 0, address->bytes = 2 * sizeof(sh_address));
    return SHOAL_OK;
}

static uint8_t next_byte(play *play) {
    return play->at < play->script.bytes ? (uint8_t)play->script.data[play->at++] : 0;
}
static int next_digit(play *play) { return next_byte(play) - '0'; }

static void replace_line(line *line, int socket) {
    if (line->socket >= 0) close(line->socket);
    *line = (struct line){.socket = socket};
}

static void connect_to_rank(play *play) {
    struct sockaddr_un address;
    socklen_t bytes = sizeof address;
    replace_line(play->line, socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0));
    fuzz_require(getsockname(play->listener.socket, (struct sockaddr *)&address, &bytes) == 0 &&
                     connect(play->line->socket, (struct sockaddr *)&address, bytes) == 0,
                 "the rank accepts");
}

static void have_rank_connect(play *play) {
    int peer = next_digit(play);
    if (peer == 0 || peer == 2)
        sh_tcp_send(&sh_connection_of(fuzz_tcp, peer)->endpoint, &(sh_frame){.kind = 1}, NULL, 0, 0);
}

static void say_authentic(play *play) {
    int step = next_digit(play), from = next_digit(play);
    sh_handshake_message message = sh_handshake_make(SECRET, (sh_handshake_step)step, from, RANK, (sh_nonce){{1, 2}},
                                                     step == SH_HELLO ? (sh_nonce){{0}} : play->line->received.nonce);
    if (step != SH_HELLO && from >= 0 && from < RANKS) play->has_authenticated[from] = true;
    send(play->line->socket, &message, sizeof message, MSG_NOSIGNAL);
}

static void say_raw(play *play) {
    size_t wanted = next_byte(play), bytes = sh_min(wanted, play->script.bytes - play->at);
    send(play->line->socket, play->script.data + play->at, bytes, MSG_NOSIGNAL);
    play->at += bytes;
}

static void act(play *play) {
    uint8_t letter = next_byte(play);
    switch (letter) {
    case 'c': connect_to_rank(play); break;
    case 'd': have_rank_connect(play); break;
    case 's': say_authentic(play); break;
    case 'r': say_raw(play); break;
    case 'h': replace_line(play->line, -1); break;
    case 't': sh_pause_ns(SH_SECOND_NS); break;
    default: play->line = letter >= '0' && letter < '0' + LINES ? &play->lines[letter - '0'] : play->line;
    }
}

/* What the control thread would do. */
static void serve(sh_control *control) {
    sh_control_lock(control);
    sh_alarm *alarms[] = {&fuzz_tcp->connect_alarm, &fuzz_tcp->keepalive_alarm};
    for (size_t at = 0; at < SH_COUNT_OF(alarms); at++) {
        if (alarms[at]->due_ns > sh_now_ns()) continue;
        alarms[at]->due_ns = SH_NEVER;
        alarms[at]->on_due(alarms[at]);
    }
    for (struct epoll_event event; epoll_wait(control->events, &event, 1, 0) == 1;)
        ((sh_watch *)event.data.ptr)->on_ready(event.data.ptr);
    sh_control_unlock(control);
}

static void react(play *play) {
    serve(&play->control);
    if (fuzz_connected >= 0) replace_line(play->line, fuzz_connected);
    fuzz_connected = -1;
    sh_handshake_message *received = &play->line->received;
    while (play->line->socket >= 0 && recv(play->line->socket, received, sizeof *received, 0) > 0) continue;
    for (int peer = 0; peer < RANKS; peer++) {
        const sh_connection *connection = sh_map_find(&fuzz_tcp->by_rank, (uint64_t)peer);
        bool is_open = connection && connection->state == SH_TCP_OPEN;
        fuzz_require(!is_open || (play->has_authenticated[peer] && peer != RANK), "only a member opens a connection");
        play->has_opened |= is_open;
    }
    while (fuzz_tcp->transport.ops->poll(&fuzz_tcp->transport)) continue;
}

static void open_rank(play *play) {
    static const sh_settings SETTINGS = {.host_timeout_seconds = 1};
    sh_network_place place = {RANK,    RANKS, true, SECRET, &SETTINGS, &play->control, {play, deliver, window, lost},
                              look_up, wake,  NULL};
    sh_transport *transport;
    sh_network_address address;
    fuzz_require(!sh_control_open(&play->control) && !sh_tcp_open(&place, &transport, &address), "the transport opens");
    sh_control_forget(&play->control, fuzz_tcp->connect_alarm.descriptor);
    sh_control_forget(&play->control, fuzz_tcp->keepalive_alarm.descriptor);
    sh_control_forget(&play->control, fuzz_tcp->hold_alarm.descriptor);
    /* Bound to a family alone, it gets a name that is free. */
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    fuzz_require(!bind(listener, &(struct sockaddr){.sa_family = AF_UNIX}, sizeof(sa_family_t)) && !listen(listener, 1),
                 "the rank listens");
    play->listener = (sh_listener){{sh_listener_accept}, fuzz_tcp, listener, 0};
    sh_control_watch(&play->control, listener, EPOLLIN, &play->listener.watch);
}

shoal_status fuzz_handshake(fuzz_input input) {
    play play = {.script = input, .line = play.lines};
    for (size_t at = 0; at < LINES; at++) play.lines[at].socket = -1;
    open_rank(&play);
    while (play.at < input.bytes) {
        act(&play);
        react(&play);
    }
    for (size_t at = 0; at < LINES; at++) replace_line(&play.lines[at], -1);
    close(play.listener.socket);
    fuzz_tcp->transport.ops->destroy(&fuzz_tcp->transport);
    sh_control_close(&play.control);
    return play.has_opened ? SHOAL_OK : sh_fail(SHOAL_PEER_FAILED, "no connection has opened");
}
