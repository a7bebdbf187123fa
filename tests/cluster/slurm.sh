#!/usr/bin/env bash
# slurm.sh PROGRAM...: inside the testbed, start-up under srun, and the hand-over to it.
source "$(dirname "$0")/common.sh"

cyclic=(srun --mpi=pmi2 -N3 -n5 --distribution=cyclic)
uneven=(srun --mpi=pmix -n5 --distribution=arbitrary --nodelist "h1,h2,h2,h2,h1")
finds_hosts "0.0 1.0 2.0 0.1 1.1" "${cyclic[@]}"
finds_hosts "0.0 1.0 1.1 1.2 0.1" "${uneven[@]}"
runs_every_interface 3 "${cyclic[@]}"
runs_every_interface 2 "${uneven[@]}"

exits non-zero srun --mpi=none -N2 "$member"
printed "one of 2 tasks" "--mpi=pmi2"
not_printed "rank 0 of 1"
finds_hosts "0.0 0.0" srun --mpi=none -N2 shoal run -n 1

finds_hosts "0.0 0.1 1.0 1.1" salloc -N2 --ntasks-per-node=2 shoal run
hands_over salloc -N3 shoal run --hosts h1:1,h2:2
exits non-zero salloc -N3 -n3 shoal run "$member" crash 1
printed "task 1: Killed" "shoal: on h2, rank 1 was killed by SIGKILL"
children_run_alone "${cyclic[@]}"
children_run_alone "${uneven[@]}"
carries_streams salloc -N2 shoal run --hosts h1:2,h2:2
