#!/bin/bash
# endings.sh MEMBER: how a job asks to survive, and what `shoal run` makes of it. A second argument makes MEMBER insist.
source "$(dirname "$0")/../support/test.sh"
member=$1
export CMOCKA_TEST_ABORT=1

finished() { equal "$(grep -o '[0-9] is done' <<<"$output" | cut -c1 | sort | paste -sd' ')" "$*"; }

exits 0 shoal run --survive -n 4 "$member" crash
printed "shoal: on $HOSTNAME, rank 0 was killed by SIGTERM"
finished 1 2 3
SHOAL_SURVIVE=1 exits 0 shoal run -n 4 "$member" crash
finished 1 2 3
exits 0 shoal run -n 4 "$member" crash insist
finished 1 2 3
exits 143 shoal run -n 4 "$member" crash
finished

for survival in 0 1; do
    SHOAL_SURVIVE=$survival exits 0 shoal run -n 3 "$member" resume
    finished 0 1 2
done

# Ranks that never join, or whose script outlives them.
exits 0 shoal run --survive -n 1 true : -n 2 "$member" outlast
printed "rank 0 exited without initializing"
finished 1 2
exits 0 shoal run --survive -n 2 "$member" outlast : -n 1 sh -c 'exit 3'
finished 0 1
exits 0 shoal run --survive -n 1 sh -c '"$0" outlast && touch over' "$member" \
    : -n 1 sh -c '"$0" perish; until [ -e over ]; do sleep 0.01; done' "$member"
finished 0

exits 137 shoal run --survive -n 2 "$member" perish
printed "no rank has survived"
exits 3 shoal run --survive -n 2 sh -c '"$0"; exit 3' "$member"
exits 1 shoal run -n 1 "$member" : -n 1 "$member" nothing insist
printed "some ranks have joined the job to survive deaths and some not"

exits 0 shoal run -n 2 "$member" threads
printed "1 threads, survives 0"
