/* Opens the carriers, publishes their cards as one address, and routes frames. A pair of ranks uses UCX if both have
 * opened it and it has a way between them, and otherwise TCP. */
#include "core/network.h"

#include "base/memory.h"
#include "base/threads.h"
#include "core/post.h"
#include "core/screen.h"
#include "plan/placement.h"
#include "transport/tcp/tcp.h"
#include "transport/ucx/ucx.h"

_Static_assert((int)SH_SECRET_BYTES <= (int)SH_KEY_BYTES, "the secret is the start of the job's key");

enum { TCP, UCX, CARRIERS };

/* While shared memory keeps a rank busy, it spends a system call on the network only this often. */
enum { LOOKS_A_POLL = 16 };

static const uint64_t LEAVING_PAUSE_NS = 200 * SH_MICROSECOND_NS;

/* What a rank publishes. The version stays first in every release. */
typedef struct address {
    uint32_t version;
    uint16_t card_bytes[CARRIERS];
    char cards[SH_ADDRESS_BYTES - sizeof(uint32_t) - CARRIERS * sizeof(uint16_t)];
} address;

_Static_assert(SH_TCP_CARD_BYTES + SH_CARD_BYTES <= sizeof(((address *)0)->cards), "both cards fit");

typedef struct contact {
    sh_carrier *route; /* null until the first send */
    uint64_t balance;
    bool is_lost; /* and the core has been told */
} contact;

struct sh_network {
    sh_rank *rank;
    bool shares_memory; /* with the other ranks of its host */
    sh_carrier *carriers[CARRIERS];
    contact *contacts;    /* by peer */
    sh_receiver receiver; /* the core's */
    unsigned looks;
    sh_control control;
    pthread_mutex_t look_up_lock;
};

static sh_network *network_of(void *post) { return ((sh_post *)post)->rank->network; }

static void wake(void *post) { sh_bell_wake(network_of(post)->rank->shm, network_of(post)->rank->job.seat); }

static bool is_dead(void *post, int peer) { return sh_deaths_include(network_of(post)->rank, peer); }

/* The same at both ends, however a transport cuts a payload up. */
static uint64_t weight_of(const sh_frame *frame, size_t bytes) {
    return frame->kind == SH_FRAME_CHECK ? 0 : bytes + (frame->kind != SH_FRAME_MORE);
}

static void lose(void *post, int peer, const char *cause) {
    sh_network *network = network_of(post);
    if (network->contacts[peer].is_lost) return;
    network->contacts[peer].is_lost = true;
    network->receiver.lost(post, peer, cause);
}

SH_COLD static void lose_garbler(void *post, int peer, const sh_frame *frame, size_t bytes) {
    char *cause = sh_format("it sent a garbled frame, of kind %d with %d words and %zu bytes", frame->kind,
                            frame->word_count, bytes);
    lose(post, peer, cause);
    free(cause);
}

static void deliver(void *post, int peer, const sh_frame *frame, const void *payload, size_t bytes) {
    sh_network *network = network_of(post);
    contact *from = &network->contacts[peer];
    from->balance -= weight_of(frame, bytes);
    if (SH_LIKELY(!from->is_lost && sh_frame_is_sound(post, peer, frame, payload, bytes)))
        network->receiver.deliver(post, peer, frame, payload, bytes);
    else
        lose_garbler(post, peer, frame, bytes);
}

uint64_t sh_network_balance(const sh_network *network, int peer) { return network->contacts[peer].balance; }

static size_t length_of(const address *published) {
    return offsetof(address, cards) + published->card_bytes[TCP] + published->card_bytes[UCX];
}

static shoal_status look_up(sh_network *network, int peer, int carrier, sh_card *card) {
    const sh_job *job = &network->rank->job;
    int seat = sh_job_seat_of(job, peer);
    if (seat != SH_ELSEWHERE && atomic_load(&job->roster->seats[seat].fate) != SH_PRESENT)
        return sh_fail(SHOAL_PEER_FAILED, "its process has ended");
    address found = {0};
    pthread_mutex_lock(&network->look_up_lock);
    shoal_status status = sh_job_look_up(&network->rank->job, peer, &found, &card->bytes);
    pthread_mutex_unlock(&network->look_up_lock);
    if (status != SHOAL_OK || card->bytes == 0) return status;
    if (found.version != SH_WIRE_VERSION)
        return sh_fail(SHOAL_UNSUPPORTED,
                       "it runs another release of Shoal, with version %u of the protocol and not %d", found.version,
                       SH_WIRE_VERSION);
    if (card->bytes != length_of(&found) || found.card_bytes[carrier] > SH_CARD_BYTES)
        return sh_fail(SHOAL_SYSTEM, "its address is garbled");
    card->bytes = found.card_bytes[carrier];
    if (card->bytes == 0) return sh_fail(SHOAL_INVALID, "its SHOAL_TRANSPORT is not the same");
    memcpy(card->data, found.cards + (carrier == UCX ? found.card_bytes[TCP] : 0), card->bytes);
    return SHOAL_OK;
}

static shoal_status look_up_tcp(void *post, int peer, sh_card *card) {
    return look_up(network_of(post), peer, TCP, card);
}

static shoal_status look_up_ucx(void *post, int peer, sh_card *card) {
    return look_up(network_of(post), peer, UCX, card);
}

static void add_card(address *own, int carrier, const sh_card *card) {
    memcpy(own->cards + own->card_bytes[TCP], card->data, card->bytes);
    own->card_bytes[carrier] = (uint16_t)card->bytes;
}

static shoal_status open_carriers(sh_network *network, sh_receiver receiver, address *own) {
    const sh_rank *rank = network->rank;
    const sh_job *job = &rank->job;
    sh_carrier_place place = {job->rank,        job->size,       job->host_count == 1,
                              job->roster->key, &rank->settings, &network->control,
                              receiver,         look_up_tcp,     wake,
                              is_dead};
    sh_card card;
    int choice = rank->settings.transport;
    if (choice != SH_TRANSPORT_UCX) {
        SH_TRY(sh_tcp_open(&place, &network->carriers[TCP], &card));
        add_card(own, TCP, &card);
    }
    if (choice == SH_TRANSPORT_TCP || (choice == SH_TRANSPORT_AUTO && !sh_has_rdma_port())) return SHOAL_OK;
    place.look_up = look_up_ucx;
    sigset_t before = sh_own_threads_begin();
    shoal_status status =
        (choice == SH_TRANSPORT_UCX ? sh_ucx_open : sh_ucx_open_rdma)(&place, &network->carriers[UCX], &card);
    sh_own_threads_end(&before);
    if (status == SHOAL_OK) add_card(own, UCX, &card);
    if (status == SHOAL_OK || choice == SH_TRANSPORT_UCX) return status;
    if (job->seat == 0) sh_say("the host of rank %d has RDMA but uses TCP: %s", job->rank, sh_error_text());
    return SHOAL_OK;
}

shoal_status sh_network_open(sh_rank *rank, sh_receiver receiver) {
    sh_job *job = &rank->job;
    int choice = rank->settings.transport;
    if (choice == SH_TRANSPORT_SHM && job->host_count > 1)
        return sh_fail(SHOAL_INVALID, "SHOAL_TRANSPORT is shm, but the job spans %d hosts", job->host_count);
    if (job->size == 1 || (job->host_count == 1 && choice <= SH_TRANSPORT_SHM)) return SHOAL_OK;
    sh_network *network = rank->network = sh_allocate(sizeof *network);
    *network = (sh_network){.rank = rank,
                            .shares_memory = choice == SH_TRANSPORT_AUTO,
                            .contacts = sh_allocate_zeroed((size_t)job->size, sizeof(contact)),
                            .receiver = receiver,
                            .look_up_lock = PTHREAD_MUTEX_INITIALIZER};
    receiver.deliver = deliver;
    receiver.lost = lose;
    address own = {.version = SH_WIRE_VERSION};
    SH_TRY(sh_control_open(&network->control));
    SH_TRY(open_carriers(network, receiver, &own));
    SH_TRY(sh_job_publish(job, &own, length_of(&own)));
    return sh_control_start(&network->control);
}

static bool has_left(sh_network *network) {
    bool all = true;
    for (sh_carrier **each = network->carriers; each < network->carriers + CARRIERS; each++)
        if (*each) all &= (*each)->leave(*each);
    return all;
}

void sh_network_close(sh_network *network) {
    if (!network) return;
    uint64_t began = sh_now_ns(), waited_ns = 0;
    while (network->control.running && !has_left(network) && waited_ns < sh_host_timeout_ns(&network->rank->settings)) {
        sh_pause_ns(sh_clamp(waited_ns / 8, LEAVING_PAUSE_NS, 50 * LEAVING_PAUSE_NS));
        waited_ns = sh_now_ns() - began;
    }
    sh_control_stop(&network->control);
    for (sh_carrier **each = network->carriers; each < network->carriers + CARRIERS; each++)
        if (*each) (*each)->destroy(*each);
    sh_control_close(&network->control);
    free(network->contacts);
    free(network);
}

int sh_network_seat_of(const sh_network *network, int peer) {
    const sh_job *job = &network->rank->job;
    return network->shares_memory || peer == job->rank ? sh_job_seat_of(job, peer) : SH_ELSEWHERE;
}

SH_COLD static sh_carrier *find_route(sh_network *network, int peer) {
    sh_carrier *tcp = network->carriers[TCP], *ucx = network->carriers[UCX];
    if (!tcp || !ucx) return tcp ? tcp : ucx;
    sh_card card;
    return look_up(network, peer, UCX, &card) == SHOAL_OK && card.bytes && sh_ucx_connect(ucx, peer, &card) ? ucx : tcp;
}

ptrdiff_t sh_network_pass(sh_network *network, int peer, const sh_frame *frame, const sh_view *view, size_t offset,
                          size_t bytes) {
    contact *to = &network->contacts[peer];
    if (!to->route) {
        int seat = sh_network_seat_of(network, peer);
        if (seat != SH_ELSEWHERE) return sh_shm_send(network->rank->shm, seat, frame, view, offset, bytes);
        to->route = find_route(network, peer);
    }
    ptrdiff_t taken = to->route->send(to->route, peer, frame, view, offset, bytes);
    if (taken != SH_NO_ROOM) to->balance += weight_of(frame, (size_t)taken);
    return taken;
}

bool sh_network_poll(sh_network *network) {
    bool moved = sh_shm_poll(network->rank->shm);
    if (moved && ++network->looks % LOOKS_A_POLL) return true;
    for (sh_carrier **each = network->carriers; each < network->carriers + CARRIERS; each++)
        if (*each) moved |= (*each)->poll(*each);
    return moved;
}

void sh_network_set_asleep(sh_network *network, bool asleep) {
    for (sh_carrier **each = network->carriers; each < network->carriers + CARRIERS; each++)
        if (*each) (*each)->set_asleep(*each, asleep);
}

/* Returns how many hosts the members are on. */
static int number_hosts(const sh_job *job, const sh_members *members, int *host_of) {
    int *numbers = sh_allocate_zeroed((size_t)job->host_count, sizeof *numbers), hosts = 0;
    for (int member = 0; member < members->count; member++) {
        int *number = &numbers[sh_job_host_of(job, sh_members_at(members, member))];
        if (!*number) *number = ++hosts;
        host_of[member] = *number - 1;
    }
    free(numbers);
    return hosts;
}

static int hosts_for_plans(const sh_network *network, const sh_members *members) {
    return network->shares_memory ? members->hosts : members->count;
}

static void place_members(const sh_network *network, sh_members *members) {
    int *host_of = sh_allocate((size_t)members->count * sizeof *host_of);
    members->hosts = number_hosts(&network->rank->job, members, host_of);
    for (int member = 0; !network->shares_memory && member < members->count; member++) host_of[member] = member;
    sh_team team = {.size = members->count, .hosts = hosts_for_plans(network, members), .host_of = host_of};
    members->placement = sh_placement_create(&team);
    if (team.hosts > 1)
        members->host_of = host_of;
    else
        free(host_of);
}

void sh_network_place_team(const sh_network *network, sh_members *members, sh_team *team) {
    if (!members->hosts) place_members(network, members);
    team->hosts = hosts_for_plans(network, members);
    team->host_of = members->host_of;
    team->placement = members->placement;
    /* Members must agree on it, and each knows only its own host. */
    if (members->hosts > 1) team->crowded = false;
}
