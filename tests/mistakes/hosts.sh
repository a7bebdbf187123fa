#!/usr/bin/env bash
# hosts.sh DEADLOCKS MISMATCHES INNOCENTS: inside the testbed, with shared memory and a network at once.
source "$(dirname "$0")/common.sh"
needs mpiexec.hydra

# across NAME RANKS PROGRAM: cyclic over three hosts.
across() {
    timeout 60 mpiexec.hydra -hosts h1,h2,h3 -n "$2" "$3" "$1" >"$1.out" 2>&1 &
    started[$1]=$!
}

across cycle 5 "$1"
across skipped 7 "$1"
across among_some 6 "$1"
across returned 4 "$1"
across count 5 "$2"
across computes 5 "$3"
across relays 7 "$3"
reported cycle "5 of 5 ranks" "rank 4 waits in MPI_Recv at $(at receive_from) for a receive from rank 0"
reported skipped "rank 2 waits in MPI_Recv" "which needs rank 2"
reported among_some "2 of 6 ranks" "rank 4 waits" "rank 5 waits"
reported count "disagree on the byte count"
passed returned computes relays

across in_flight 3 "$3"
until [[ -e connected ]]; do
    kill -0 "${started[in_flight]}"
    sleep 0.02
done
ip -n h2 route add blackhole 10.77.0.3
touch cut
sleep 1.5
ip -n h2 route del blackhole 10.77.0.3
passed in_flight
