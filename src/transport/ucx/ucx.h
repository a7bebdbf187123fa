/* Frames over UCX, which drives InfiniBand, RoCE and EFA. Its library is loaded only by a job that uses it. */
#ifndef SH_TRANSPORT_UCX_UCX_H
#define SH_TRANSPORT_UCX_UCX_H

#include "transport/network.h"

/* Whether this host has an RDMA port that is up, without which UCX is not worth asking. */
bool sh_has_rdma_port(void);

/* Before the control thread starts. Fails with SHOAL_UNSUPPORTED where the host or this build has no UCX. */
shoal_status sh_ucx_open(const sh_network_place *place, sh_transport **transport, sh_card *card);

/* The same, for RDMA alone. It also fails where UCX can use none. */
shoal_status sh_ucx_open_rdma(const sh_network_place *place, sh_transport **transport, sh_card *card);

/* Says whether UCX has a way to the peer with that card, as it has not to a host on another fabric. */
bool sh_ucx_connect(sh_transport *transport, int peer, const sh_card *card);

#endif
