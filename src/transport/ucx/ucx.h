/* Frames over UCX, which drives InfiniBand, RoCE and EFA. Its library is loaded only by a job that uses it. */
#ifndef SH_TRANSPORT_UCX_UCX_H
#define SH_TRANSPORT_UCX_UCX_H

#include "transport/carrier.h"

/* Whether this host has an RDMA port that is up. */
bool sh_has_rdma_port(void);

/* Before the control thread starts. Fails with SHOAL_UNSUPPORTED where the host or this build has no UCX. */
shoal_status sh_ucx_open(const sh_carrier_place *place, sh_carrier **carrier, sh_card *card);

#endif
