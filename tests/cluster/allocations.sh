#!/usr/bin/env bash
# allocations.sh PROGRAM...: inside the testbed, a job gets the size and the place that were asked of Slurm, whatever
# it has inherited.
source "$(dirname "$0")/common.sh"
needs script
export member SHELL=/bin/sh
seq 8 >rows.csv

# in_batch SCRIPT SUBMIT...: runs the script as a batch job, and keeps what it printed in $output.
in_batch() {
    rm -f ended
    printf '#!/bin/bash\nexec >printed 2>&1\nhosts() { shoal run -l "$@" hostname | sort | cut -c5- | paste -sd,; }\n%s\ntouch ended' "$1" >job
    "${@:2}" job >/dev/null
    until [[ -e ended ]]; do sleep 0.05; done
    output=$(<printed)
}

in_batch 'hosts; hosts -n 4 -ppn 3; OMP_NUM_THREADS=2 hosts; "$member"; shoal kmeans -k 2 --json rows.csv' \
    srun -n1 --mpi=pmix sbatch -N2 --exclusive
printed h1,h1,h1,h1,h2,h2,h2,h2$'\n'h1,h1,h1,h2$'\n'h1,h1,h2,h2$'\n'"rank 0 of 1" '"workers": 8'

in_batch 'hosts; hosts -n 3; shoal run "$member"; srun --het-group=0,1 --mpi=pmix "$member" | wc -l
    echo text | shoal run --stdin 3 -l cat; echo text | shoal run -l cat
    shoal run -l printenv SLURM_CPUS_PER_TASK' sbatch -N1 -n2 -c2 : -N2 -n3
printed h1,h1,h2,h2,h3$'\n'h1,h1,h2$'\n' "rank 4 of 5 program 0 host 2 of 3" $'\n5\n' "input only to the first part" "[0] text" "[1] 2" "[2] 1"

if (($(nproc) > 1)); then
    in_batch 'shoal run sh -c "echo \$((\$(nproc) > 1))"' sbatch -N2 --ntasks-per-node=1 -c2
    equal "$output" $'1\n1'
fi

# In an interactive shell a program is alone, and what srun starts from there is not.
for protocol in pmix pmi2; do
    cat >typed <<'END'
{ "$member"; shoal kmeans -k 2 --json rows.csv; shoal run hostname | sort | paste -sd,
srun --overlap -n2 "$member"; srun --overlap -n2 --mpi=none "$member"; } >printed 2>&1 </dev/null; exit 0
END
    exits 0 script --quiet --return --command "srun -N2 -n2 --mpi=$protocol --pty bash --norc" /dev/null <typed
    output=$(<printed)
    printed "rank 0 of 1 " '"workers": 2' h1,h2 "rank 1 of 2 " "one of 2 tasks"
    equal "$(grep -c "rank 0 of 1 " printed)" 1
done
