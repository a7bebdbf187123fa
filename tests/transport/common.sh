# shellcheck shell=bash
# What the tests on the cluster share. Hydra starts each job, and keeps to the addresses that the cluster came with.
source "$(dirname "${BASH_SOURCE[0]}")/../cluster/common.sh"
needs mpiexec.hydra
# shellcheck disable=SC2034 # for the test
member=$1

# on HOSTS RANKS COMMAND...
on() { mpiexec.hydra -iface switch -hosts "$1" -n "$2" "${@:3}"; }

# second_network ADDRESS ADDRESS [FLAG]: gives h1 and h2 an interface eth1 on a cable of their own, with an address each.
second_network() {
    ip -n h1 link add eth1 type veth peer name eth1 netns h2
    ip -n h1 addr add "$1" dev eth1 "${@:3}"
    ip -n h2 addr add "$2" dev eth1 "${@:3}"
    ip -n h1 link set eth1 up
    ip -n h2 link set eth1 up
    for host in h1 h2; do until [[ $(ip -n $host -br link show eth1) == *" UP "* ]]; do sleep 0.05; done; done
}
