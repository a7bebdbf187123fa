/* Connections from their first byte until they are a stream's, by the steps in greeting.h. Nothing here blocks or
 * believes a length, and the calls that have proved nothing are bounded: the oldest makes way, and if it was a peer's,
 * that dials again. No call is timed out, since its other end may be a rank that a debugger has stopped. */
#include "base/memory.h"
#include "transport/tcp/greeting.h"
#include "transport/tcp/stream.h"

#include <errno.h>
#include <unistd.h>

enum { MOST_STRANGERS = 64, CONNECTING = 0 };

static const uint64_t DEAF_NS = 100 * SH_MILLISECOND_NS;

typedef struct call {
    sh_watch watch;
    sh_tcp *tcp;
    sh_calls *among;
    sh_link link;
    int socket, peer;
    size_t address_index; /* of one that this rank dialed */
    int awaited;          /* a step, or CONNECTING */
    sh_nonce ours;
    sh_greeting heard;
    size_t heard_bytes;
} call;

static void join(call *call, sh_calls *calls) {
    call->among = calls;
    calls->count++;
    sh_list_append(&calls->list, &call->link);
}

static void part(call *call) {
    call->among->count--;
    sh_list_remove(&call->link);
}

/* Returns its socket. */
static int dissolve(call *call) {
    int socket = call->socket;
    sh_control_forget(call->tcp->place.control, socket);
    part(call);
    free(call);
    return socket;
}

static void drop(call *call, int error) {
    if (call->among == &call->tcp->dialed)
        sh_dial_on_failure(sh_stream_of(call->tcp, call->peer)->dial, call->address_index, error);
    close(dissolve(call));
}

static void drop_oldest(sh_calls *calls) { close(dissolve(SH_CONTAINER_OF(calls->list.next, call, link))); }

/* A new connection has room for all the greetings that it will ever carry. */
static bool say(call *call, sh_greeting_step step) {
    const sh_network_place *place = &call->tcp->place;
    sh_greeting greeting =
        sh_greeting_make(place->secret, step, place->rank, call->peer, call->ours, call->heard.nonce);
    return send(call->socket, &greeting, sizeof greeting, MSG_NOSIGNAL) == sizeof greeting;
}

static void say_and_await(call *call, sh_greeting_step step, sh_greeting_step awaited) {
    call->awaited = (int)awaited;
    if (!say(call, step)) drop(call, errno);
}

static bool chooses(const call *call) { return call->tcp->place.rank < call->peer; }

static void settle(call *call) {
    sh_stream *stream = sh_stream_of(call->tcp, call->peer);
    if (stream->state >= SH_STREAM_OPEN || (chooses(call) && !say(call, SH_CHOSEN)))
        drop(call, ECONNRESET);
    else
        sh_stream_open(stream, dissolve(call));
}

static void answer(call *call) {
    sh_tcp *tcp = call->tcp;
    if (tcp->greeted.count >= MOST_STRANGERS + (size_t)tcp->place.size) drop_oldest(&tcp->greeted);
    part(call);
    join(call, &tcp->greeted);
    call->peer = call->heard.from;
    sh_socket_tune(call->socket, tcp->place.settings);
    say_and_await(call, SH_ANSWER, chooses(call) ? SH_PROOF : SH_CHOSEN);
}

static bool is_genuine(const call *call) {
    const sh_network_place *place = &call->tcp->place;
    int from = call->heard.from;
    bool is_first = call->awaited == SH_HELLO;
    return (is_first ? from >= 0 && from < place->size && from != place->rank : from == call->peer) &&
           sh_greeting_is_genuine(&call->heard, place->secret, (sh_greeting_step)call->awaited, place->rank,
                                  is_first ? (sh_nonce){{0}} : call->ours);
}

static void on_greeting(call *call) {
    call->heard_bytes = 0;
    if (!is_genuine(call))
        drop(call, EPROTO);
    else if (call->awaited == SH_HELLO)
        answer(call);
    else if (call->awaited == SH_ANSWER && !chooses(call))
        say_and_await(call, SH_PROOF, SH_CHOSEN);
    else
        settle(call);
}

static void on_connected(call *call) {
    sh_tcp *tcp = call->tcp;
    int error = 0;
    getsockopt(call->socket, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    if (error) {
        drop(call, error);
        return;
    }
    sh_dial_on_connected(sh_stream_of(tcp, call->peer)->dial, call->address_index);
    sh_socket_tune(call->socket, tcp->place.settings);
    sh_control_watch(tcp->place.control, call->socket, EPOLLIN, &call->watch);
    say_and_await(call, SH_HELLO, SH_ANSWER);
}

/* It reads no further than the greeting, since records may follow. */
static void listen_to(call *call) {
    ssize_t got =
        recv(call->socket, (char *)&call->heard + call->heard_bytes, sizeof call->heard - call->heard_bytes, 0);
    if (got <= 0) {
        if (got == 0 || (errno != EAGAIN && errno != EINTR)) drop(call, got ? errno : ECONNRESET);
        return;
    }
    call->heard_bytes += (size_t)got;
    if (call->heard_bytes == sizeof call->heard) on_greeting(call);
}

static void on_ready(sh_watch *watch) {
    call *ready = SH_CONTAINER_OF(watch, call, watch);
    (ready->awaited == CONNECTING ? on_connected : listen_to)(ready);
}

static void begin(call model, sh_calls *calls) {
    call *fresh = sh_duplicate(&model, sizeof model);
    fresh->watch.on_ready = on_ready;
    join(fresh, calls);
    sh_control_watch(model.tcp->place.control, model.socket, model.awaited == CONNECTING ? EPOLLOUT : EPOLLIN,
                     &fresh->watch);
    if (getentropy(&fresh->ours, sizeof fresh->ours) != 0) drop(fresh, errno);
}

static bool has_given_up(const sh_listener *listener) {
    return listener->deaf_ns > sh_host_timeout_ns(listener->tcp->place.settings);
}

/* With no descriptor to spare, the listener would be ready again at once; the patrol turns it back on. Its callers
 * would take the silence for a rank that is stopped and wait for ever, so in the end it refuses them. */
static void make_room(sh_listener *listener) {
    sh_tcp *tcp = listener->tcp;
    if (!tcp->was_deaf) sh_say("rank %d cannot take a connection for now: %s", tcp->place.rank, strerror(errno));
    tcp->was_deaf = true;
    if (tcp->strangers.count) {
        drop_oldest(&tcp->strangers);
        return;
    }
    listener->deaf_ns += DEAF_NS;
    if (has_given_up(listener)) {
        sh_control_forget(tcp->place.control, listener->socket);
        shutdown(listener->socket, SHUT_RD);
        return;
    }
    sh_control_watch(tcp->place.control, listener->socket, 0, &listener->watch);
    sh_alarm_set(&tcp->patrol_alarm, sh_now_ns() + DEAF_NS);
}

void sh_listener_on_call(sh_watch *watch) {
    sh_listener *listener = SH_CONTAINER_OF(watch, sh_listener, watch);
    sh_tcp *tcp = listener->tcp;
    int socket = accept4(listener->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket < 0) {
        if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) make_room(listener);
        return;
    }
    listener->deaf_ns = 0;
    if (tcp->strangers.count == MOST_STRANGERS) drop_oldest(&tcp->strangers);
    begin((call){.tcp = tcp, .socket = socket, .awaited = SH_HELLO}, &tcp->strangers);
}

void sh_call_start(sh_stream *stream, const sh_address *address, size_t index) {
    sh_tcp *tcp = stream->tcp;
    int socket = sh_socket_dial(address);
    if (socket < 0)
        sh_dial_on_failure(stream->dial, index, errno);
    else
        begin((call){.tcp = tcp, .socket = socket, .peer = stream->endpoint.rank, .address_index = index},
              &tcp->dialed);
}

void sh_calls_hang_up(sh_tcp *tcp, int peer) {
    SH_LIST_EACH (link, &tcp->dialed.list) {
        call *dialed = SH_CONTAINER_OF(link, call, link);
        if (dialed->peer == peer) close(dissolve(dialed));
    }
}

void sh_calls_patrol(sh_tcp *tcp) {
    SH_LIST_EACH (link, &tcp->dialed.list) {
        call *dialed = SH_CONTAINER_OF(link, call, link);
        if (dialed->awaited != CONNECTING &&
            sh_socket_is_silent(dialed->socket, sh_host_timeout_ns(tcp->place.settings)))
            drop(dialed, ETIMEDOUT);
    }
    for (sh_listener *each = tcp->listeners; tcp->was_deaf && each < tcp->listeners + tcp->addresses.count; each++)
        if (!has_given_up(each)) sh_control_watch(tcp->place.control, each->socket, EPOLLIN, &each->watch);
}

void sh_calls_destroy(sh_tcp *tcp) {
    sh_calls *all[] = {&tcp->strangers, &tcp->greeted, &tcp->dialed};
    for (size_t at = 0; at < SH_COUNT_OF(all); at++)
        SH_LIST_EACH (link, &all[at]->list) close(dissolve(SH_CONTAINER_OF(link, call, link)));
}
