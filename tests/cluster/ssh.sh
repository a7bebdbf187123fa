#!/usr/bin/env bash
# ssh.sh LAUNCHER PROGRAM...: inside the testbed, start-up under a launcher that reaches the hosts by ssh.
source "$(dirname "$0")/common.sh"
launcher=$1
needs "$launcher"

if [[ $launcher == mpiexec.hydra ]]; then
    cyclic=("$launcher" -hosts "h1,h2,h3" -n 5)
else
    cyclic=("$launcher" -x LSAN_OPTIONS --bind-to none --host "h1:2,h2:2,h3:1" --map-by node -n 5)
fi
finds_hosts "0.0 1.0 2.0 0.1 1.1" "${cyclic[@]}"
runs_every_interface 3 "${cyclic[@]}"
hands_over shoal run --engine "$launcher" --hosts h1:1,h2:2

# Open MPI's launcher would give the other ranks two seconds to end.
OMPI_MCA_odls_base_sigkill_timeout=0 exits 7 "${cyclic[@]}" "$member" abort 4 7
printed "rank 4 will abort"

if [[ $launcher == mpiexec.hydra ]]; then
    # What counts is whether ranks can share memory: not their host's name, nor where the launcher thinks they are.
    finds_hosts "0.0 0.1 0.2" "$launcher" -launcher fork -hosts h1,h2,h3 -n 3
    finds_hosts "0.0 1.0" "$launcher" -n 2 unshare --net
    exits non-zero "$launcher" -pmi-port -n 2 "$member"
    printed "one of 2 tasks"
    exits 124 shoal run --timeout 0.3 --hosts h1,h2 "$member" wait
fi
