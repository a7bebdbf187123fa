#!/usr/bin/env bash
# The example of `make demo` counts right, built by the build tree's own mpicc.
source "$(dirname "$0")/../support/test.sh"

mpicc -O2 "$source_root/examples/mpi/primes.c" -o primes
exits 0 mpiexec -n 3 ./primes 1000000
printed "3 ranks found 78498 primes below 1000000"
exits 0 ./primes 3
printed "found 1 primes"
exits 1 mpiexec -n 2 ./primes many
printed Usage
