#!/bin/bash
# hosts.sh CASE PROGRAM, on the test cluster: deaths across hosts under an engine, cuts, or a storm of either.
source "$(dirname "$0")/../support/test.sh"
program=$2 hosts=(--hosts "h1:2,h2:2,h3:2")
PATH=$PATH:/usr/sbin
exec </dev/null
echo leak:libpmix >leaks
export LSAN_OPTIONS=suppressions=$PWD/leaks:print_suppressions=0
launch=(shoal run --survive -x LSAN_OPTIONS)

await() { for file; do until [[ -s $file ]]; do ((SECONDS < 100)) || fail "$file never came"; sleep 0.05; done; done; }
saw() { for rank; do equal "$(<"survivors.$rank")" "$*"; done; }

# Under each engine, rank 0 dies and all of one host.
case $1 in
srun)
    exits 0 salloc -N3 -n6 "${launch[@]}" "${hosts[@]}" "$program" 0 4 5
    printed "shoal: on h1, rank 0 was killed by SIGKILL" "shoal: on h3, rank 5 was killed by SIGKILL"
    saw 1 2 3
    exits 137 salloc -N3 -n6 "${launch[@]}" --hosts h1:1,h2:1 "$program" 0 1
    printed "no rank has survived"
    # Left to itself, srun would let the others wait.
    exits non-zero srun --mpi=pmi2 -N1 -n3 "$program" 0
    printed "on h1, rank 0 has ended without finalizing"
    ;;
prterun)
    needs prterun
    exits 0 "${launch[@]}" --engine prterun "${hosts[@]}" "$program" 0 4 5
    saw 1 2 3
    exits 137 "${launch[@]}" --engine prterun --hosts h1:1,h2:1 "$program" 0 1
    printed "no rank has survived"
    ;;
mpiexec.hydra)
    needs mpiexec.hydra
    exits 0 "${launch[@]}" "${hosts[@]}" "$program" 0 4 5
    printed "shoal: on h1, rank 0 was killed by SIGKILL" "shoal: on h3, rank 5 was killed by SIGKILL"
    saw 1 2 3
    exits non-zero "${launch[@]}" --hosts h1:1,h2:1 "$program" 0 1
    printed "no rank has survived"
    ;;
storm)
    needs mpiexec.hydra
    STORM_HOSTS=h1,h2,h3 "$program" 1 6 "${program}_native" "${program}_mpi"
    ;;
storm_of_cuts)
    needs mpiexec.hydra nft
    STORM_HOSTS=h1,h2,h3 STORM_CUTS=$here/link SHOAL_HOST_TIMEOUT=1 "$program" 1 2 "${program}_native" "${program}_mpi"
    ;;
cuts)
    needs mpiexec.hydra nft
    # An expelled rank's neighbour stays.
    exits 0 "${launch[@]}" "${hosts[@]}" "$program" 4-0
    printed "rank 4 is expelled"
    saw 0 1 2 3 5

    # A cut that heals in time costs nothing.
    rm ready.* survivors.*
    "${launch[@]}" "${hosts[@]}" "$program" &
    await ready.{0..5}
    "$here/link" cut 1 2 && sleep 0.3 && "$here/link" heal
    touch enough
    wait $!
    saw 0 1 2 3 4 5

    # The coordinator's host no longer hears h3, and h2 hears both.
    rm ready.* survivors.* enough
    SHOAL_HOST_TIMEOUT=1 "${launch[@]}" "${hosts[@]}" "$program" &
    await ready.{0..5}
    "$here/link" cut 3 1
    wait $!
    saw 0 1 2 3
    equal "$(echo survivors.*)" "$(echo survivors.{0..3})"
    ;;
partition)
    needs mpiexec.hydra
    touch stop
    SHOAL_HOST_TIMEOUT=1 "${launch[@]}" "${hosts[@]}" "$program" 2>errors &
    # A rank that is silent for longer than the time-out, on a host that answers, stays in.
    await stopped.5
    sleep 2.5
    until [[ -s ready.5 ]]; do kill -CONT "$(<stopped.5)" && sleep 0.05; done
    await ready.{0..5}
    ip link set to-h1 down
    began=$EPOCHREALTIME
    await survivors.{0..5}
    echo "both sides went on after $(((${EPOCHREALTIME/./} - ${began/./}) / 1000)) ms"
    ip link set to-h1 up
    saw 0 1
    saw 2 3 4 5
    wait $!
    equal "$(grep -o 'rank . has finished on a side of .' errors)" "rank 0 has finished on a side of 2"
    ;;
esac
