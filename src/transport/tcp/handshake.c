/* Sockets from their first byte until they are a connection's, by the steps in handshake.h. Nothing here blocks or
 * believes a length, and the handshakes that have proved nothing are bounded: the oldest makes way, and if it was a
 * peer's, that connects again. None is timed out, since its other end may be a rank that a debugger has stopped. */
#include "transport/tcp/handshake.h"

#include "base/memory.h"
#include "transport/tcp/internal.h"

#include <errno.h>
#include <unistd.h>

enum { MOST_ANONYMOUS = 64, CONNECTING = 0 };

static const uint64_t PAUSE_NS = 100 * SH_MILLISECOND_NS;

_Static_assert(sizeof(sh_handshake_message) == 48, "a message has no padding");

sh_handshake_message sh_handshake_make(const uint8_t *secret, sh_handshake_step step, int from, int to, sh_nonce ours,
                                       sh_nonce theirs) {
    sh_handshake_message message = {"shoal", SH_WIRE_VERSION, step, .from = from, .to = to, .nonce = ours};
    uint64_t covered[(sizeof message + sizeof theirs) / sizeof(uint64_t)];
    memcpy(covered, &message, sizeof message);
    memcpy((char *)covered + sizeof message, &theirs, sizeof theirs);
    message.code = sh_authentication_code(secret, covered, SH_COUNT_OF(covered));
    return message;
}

bool sh_handshake_is_authentic(const sh_handshake_message *message, const uint8_t *secret, sh_handshake_step step,
                               int to, sh_nonce ours) {
    sh_handshake_message expected = sh_handshake_make(secret, step, message->from, to, message->nonce, ours);
    /* The code is compared as one word, so the time taken says nothing of it. */
    return memcmp(message, &expected, offsetof(sh_handshake_message, code)) == 0 && message->code == expected.code;
}

typedef struct sh_handshake {
    sh_watch watch;
    sh_tcp *tcp;
    sh_handshakes *among;
    sh_link link;
    int socket, peer;
    size_t address_index; /* of an outgoing one */
    int awaited;          /* a step, or CONNECTING */
    sh_nonce ours;
    sh_handshake_message received;
    size_t received_bytes;
} sh_handshake;

static void join(sh_handshake *handshake, sh_handshakes *handshakes) {
    handshake->among = handshakes;
    handshakes->count++;
    sh_list_append(&handshakes->list, &handshake->link);
}

static void leave(sh_handshake *handshake) {
    handshake->among->count--;
    sh_list_remove(&handshake->link);
}

/* Returns its socket. */
static int release(sh_handshake *handshake) {
    int socket = handshake->socket;
    sh_control_forget(handshake->tcp->place.control, socket);
    leave(handshake);
    free(handshake);
    return socket;
}

static void drop(sh_handshake *handshake, int error) {
    if (handshake->among == &handshake->tcp->outgoing)
        sh_connector_on_failure(sh_connection_of(handshake->tcp, handshake->peer)->connector, handshake->address_index,
                                error);
    close(release(handshake));
}

static void drop_oldest(sh_handshakes *handshakes) {
    close(release(SH_CONTAINER_OF(handshakes->list.next, sh_handshake, link)));
}

/* A new connection has room for all the messages that it will ever carry. */
static bool send_step(sh_handshake *handshake, sh_handshake_step step) {
    const sh_network_place *place = &handshake->tcp->place;
    sh_handshake_message message = sh_handshake_make(place->secret, step, place->rank, handshake->peer, handshake->ours,
                                                     handshake->received.nonce);
    return send(handshake->socket, &message, sizeof message, MSG_NOSIGNAL) == sizeof message;
}

static void send_and_await(sh_handshake *handshake, sh_handshake_step step, sh_handshake_step awaited) {
    handshake->awaited = (int)awaited;
    if (!send_step(handshake, step)) drop(handshake, errno);
}

static bool chooses(const sh_handshake *handshake) { return handshake->tcp->place.rank < handshake->peer; }

static void finish(sh_handshake *handshake) {
    sh_connection *connection = sh_connection_of(handshake->tcp, handshake->peer);
    if (connection->state >= SH_TCP_OPEN || (chooses(handshake) && !send_step(handshake, SH_CHOSEN)))
        drop(handshake, ECONNRESET);
    else
        sh_connection_open(connection, release(handshake));
}

static void answer(sh_handshake *handshake) {
    sh_tcp *tcp = handshake->tcp;
    if (tcp->answered.count >= MOST_ANONYMOUS + (size_t)tcp->place.size) drop_oldest(&tcp->answered);
    leave(handshake);
    join(handshake, &tcp->answered);
    handshake->peer = handshake->received.from;
    sh_socket_tune(handshake->socket, tcp->place.settings);
    send_and_await(handshake, SH_ANSWER, chooses(handshake) ? SH_PROOF : SH_CHOSEN);
}

static bool is_authentic(const sh_handshake *handshake) {
    const sh_network_place *place = &handshake->tcp->place;
    int from = handshake->received.from;
    bool is_first = handshake->awaited == SH_HELLO;
    return (is_first ? from >= 0 && from < place->size && from != place->rank : from == handshake->peer) &&
           sh_handshake_is_authentic(&handshake->received, place->secret, (sh_handshake_step)handshake->awaited,
                                     place->rank, is_first ? (sh_nonce){{0}} : handshake->ours);
}

static void on_message(sh_handshake *handshake) {
    handshake->received_bytes = 0;
    if (!is_authentic(handshake))
        drop(handshake, EPROTO);
    else if (handshake->awaited == SH_HELLO)
        answer(handshake);
    else if (handshake->awaited == SH_ANSWER && !chooses(handshake))
        send_and_await(handshake, SH_PROOF, SH_CHOSEN);
    else
        finish(handshake);
}

static void on_connected(sh_handshake *handshake) {
    sh_tcp *tcp = handshake->tcp;
    int error = 0;
    getsockopt(handshake->socket, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    if (error) {
        drop(handshake, error);
        return;
    }
    sh_connector_on_connected(sh_connection_of(tcp, handshake->peer)->connector, handshake->address_index);
    sh_socket_tune(handshake->socket, tcp->place.settings);
    sh_control_watch(tcp->place.control, handshake->socket, EPOLLIN, &handshake->watch);
    send_and_await(handshake, SH_HELLO, SH_ANSWER);
}

/* It reads no further than the message, since records may follow. */
static void receive(sh_handshake *handshake) {
    ssize_t got = recv(handshake->socket, (char *)&handshake->received + handshake->received_bytes,
                       sizeof handshake->received - handshake->received_bytes, 0);
    if (got <= 0) {
        if (got == 0 || (errno != EAGAIN && errno != EINTR)) drop(handshake, got ? errno : ECONNRESET);
        return;
    }
    handshake->received_bytes += (size_t)got;
    if (handshake->received_bytes == sizeof handshake->received) on_message(handshake);
}

static void on_ready(sh_watch *watch) {
    sh_handshake *ready = SH_CONTAINER_OF(watch, sh_handshake, watch);
    (ready->awaited == CONNECTING ? on_connected : receive)(ready);
}

static void begin(sh_handshake model, sh_handshakes *handshakes) {
    sh_handshake *fresh = sh_duplicate(&model, sizeof model);
    fresh->watch.on_ready = on_ready;
    join(fresh, handshakes);
    sh_control_watch(model.tcp->place.control, model.socket, model.awaited == CONNECTING ? EPOLLOUT : EPOLLIN,
                     &fresh->watch);
    if (getentropy(&fresh->ours, sizeof fresh->ours) != 0) drop(fresh, errno);
}

static bool has_given_up(const sh_listener *listener) {
    return listener->paused_ns > sh_host_timeout_ns(listener->tcp->place.settings);
}

/* With no descriptor to spare, the listener would be ready again at once; the keepalive turns it back on. Its
 * clients would take the silence for a rank that is stopped and wait for ever, so in the end it refuses them. */
static void make_room(sh_listener *listener) {
    sh_tcp *tcp = listener->tcp;
    if (!tcp->was_paused) sh_say("rank %d cannot take a connection for now: %s", tcp->place.rank, strerror(errno));
    tcp->was_paused = true;
    if (tcp->anonymous.count) {
        drop_oldest(&tcp->anonymous);
        return;
    }
    listener->paused_ns += PAUSE_NS;
    if (has_given_up(listener)) {
        sh_control_forget(tcp->place.control, listener->socket);
        shutdown(listener->socket, SHUT_RD);
        return;
    }
    sh_control_watch(tcp->place.control, listener->socket, 0, &listener->watch);
    sh_alarm_set(&tcp->keepalive_alarm, sh_now_ns() + PAUSE_NS);
}

void sh_listener_accept(sh_watch *watch) {
    sh_listener *listener = SH_CONTAINER_OF(watch, sh_listener, watch);
    sh_tcp *tcp = listener->tcp;
    int socket = accept4(listener->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket < 0) {
        if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) make_room(listener);
        return;
    }
    listener->paused_ns = 0;
    if (tcp->anonymous.count == MOST_ANONYMOUS) drop_oldest(&tcp->anonymous);
    begin((sh_handshake){.tcp = tcp, .socket = socket, .awaited = SH_HELLO}, &tcp->anonymous);
}

void sh_handshake_start(sh_connection *connection, const sh_address *address, size_t index) {
    sh_tcp *tcp = connection->tcp;
    int socket = sh_socket_connect(address);
    if (socket < 0)
        sh_connector_on_failure(connection->connector, index, errno);
    else
        begin((sh_handshake){.tcp = tcp, .socket = socket, .peer = connection->endpoint.rank, .address_index = index},
              &tcp->outgoing);
}

void sh_handshakes_cancel(sh_tcp *tcp, int peer) {
    SH_LIST_EACH (link, &tcp->outgoing.list) {
        sh_handshake *outgoing = SH_CONTAINER_OF(link, sh_handshake, link);
        if (outgoing->peer == peer) close(release(outgoing));
    }
}

void sh_handshakes_keepalive(sh_tcp *tcp) {
    SH_LIST_EACH (link, &tcp->outgoing.list) {
        sh_handshake *outgoing = SH_CONTAINER_OF(link, sh_handshake, link);
        if (outgoing->awaited != CONNECTING &&
            sh_socket_is_silent(outgoing->socket, sh_host_timeout_ns(tcp->place.settings)))
            drop(outgoing, ETIMEDOUT);
    }
    for (sh_listener *each = tcp->listeners; tcp->was_paused && each < tcp->listeners + tcp->addresses.count; each++)
        if (!has_given_up(each)) sh_control_watch(tcp->place.control, each->socket, EPOLLIN, &each->watch);
}

void sh_handshakes_destroy(sh_tcp *tcp) {
    sh_handshakes *all[] = {&tcp->anonymous, &tcp->answered, &tcp->outgoing};
    for (size_t at = 0; at < SH_COUNT_OF(all); at++)
        SH_LIST_EACH (link, &all[at]->list) close(release(SH_CONTAINER_OF(link, sh_handshake, link)));
}
