#!/usr/bin/env bash
# The benchmark's source builds with one command, and refuses what only `shoal bench` can do.
source "$(dirname "$0")/support.sh"

mpicc "$source_root"/bench/*.c -o bench
exits 0 mpiexec -n 2 ./bench --csv --sizes 8 --seconds 0 latency scan
equal "$(column 1-3)" "latency,2,8 scan,2,8"

exits 2 mpiexec -n 2 ./bench -n 3
printed "-n asks for 3 ranks, but the launcher started 2"
exits 2 ./bench --native
printed "built with MPI alone"
exits 1 sh -c './bench --seconds 0 barrier >/dev/full'
printed "cannot write the results"
