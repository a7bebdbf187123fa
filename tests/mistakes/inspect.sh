#!/usr/bin/env bash
# inspect.sh PROGRAM: `shoal inspect` on a job of innocents.c.
source "$(dirname "$0")/common.sh"

start held 4
launcher=${started[held]}
trap 'touch "$scratch/go"; wait; rm -rf "$scratch"' EXIT
expected="rank 0: running
  rank 1: waiting for 1 s in MPI_Recv at $(at receive_from) for a receive from rank 0 with tag 7 in MPI_COMM_WORLD
  ranks 2-3: waiting for 1 s in MPI_Barrier at $(at held) for the barrier in MPI_COMM_WORLD"
until [[ $(shoal inspect "$launcher" 2>&1 | sed -E 's/for [1-9][0-9]* s/for 1 s/') == *"$expected" ]]; do
    kill -0 "$launcher" || fail "it never showed: $expected"
    sleep 0.1
done

exits 0 shoal inspect "$launcher"
printed "4 ranks on this host"
process=$(sed -n '1s/.* is process //p' <<<"$output")
exits 0 shoal inspect "$process"
printed "rank 0: running"

if [[ $UID == 0 ]] && command -v setpriv >/dev/null; then
    cp "$(dirname "$(command -v shoal)")/../libexec/shoal/shoal-inspect" .
    chmod a+rx . shoal-inspect
    ASAN_OPTIONS=detect_leaks=0 exits 1 setpriv --reuid 65534 --regid 65534 --clear-groups ./shoal-inspect "$process"
    printed "must be one of yours: Permission denied"
fi
touch go
passed held

exits 1 shoal inspect $$
printed "no part of a job"
exits 2 shoal inspect job
printed 'not "job"'
