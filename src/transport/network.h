/* What a transport between hosts, TCP or UCX, needs beyond transport.h. Each rank publishes an address for it, and
 * looks up those of only the peers that it sends to. Calls on it are made without the control thread's lock. */
#ifndef SH_TRANSPORT_NETWORK_H
#define SH_TRANSPORT_NETWORK_H

#include "base/settings.h"
#include "transport/control.h"
#include "transport/seal.h"
#include "transport/transport.h"

enum {
    SH_WIRE_VERSION = 2, /* raised with any change to addresses, to the handshake or to active messages */
    SH_CARD_BYTES = 3584,
};

typedef struct sh_card {
    size_t bytes;
    _Alignas(uint64_t) char data[SH_CARD_BYTES];
} sh_card;

/* Who this rank is, and what it does for the transport. The functions get the receiver's owner. */
typedef struct sh_network_place {
    int rank, size;
    bool one_host;         /* the whole job, which then has no business with any real network */
    const uint8_t *secret; /* SH_SECRET_BYTES that only the job's ranks know */
    const sh_settings *settings;
    sh_control *control;
    sh_receiver receiver;
    /* The address has no bytes where the peer has yet to publish it. It may wait for the launcher, so the control
     * thread calls it, without the lock. */
    shoal_status (*look_up)(void *owner, int peer, sh_card *card);
    /* Ends the rank's sleep. Any thread may call it. */
    void (*wake)(void *owner);
    /* Whether the rank knows the peer to be dead, as the transport may not yet. Null where it knows no more. */
    bool (*is_dead)(void *owner, int peer);
} sh_network_place;

/* For a handler on the control thread, whose lock it lets go meanwhile. */
static inline shoal_status sh_card_look_up(const sh_network_place *place, int peer, sh_card *card) {
    sh_control_unlock(place->control);
    shoal_status status = place->look_up(place->receiver.owner, peer, card);
    sh_control_lock(place->control);
    return status;
}

static inline bool sh_is_known_dead(const sh_network_place *place, int peer) {
    return place->is_dead && place->is_dead(place->receiver.owner, peer);
}

/* The time for which a host may be silent before its ranks are lost. */
static inline uint64_t sh_host_timeout_ns(const sh_settings *settings) {
    return (uint64_t)settings->host_timeout_seconds * SH_SECOND_NS;
}

/* How long to wait before looking again for an address that has been missing for this long. */
static inline uint64_t sh_card_patience_ns(uint64_t waited_ns) {
    return sh_clamp(waited_ns / 8, 200 * SH_MICROSECOND_NS, 50 * SH_MILLISECOND_NS);
}

#endif
