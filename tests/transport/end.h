/* The ends of a transport, all in one process, each with its own control thread and no core above it.
 * An end sends numbered messages whose bytes follow from their number, and checks those that it gets. */
#ifndef SH_TESTS_TRANSPORT_END_H
#define SH_TESTS_TRANSPORT_END_H

#include "support/test.h"
#include "transport/network.h"

enum { ENDS = 5, LONGEST_BYTES = 3 << 20 };

typedef struct flow {
    size_t messages; /* that are complete */
    size_t bytes, moved;
    bool is_open;
} flow;

typedef struct end {
    int rank;
    sh_control control;
    sh_transport *transport;
    flow to[ENDS], from[ENDS];
    char *landing;       /* the window that it offers */
    size_t landed_bytes; /* that came through it */
    int losses[ENDS], goodbyes[ENDS];
    char cause[SH_ERROR_TEXT_BYTES]; /* of the last loss */
    _Atomic uint32_t wakes;
    sh_network_address address;
    atomic_bool is_published;
} end;

extern end ends[ENDS];
extern shoal_status (*open_transport)(const sh_network_place *, sh_transport **, sh_network_address *);
shoal_status open_shared_memory(const sh_network_place *place, sh_transport **transport, sh_network_address *address);
extern const uint8_t SECRET[SH_SECRET_BYTES], OTHER_SECRET[SH_SECRET_BYTES];

end *end_open(int rank, const uint8_t *secret);

/* Goes without a word, as if killed. */
void end_drop(end *self);
int ends_drop(void **state);

/* Begins a message of that size unless one is under way, and sends while there is room. Says whether it has all gone.
 */
bool end_push(end *self, int peer, size_t bytes);
bool end_poll(end *self);

/* Polls both until the message has arrived. */
void end_pass(end *from, end *to, size_t bytes);

#endif
