/* Frames over TCP: one connection for each pair of ranks that talk, made when either first sends. */
#ifndef SH_TRANSPORT_TCP_TCP_H
#define SH_TRANSPORT_TCP_TCP_H

#include "transport/network.h"

enum { SH_TCP_CARD_BYTES = 320 }; /* at most */

/* Starts to listen, and fills in the card that says where. Even on a failure there is a transport to destroy. */
shoal_status sh_tcp_open(const sh_network_place *place, sh_transport **transport, sh_card *card);

#endif
