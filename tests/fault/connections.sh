#!/bin/bash
# connections.sh OUTLIVE: whom broken connections cost, among ranks of one host that talk over TCP.
source "$(dirname "$0")/../support/test.sh"
program=$1
export SHOAL_TRANSPORT=tcp

# breaking RANKS A-B...
breaking() {
    rm -f survivors.*
    exits 0 shoal run --survive -n "$1" "$program" "${@:2}"
}

# sides SIDE...: the groups in which ranks have finished, all of whose members have.
sides() {
    equal "$(sort -u survivors.*)" "$(printf '%s\n' "$@")"
    equal "$(cat survivors.* | wc -l)" "$(wc -w <<<"$*")"
}

breaking 5 3-2
printed "rank 3 is expelled, and ends: it has lost rank 2"
sides "0 1 2 4"

breaking 3 0-1
sides "0 2"

# The coordinator would win a tie, but reaches fewer.
breaking 5 0-1 0-2 0-3
printed "rank 0 is expelled" "reaches 4 ranks to its 2"
sides "1 2 3 4"

breaking 7 0-1 3-2
equal "$(grep -c "is expelled" <<<"$output") $(sort -u survivors.* | wc -w)" "2 5"
not_printed "no majority"

# Nobody is left to tell rank 0 that the others live.
breaking 4 0-1 0-2 0-3
printed "rank 0 has finished on a side of 1 that holds no majority"
sides "0" "1 2 3"

touch circle
breaking 3 0-1
sides "0 2"
