#!/bin/bash
# exits.sh CASE PROGRAM: ranks of lives.c that have used a session leave by _exit, under one way of running a job.
source "$(dirname "$0")/../support/test.sh"
program=$2 hosts=(--hosts "h1:1,h2:2,h3:1")
export CMOCKA_TEST_ABORT=1
exec </dev/null
echo leak:libpmix >leaks
# PMIx leaks from asprintf too, whose caller only the slow unwinder finds.
export LSAN_OPTIONS=suppressions=$PWD/leaks:print_suppressions=0
[[ $1 != srun ]] || LSAN_OPTIONS+=:fast_unwind_on_malloc=0

succeeds() {
    exits 0 "$@" "$program" all_exit_at_once
    exits 0 "$@" "$program" the_only_session_exits
    exits 0 "$@" "$program" some_exit_early
    printed "4 have done their part"
    not_printed "shoal:"
}

# reports "WAIT..." COMMAND...: the waits run side by side.
reports() {
    local waits=$1 jobs=()
    shift
    for wait in $waits; do
        (WAIT=$wait exits non-zero "$@" "$program" waits_in_vain && printed "finalized" "exit") &
        jobs+=($!)
    done
    for job in "${jobs[@]}"; do wait "$job"; done
}

still_fails() {
    exits non-zero "$@" "$program" exits_in_a_later_session
    exits 42 "$@" "$program" aborts_in_a_later_session
}

case $1 in
shm | tcp | ucx)
    export SHOAL_TRANSPORT=$1
    succeeds mpiexec -n 4
    reports "wildcard any probe any_probe send barrier" mpiexec -n 3
    still_fails mpiexec -n 3
    ;;
survive)
    for transport in shm tcp; do
        export SHOAL_TRANSPORT=$transport
        succeeds shoal run --survive -n 4
        reports "wildcard any barrier" shoal run --survive -n 3
    done
    ;;
record)
    for life in all_exit_at_once some_exit_early the_only_session_exits sessions; do
        exits 0 shoal run --record $life -n 4 "$program" $life
        exits 0 shoal replay $life
        not_printed "warning"
    done
    ;;
mpiexec.hydra | prterun)
    needs "$1"
    export SHOAL_HOST_TIMEOUT=2
    launch=(shoal run --engine "$1" -x LSAN_OPTIONS -x CMOCKA_TEST_ABORT "${hosts[@]}")
    succeeds "${launch[@]}"
    reports wildcard "${launch[@]}" -x WAIT=wildcard
    still_fails "${launch[@]}"
    succeeds "${launch[@]}" --survive
    [[ $1 != prterun ]] || succeeds prterun --allow-run-as-root -x SHOAL_HOST_TIMEOUT -x LSAN_OPTIONS \
        --bind-to none --host h1:1,h2:2,h3:1 -n 4
    ;;
srun)
    succeeds srun --mpi=pmix -N3 -n4
    succeeds salloc -Q -N3 -n4 shoal run
    ;;
esac
