# shellcheck shell=bash
# What the tests on the cluster share. $member is the program tests/boot/member.c.
source "$(dirname "${BASH_SOURCE[0]}")/../support/test.sh"
exec </dev/null
# The launchers and libpmix keep memory to the end.
export ASAN_OPTIONS=detect_leaks=0

# finds_hosts EXPECTED LAUNCH...: each rank's host and seat, as in "0.0 1.0 0.1".
finds_hosts() {
    local expected=$1
    shift
    exits 0 "$@" "$member"
    equal "$(grep '^rank ' <<<"$output" | sort | awk '{print $8 "." $12}' | paste -sd' ')" "$expected"
}

# hands_over LAUNCH...: given three ranks on h1, h2 and h2, the line means what it does on one host.
hands_over() {
    mkdir -p folder
    local show='echo "<$(hostname) $A $B $C $SHOAL_TRANSPORT ${PWD##*/} [$1] [$2]>"; exec "$0"'
    C=inherited SHOAL_TRANSPORT=auto exits 0 "$@" -x 'A=a  b' -x C -n 1 -env B '$own' -wdir folder sh -c "$show" "$member" \
        : -n 2 -- sh -c "$show" "$member" : ''
    printed '<h1 a  b $own inherited auto folder [] []>' '<h2 a  b  inherited auto folder [:] []>' \
        "rank 0 of 3 program 0 host 0" "rank 2 of 3 program 1 host 1"
}
