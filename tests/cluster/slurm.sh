#!/usr/bin/env bash
# slurm.sh MEMBER: inside the testbed, start-up under srun, and the hand-over to it.
source "$(dirname "$0")/common.sh"
member=$1

finds_hosts "0.0 1.0 2.0 0.1 1.1" srun --mpi=pmi2 -N3 -n5 --distribution=cyclic
finds_hosts "0.0 1.0 1.1 1.2 0.1" srun --mpi=pmix -n5 --distribution=arbitrary --nodelist=h1,h2,h2,h2,h1
exits non-zero srun --mpi=none -N2 "$member"
printed "one of 2 tasks" "--mpi=pmi2"
not_printed "rank 0 of 1"
finds_hosts "0.0 0.0" srun --mpi=none -N2 shoal run -n 1

finds_hosts "0.0 0.1 1.0 1.1" salloc -N2 --ntasks-per-node=2 shoal run
hands_over salloc -N3 shoal run --hosts h1:1,h2:2
exits non-zero salloc -N3 shoal run "$member" crash 1
printed "task 1: Killed"
