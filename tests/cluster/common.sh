# shellcheck shell=bash
# What the tests on the cluster share. Their last four arguments are programs: tests/boot/member.c, census.c in each
# binary interface, and examples/sum.c.
source "$(dirname "${BASH_SOURCE[0]}")/../support/test.sh"
member=${*: -4:1} censuses=("${@: -3:2}") native=${*: -1}
exec </dev/null
echo leak:libpmix >leaks
export LSAN_OPTIONS=suppressions=$PWD/leaks:print_suppressions=0

# finds_hosts EXPECTED LAUNCH...: each rank's host and seat, as in "0.0 1.0 0.1".
finds_hosts() {
    local expected=$1
    shift
    exits 0 "$@" "$member"
    equal "$(grep '^rank ' <<<"$output" | sort | awk '{print $8 "." $12}' | paste -sd' ')" "$expected"
}

# runs_every_interface HOSTS LAUNCH...: of five ranks.
runs_every_interface() {
    local hosts=$1
    shift
    for census in "${censuses[@]}"; do
        exits 0 "$@" "$census"
        printed "Shoal: 5 ranks on $hosts hosts"
    done
    exits 0 "$@" "$native"
    printed "task0: the sum is 15" "task4: the sum is 15"
}

# hands_over LAUNCH...: given three ranks on h1, h2 and h2, the line means what it does on one host.
hands_over() {
    mkdir -p folder
    local show='echo "<$(hostname) $A $B $C $SHOAL_TRANSPORT ${PWD##*/} [$1] [$2]>"; exec "$0"'
    C=inherited SHOAL_TRANSPORT=auto exits 0 "$@" -x 'A=a  b' -x C -x LSAN_OPTIONS -n 1 -env B '$own' -wdir folder sh -c "$show" "$member" \
        : -n 2 -- sh -c "$show" "$member" : ''
    printed '<h1 a  b $own inherited auto folder [] []>' '<h2 a  b  inherited auto folder [:] []>' \
        "rank 0 of 3 program 0 host 0" "rank 2 of 3 program 1 host 1"
}
