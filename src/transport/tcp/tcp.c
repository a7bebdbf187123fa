/* The transport as a whole: the life of its streams, polling and sleeping.
 *
 * A rank with few streams reads each in turn, which finds a frame sooner than asking epoll first, and spares the
 * sender's kernel telling epoll of it. Their sockets join the epoll set only while the rank sleeps. */
#include "base/memory.h"
#include "transport/tcp/stream.h"

#include <unistd.h>

_Static_assert(SH_MOST_ADDRESSES * sizeof(sh_address) == SH_TCP_CARD_BYTES, "a card is a list of addresses");

enum { FEW_STREAMS = 2, EVENTS_A_POLL = 64, POLLS_A_SURVEY = 8, SPOOLED_POLLS = 128 };

char *sh_spool_reserve(sh_spool *spool, size_t bytes) {
    if (spool->start == spool->end) spool->start = spool->end = 0;
    if (SH_LIKELY(spool->end + bytes <= spool->capacity)) return spool->bytes + spool->end;
    if (spool->start) memmove(spool->bytes, spool->bytes + spool->start, sh_spool_bytes(spool));
    spool->end -= spool->start;
    spool->start = 0;
    spool->bytes = sh_grow(spool->bytes, &spool->capacity, spool->end + bytes, 1);
    return spool->bytes + spool->end;
}

sh_stream *sh_stream_of(sh_tcp *tcp, int peer) {
    sh_stream *stream = sh_map_find(&tcp->by_rank, (uint64_t)peer);
    if (stream) return stream;
    sh_map_put(&tcp->by_rank, (uint64_t)peer, stream = sh_allocate(sizeof *stream));
    *stream =
        (sh_stream){.endpoint = {&tcp->transport, peer, NULL}, .tcp = tcp, .socket = -1, .room = {sh_stream_on_room}};
    sh_list_init(&stream->news_link);
    sh_list_init(&stream->held_link);
    sh_list_init(&stream->reading_link);
    sh_list_init(&stream->lively_link);
    sh_list_append(&tcp->streams, &stream->link);
    return stream;
}

static void wake(const sh_tcp *tcp) { tcp->place.wake(tcp->place.receiver.owner); }

static void announce(sh_stream *stream, sh_stream_state state) {
    sh_tcp *tcp = stream->tcp;
    sh_dial_end(stream);
    stream->state = state;
    sh_list_append(&tcp->news, &stream->news_link);
    /* Sequentially consistent, so that either a rank that has armed its doorbell sees it, or the doorbell is seen
     * armed. */
    atomic_store(&tcp->needs_attention, true);
    sh_stream_flush(stream);
    wake(tcp);
}

void sh_stream_open(sh_stream *stream, int socket) {
    stream->socket = socket;
    announce(stream, SH_STREAM_OPEN);
}

/* An open stream is only shut, so that the rank reads what has come and then finds its end. */
void sh_stream_fail(sh_stream *stream, shoal_status status) {
    sh_failure_set(&stream->failure, status);
    stream->mute = true;
    if (stream->state == SH_STREAM_OPEN)
        shutdown(stream->socket, SHUT_RDWR);
    else
        announce(stream, SH_STREAM_ENDED);
}

static void patrol(sh_alarm *alarm) {
    sh_tcp *tcp = SH_CONTAINER_OF(alarm, sh_tcp, patrol_alarm);
    const sh_settings *settings = tcp->place.settings;
    SH_LIST_EACH (link, &tcp->streams) {
        sh_stream *stream = SH_CONTAINER_OF(link, sh_stream, link);
        if (stream->socket < 0 || stream->failure.status ||
            !sh_socket_is_silent(stream->socket, sh_host_timeout_ns(settings)))
            continue;
        char address[SH_ADDRESS_TEXT_BYTES];
        sh_set_error("its host has not answered for %d s (SHOAL_HOST_TIMEOUT) at %s", settings->host_timeout_seconds,
                     sh_address_of_other_end(stream->socket, address));
        sh_stream_fail(stream, SHOAL_TIMED_OUT);
    }
    sh_calls_patrol(tcp);
    sh_alarm_set(alarm, sh_now_ns() + sh_host_timeout_ns(settings) / 8);
}

static bool enlist(sh_stream *stream, bool in_set) {
    struct epoll_event event = {EPOLLIN, {.ptr = stream}};
    return epoll_ctl(stream->tcp->readable, in_set ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, stream->socket, &event) == 0;
}

/* A stream that is not in the epoll set, for whatever reason, stays lively. */
static void review(sh_stream *stream) {
    sh_tcp *tcp = stream->tcp;
    if (stream->enlisted != tcp->uses_epoll && enlist(stream, tcp->uses_epoll)) stream->enlisted = tcp->uses_epoll;
    if (sh_list_is_empty(&stream->lively_link)) sh_list_append(&tcp->lively, &stream->lively_link);
}

static void choose_polling(sh_tcp *tcp) {
    bool uses_epoll = tcp->sleepers || tcp->reading_count > FEW_STREAMS;
    if (uses_epoll == tcp->uses_epoll) return;
    tcp->uses_epoll = uses_epoll;
    SH_LIST_EACH (link, &tcp->reading) review(SH_CONTAINER_OF(link, sh_stream, reading_link));
}

static void start_reading(sh_stream *stream) {
    sh_tcp *tcp = stream->tcp;
    sh_list_append(&tcp->reading, &stream->reading_link);
    tcp->reading_count++;
    choose_polling(tcp);
    review(stream);
}

static void report_loss(sh_stream *stream) {
    const sh_receiver *receiver = &stream->tcp->place.receiver;
    if (stream->tcp->leaving) return;
    receiver->lost(receiver->owner, &stream->endpoint, stream->heard_goodbye ? NULL : &stream->failure);
}

/* With the cause in sh_error_text(), unless the control thread knows better. */
static void stop_reading(sh_stream *stream) {
    sh_tcp *tcp = stream->tcp;
    sh_list_remove(&stream->reading_link);
    sh_list_remove(&stream->lively_link);
    tcp->reading_count--;
    enlist(stream, false);
    sh_control_lock(tcp->place.control);
    sh_control_forget(tcp->place.control, stream->socket);
    close(stream->socket);
    stream->socket = -1;
    stream->state = SH_STREAM_ENDED;
    stream->mute = true;
    if (!stream->failure.status)
        sh_failure_set(&stream->failure, stream->has_timed_out ? SHOAL_TIMED_OUT : SHOAL_PEER_FAILED);
    sh_control_unlock(tcp->place.control);
    report_loss(stream);
}

/* Releases what is held, and sees to one piece of news if there is any. */
SH_NOINLINE static bool attend(sh_tcp *tcp) {
    sh_control_lock(tcp->place.control);
    sh_tcp_release_held(tcp);
    sh_stream *stream =
        sh_list_is_empty(&tcp->news) ? NULL : SH_CONTAINER_OF(sh_list_pop(&tcp->news), sh_stream, news_link);
    atomic_store_explicit(&tcp->needs_attention, !sh_list_is_empty(&tcp->news), memory_order_relaxed);
    sh_control_unlock(tcp->place.control);
    if (!stream) return false;
    if (stream->socket >= 0)
        start_reading(stream);
    else
        report_loss(stream);
    return true;
}

static void survey(sh_tcp *tcp) {
    struct epoll_event events[EVENTS_A_POLL];
    int count = epoll_wait(tcp->readable, events, EVENTS_A_POLL, 0);
    for (int at = 0; at < count; at++) review(events[at].data.ptr);
}

static bool read_lively(sh_tcp *tcp) {
    bool moved = tcp->has_spooled = false;
    SH_LIST_EACH (link, &tcp->lively) {
        sh_stream *stream = SH_CONTAINER_OF(link, sh_stream, lively_link);
        sh_intake intake = sh_stream_take(stream);
        if (intake == SH_INTAKE_ENDED) stop_reading(stream);
        if (intake == SH_INTAKE_NONE && stream->enlisted) sh_list_remove(link);
        tcp->has_spooled |= intake == SH_INTAKE_SOME && sh_spool_bytes(&stream->input);
        moved |= intake != SH_INTAKE_NONE;
    }
    return moved;
}

static bool poll_streams(sh_transport *transport) {
    sh_tcp *tcp = SH_CONTAINER_OF(transport, sh_tcp, transport);
    /* While it works through what it has read, the rank is not waiting, and its answers may form a burst. */
    if (tcp->has_spooled && ++tcp->spooled_polls % SPOOLED_POLLS && read_lively(tcp)) return true;
    tcp->polls++;
    bool moved = atomic_load(&tcp->needs_attention) && attend(tcp);
    moved |= read_lively(tcp);
    if (!tcp->uses_epoll || (moved && tcp->polls % POLLS_A_SURVEY)) return moved;
    survey(tcp);
    return moved || read_lively(tcp);
}

static void on_arrival(sh_watch *watch) { wake(SH_CONTAINER_OF(watch, sh_tcp, arrival)); }

static void set_asleep(sh_transport *transport, bool asleep) {
    sh_tcp *tcp = SH_CONTAINER_OF(transport, sh_tcp, transport);
    tcp->sleepers = asleep ? tcp->sleepers + 1 : tcp->sleepers - 1;
    choose_polling(tcp);
    if (asleep) sh_control_watch(tcp->place.control, tcp->readable, EPOLLIN | EPOLLONESHOT, &tcp->arrival);
}

/* A socket that is closed while its peer still sends is reset, and drops what it has not delivered. So the rank stays
 * until the other host has acknowledged everything, or the peer has left too. */
static bool leave(sh_transport *transport) {
    sh_tcp *tcp = SH_CONTAINER_OF(transport, sh_tcp, transport);
    tcp->leaving = true;
    for (int polls = 0; polls < EVENTS_A_POLL && poll_streams(transport);) polls++;
    bool is_done = true;
    sh_control_lock(tcp->place.control);
    SH_LIST_EACH (link, &tcp->streams) {
        sh_stream *stream = SH_CONTAINER_OF(link, sh_stream, link);
        if (stream->mute || stream->state == SH_STREAM_UNUSED) continue;
        sh_stream_say_goodbye(stream);
        is_done &= stream->heard_goodbye || sh_is_known_dead(&tcp->place, stream->endpoint.rank) ||
                   (!sh_spool_bytes(&stream->output) && sh_socket_is_delivered(stream->socket));
    }
    sh_control_unlock(tcp->place.control);
    return is_done;
}

static void destroy(sh_transport *transport) {
    sh_tcp *tcp = SH_CONTAINER_OF(transport, sh_tcp, transport);
    for (size_t at = 0; at < tcp->addresses.count; at++) close(tcp->listeners[at].socket);
    sh_calls_destroy(tcp);
    SH_LIST_EACH (link, &tcp->streams) {
        sh_stream *stream = SH_CONTAINER_OF(link, sh_stream, link);
        sh_dial_end(stream);
        if (stream->socket >= 0) close(stream->socket);
        free(stream->input.bytes);
        free(stream->output.bytes);
        sh_failure_clear(&stream->failure);
        free(stream);
    }
    sh_alarm_close(&tcp->dial_alarm);
    sh_alarm_close(&tcp->hold_alarm);
    sh_alarm_close(&tcp->patrol_alarm);
    if (tcp->readable >= 0) close(tcp->readable);
    sh_map_destroy(&tcp->by_rank, NULL);
    free(tcp);
}

static sh_endpoint *connect_to(sh_transport *transport, int rank) {
    sh_tcp *tcp = SH_CONTAINER_OF(transport, sh_tcp, transport);
    sh_control_lock(tcp->place.control);
    sh_stream *stream = sh_stream_of(tcp, rank);
    sh_control_unlock(tcp->place.control);
    return &stream->endpoint;
}

static const sh_transport_ops OPS = {connect_to, sh_tcp_send, poll_streams, set_asleep, leave, destroy};

shoal_status sh_tcp_open(const sh_network_place *place, sh_transport **transport, sh_card *card) {
    sh_tcp *tcp = sh_allocate_zeroed(1, sizeof *tcp);
    *transport = &tcp->transport;
    tcp->transport.ops = &OPS;
    tcp->place = *place;
    tcp->arrival.on_ready = on_arrival;
    sh_link *lists[] = {&tcp->streams, &tcp->strangers.list, &tcp->greeted.list, &tcp->dialed.list, &tcp->dials,
                        &tcp->held,    &tcp->news,           &tcp->reading,      &tcp->lively};
    for (size_t at = 0; at < SH_COUNT_OF(lists); at++) sh_list_init(lists[at]);
    tcp->readable = epoll_create1(EPOLL_CLOEXEC);
    if (tcp->readable < 0) return sh_fail_system("cannot watch TCP connections");
    SH_TRY(sh_alarm_open(&tcp->dial_alarm, place->control, sh_dial_on_alarm));
    SH_TRY(sh_alarm_open(&tcp->hold_alarm, place->control, sh_tcp_on_hold_alarm));
    SH_TRY(sh_alarm_open(&tcp->patrol_alarm, place->control, patrol));
    SH_TRY(sh_tcp_listen(tcp));
    sh_alarm_set(&tcp->patrol_alarm, sh_now_ns() + SH_SECOND_NS);
    card->bytes = tcp->addresses.count * sizeof(sh_address);
    memcpy(card->data, tcp->addresses.items, card->bytes);
    return SHOAL_OK;
}
