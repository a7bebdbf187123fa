#!/usr/bin/env bash
# hosts.sh MEMBER MESSAGES COLLECTIVES: on the cluster, the core's suites with shared memory and a network
# at once, for cyclic and uneven placements.
source "$(dirname "$0")/common.sh"
messages=$2 collectives=$3
export CMOCKA_TEST_ABORT=1

exits 0 on h1,h2,h3 5 "$messages"
exits 0 on h1,h2,h3 7 "$collectives"
exits 0 on h1:1,h2:3 4 "$collectives"
exits 0 on h1:2,h2 3 "$member" mixed
printed "woken from nearby" "woken from afar"
