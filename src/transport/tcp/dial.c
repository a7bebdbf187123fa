/* Finding the way to a peer. Its addresses are called in order, each with a head start on the next and none given up
 * for being slow, so a dead one costs only that head start. The peer is lost once every address has refused, or none
 * has picked up within the time-out. */
#include "base/memory.h"
#include "transport/tcp/stream.h"

#include <errno.h>

static const uint64_t HEAD_START_NS = 100 * SH_MILLISECOND_NS;

typedef enum progress { IDLE, RINGING, CONNECTED, HOPELESS } progress;

struct sh_dial {
    sh_stream *stream;
    sh_link link;
    uint64_t since_ns, due_ns;
    sh_addresses addresses; /* none until the peer's card is found */
    size_t calls;           /* made so far; they go round the addresses */
    uint64_t turns;
    progress progress[SH_MOST_ADDRESSES];
    int errors[SH_MOST_ADDRESSES];
};

static void come_back_at(sh_dial *dial, uint64_t due_ns) {
    dial->due_ns = due_ns;
    sh_alarm_set(&dial->stream->tcp->dial_alarm, due_ns);
}

void sh_dial_start(sh_stream *stream) {
    sh_dial *dial = stream->dial = sh_allocate_zeroed(1, sizeof *dial);
    stream->state = SH_STREAM_DIALING;
    dial->stream = stream;
    dial->since_ns = sh_now_ns();
    sh_list_append(&stream->tcp->dials, &dial->link);
    come_back_at(dial, 0);
}

void sh_dial_end(sh_stream *stream) {
    if (!stream->dial) return;
    sh_calls_hang_up(stream->tcp, stream->endpoint.rank);
    sh_list_remove(&stream->dial->link);
    free(stream->dial);
    stream->dial = NULL;
}

static size_t count_with(const sh_dial *dial, progress wanted) {
    size_t count = 0;
    for (size_t index = 0; index < dial->addresses.count; index++) count += dial->progress[index] == wanted;
    return count;
}

void sh_dial_on_connected(sh_dial *dial, size_t index) { dial->progress[index] = CONNECTED; }

void sh_dial_on_failure(sh_dial *dial, size_t index, int error) {
    bool is_final = error == ECONNREFUSED || error == ENETUNREACH || error == EAFNOSUPPORT || error == EMFILE;
    dial->progress[index] = is_final ? HOPELESS : IDLE;
    dial->errors[index] = error;
    if (is_final || dial->calls < dial->addresses.count) come_back_at(dial, 0);
}

static shoal_status read_card(sh_dial *dial) {
    sh_tcp *tcp = dial->stream->tcp;
    sh_card card;
    SH_TRY(sh_card_look_up(&tcp->place, dial->stream->endpoint.rank, &card));
    if (card.bytes == 0) return SHOAL_OK;
    if (card.bytes % sizeof(sh_address) || card.bytes > SH_TCP_CARD_BYTES)
        return sh_fail(SHOAL_SYSTEM, "its list of addresses is garbled");
    dial->addresses.count = card.bytes / sizeof(sh_address);
    memcpy(dial->addresses.items, card.data, card.bytes);
    sh_addresses_sort(&dial->addresses, &tcp->addresses);
    dial->since_ns = sh_now_ns();
    return SHOAL_OK;
}

static shoal_status out_of_reach(const sh_dial *dial) {
    shoal_status status = sh_fail(SHOAL_PEER_FAILED, "it cannot be reached over TCP");
    for (size_t index = 0; index < dial->addresses.count; index++) {
        char text[SH_ADDRESS_TEXT_BYTES];
        errno = dial->errors[index] ? dial->errors[index] : ETIMEDOUT;
        if (errno == ETIMEDOUT) status = SHOAL_TIMED_OUT;
        sh_set_system_error("%s%s at %s", sh_error_text(), index ? ";" : "",
                            sh_address_text(&dial->addresses.items[index], text));
    }
    return status;
}

static shoal_status go_on(sh_dial *dial) {
    if (!dial->addresses.count) SH_TRY(read_card(dial));
    uint64_t now = sh_now_ns(), waited_ns = now - dial->since_ns;
    size_t count = dial->addresses.count;
    come_back_at(dial, now + (count ? HEAD_START_NS : sh_card_patience_ns(waited_ns)));
    if (!count) return SHOAL_OK;
    /* Counted in turns too, so that a rank that was itself stopped for a while does not blame its peer. */
    uint64_t tried_ns = sh_min(waited_ns, dial->turns++ * HEAD_START_NS);
    bool is_overdue = tried_ns > sh_host_timeout_ns(dial->stream->tcp->place.settings);
    if (count_with(dial, HOPELESS) == count || (is_overdue && !count_with(dial, CONNECTED))) return out_of_reach(dial);
    if (!count_with(dial, IDLE)) return SHOAL_OK;
    size_t index;
    do index = dial->calls++ % count;
    while (dial->progress[index] != IDLE);
    dial->progress[index] = RINGING;
    sh_call_start(dial->stream, &dial->addresses.items[index], index);
    return SHOAL_OK;
}

/* While the lock is let go for a look-up the rank may add dials, but only this thread removes any. */
void sh_dial_on_alarm(sh_alarm *alarm) {
    sh_tcp *tcp = SH_CONTAINER_OF(alarm, sh_tcp, dial_alarm);
    uint64_t now = sh_now_ns();
    SH_LIST_EACH (link, &tcp->dials) {
        sh_dial *dial = SH_CONTAINER_OF(link, sh_dial, link);
        shoal_status status = SHOAL_OK;
        if (dial->due_ns > now)
            sh_alarm_set(alarm, dial->due_ns);
        else if ((status = go_on(dial)) != SHOAL_OK)
            sh_stream_fail(dial->stream, status);
    }
}
