#!/usr/bin/env bash
# hosts.sh MEMBER MESSAGES COLLECTIVES NETWORK...: on the cluster, the core's suites with shared memory and a network
# at once, for cyclic and uneven placements.
source "$(dirname "$0")/common.sh"
messages=$2 collectives=$3
export CMOCKA_TEST_ABORT=1

exits 0 on h1,h2,h3 5 "$messages"
exits 0 on h1,h2,h3 7 "$collectives"
exits 0 on h1:1,h2:3 4 "$collectives"
exits 0 on h1:2,h2 3 "$member" mixed
printed "woken from nearby" "woken from afar"

[[ ${*:4} == *ucx* ]] || exit 0
# h1 and h2 seem to have an RDMA port, so they use UCX with each other, and TCP with h3. Only UCX may use eth1.
second_network 10.9.0.1/24 10.9.0.2/24
cat >with-port <<'END'
mount -t sysfs sysfs /sys
if [ "$(hostname)" != h3 ]; then
    mkdir "$PMI_RANK.class"
    mount --rbind /sys/class "$PMI_RANK.class"
    mount -t tmpfs tmpfs /sys/class
    mkdir -p /sys/class/net /sys/class/infiniband/card0/ports/1
    mount --bind "$PMI_RANK.class/net" /sys/class/net
    echo "4: ACTIVE" >/sys/class/infiniband/card0/ports/1/state
fi
exec "$@"
END
SHOAL_INTERFACE=eth0 UCX_TLS=tcp UCX_NET_DEVICES=eth1 exits 0 on h1,h2,h3 4 unshare --mount sh -e with-port "$member"
printed "rank 1 talks 10.9.0.2" "rank 1 talks 10.77.0.2" "rank 3 sees 3 hosts"
rmdir ./*.class
UCX_TLS=none exits 0 on h1,h2 2 unshare --mount sh -e with-port "$member"
printed "the host of rank 0 has RDMA but uses TCP" "rank 1 talks 10."
