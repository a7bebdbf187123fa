#!/usr/bin/env bash
# addresses.sh MEMBER: on the cluster, TCP finds an address that works, or keeps to the one that it is given.
source "$(dirname "$0")/common.sh"

second_network fd77::1/64 fd77::2/64 nodad
SHOAL_INTERFACE=eth1 SHOAL_PORTS=41000-41001 exits 0 on h1:2,h2:2 4 "$member"
printed "rank 0 listens fd77::1 4100" "rank 3 listens fd77::2 4100" "rank 1 talks fd77::1"
not_printed 10.77.
SHOAL_INTERFACE="none0, 10.77.0.0/16" exits 0 on h1,h2 2 "$member"
printed "rank 1 talks 10.77.0.2"
not_printed fd77
SHOAL_PORTS=41000 exits non-zero on h1:2,h2 3 "$member"
printed "SHOAL_PORTS is 41000-41000, and none of them is free"
SHOAL_TRANSPORT=shm exits non-zero on h1,h2 2 "$member"
printed "SHOAL_TRANSPORT is shm, but the job spans 2 hosts"

# Before the cluster's own interface each host now has one that is down, a bridge with the same address as everywhere
# else, and one that swallows every packet. All use the same port, and no host's name resolves.
for number in 1 2; do
    ip -n h$number -batch - <<END
link add down0 index 201 type veth peer name down1 index 202
addr add 10.5.0.$number/24 dev down0
link add docker0 index 203 up type bridge
link add inner0 index 204 master docker0 type veth peer name inner1 index 205
addr add 172.17.0.1/16 dev docker0
link add void0 index 206 type veth peer name void1 index 207
addr add 10.6.0.$number/24 dev void0
link set inner0 up
link set inner1 up
link set void0 up
link set void1 up
link del eth0
END
    ip link add to-h$number master switch up type veth peer name eth0 index 300 netns h$number
    printf '%s\n' "addr add 10.77.0.$number/24 dev eth0" "link set eth0 up" | ip -n h$number -batch -
done
ip -n h1 link del eth1
ip neigh flush dev switch
for host in h1 h2; do until (($(ip -n $host -br addr | grep -c ' UP  *1[07]') == 3)); do sleep 0.05; done; done
SHOAL_PORTS=41000 exits 0 on h1,h2 2 sh -c 'hostname nowhere.invalid; exec "$0"' "$member"
printed "rank 0 listens 172.17.0.1" "rank 0 listens 10.6.0.1" "rank 1 talks 10.77.0.2"
not_printed 10.5.0.

SHOAL_INTERFACE=void0,docker0 SHOAL_HOST_TIMEOUT=1 exits non-zero on h1,h2 2 "$member"
printed "has lost rank" "cannot be reached over TCP at 10.6.0." "; at 172.17.0.1"
