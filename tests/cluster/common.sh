# shellcheck shell=bash
# What the tests on the cluster share. Their last four arguments are programs: tests/boot/member.c, census.c in each
# binary interface, and examples/sum.c.
source "$(dirname "${BASH_SOURCE[0]}")/../support/test.sh"
member=${*: -4:1} censuses=("${@: -3:2}") native=${*: -1}
exec </dev/null
echo leak:libpmix >leaks
export LSAN_OPTIONS=suppressions=$PWD/leaks:print_suppressions=0

# finds_hosts EXPECTED LAUNCH...: each rank's host and local rank, as in "0.0 1.0 0.1".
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
    printed '<h1 a  b $own inherited auto folder [] []>' "<h2 a  b  inherited auto ${PWD##*/} [:] []>" \
        "rank 0 of 3 program 0 host 0" "rank 2 of 3 program 1 host 1"
}

# carries_streams LAUNCH...: given the hosts h1 and h2, with two slots each.
carries_streams() {
    local show='echo "$(hostname) $OMPI_COMM_WORLD_LOCAL_RANK/$MPI_LOCALNRANKS $(sleep 0.2; cksum)"'
    head -c 3000000 /dev/urandom >input
    exits 0 "$@" -n 3 --map-by node --stdin 1 -l -errfile-pattern errors.%r sh -c "$show; echo >&2 done" <input
    printed "[0] h1 0/2 $(cksum </dev/null)" "[1] h2 0/1 $(cksum <input)" "[2] h1 1/2 $(cksum </dev/null)"
    equal "$(<errors.1)" "[1] done"
    exits 0 "$@" -n 1 bash -c 'cksum > >(sleep 0.7; cat)' <input
    printed "$(cksum <input)"
    exits 0 "$@" -n 3 sh -c '[ "$(hostname)" = h1 ] || sleep 0.1' </dev/zero
}

# children_run_alone LAUNCH...: of five ranks.
children_run_alone() {
    exits 0 "$@" "$member" run "$member"
    equal "$(grep -c '^rank 0 of 1 ' <<<"$output"),$(grep -c '^rank . of 5 ' <<<"$output")" 5,5
}
