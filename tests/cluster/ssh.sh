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
children_run_alone "${cyclic[@]}"
run=(shoal run --engine "$launcher" -x LSAN_OPTIONS --hosts "h1:2,h2:2")
carries_streams "${run[@]}"
"${run[@]}" sh -c 'seq -f "line %g" 20000 >&2' 2>errors
equal "$(grep -cx 'line [0-9]*' errors)" 80000
exits 7 env OMPI_MCA_odls_base_sigkill_timeout=0 "${run[@]}" "$member" abort 3 7
printed "rank 3 will abort"
if (($(nproc) > 1)); then
    exits 0 "${run[@]}" --use-hwthread-cpus --map-by node:PE=1 --report-bindings true
    equal "$(grep -o 'h[12], rank . is bound to CPU .*' <<<"$output" | sed 's/rank .//' | sort -u | wc -l)" 4
fi

# Open MPI's launcher would give the other ranks two seconds to end.
OMPI_MCA_odls_base_sigkill_timeout=0 exits 7 "${cyclic[@]}" "$member" abort 4 7
printed "rank 4 will abort"

if [[ $launcher == mpiexec.hydra ]]; then
    # What counts is whether ranks can share memory: not their host's name, nor where the launcher thinks they are.
    finds_hosts "0.0 0.1 0.2" "$launcher" -launcher fork -hosts h1,h2,h3 -n 3
    finds_hosts "0.0 1.0" "$launcher" -n 2 unshare --net
    exits non-zero "$launcher" -pmi-port -n 2 "$member"
    printed "one of 2 tasks"
    finds_hosts "0.0 1.0 1.1 0.1" shoal run --stdin 2 -H h1 -n 1 "$member" : -H h2 -n 2 "$member" : -H h1 -n 1
    exits 0 "${run[@]}" sh -c 'sleep 1000 >/dev/null 2>&1 &'
    exits 124 shoal run --timeout 0.3 --hosts h1,h2 "$member" wait
fi

# A host with other sockets than the launcher's refuses a number of ranks for each socket.
if [[ $launcher == orterun ]] && (($(nproc) > 1)); then
    cpus=$(nproc --all) own=$(mpiexec -npersocket 1 echo | wc -l)
    ((own > 1)) && other="pack:1 core:$cpus pu:1" || other="pack:$cpus core:1 pu:1"
    printf '#!/bin/sh\nexec env -u HWLOC_SYNTHETIC orterun --mca odls_base_sigkill_timeout 0 "$@"\n' >orterun
    chmod +x orterun
    HWLOC_SYNTHETIC=$other exits 2 shoal run --engine ./orterun --hosts h1 -npersocket 1 true
    printed "where hosts differ from the launcher's"
fi
