#!/usr/bin/env bash
# Runs many_communicators.c, and its reductions twice more on six ranks, where they must give the same bits.
set -euo pipefail
export CMOCKA_TEST_ABORT=1

digest() { mpiexec -n 6 "$1" 'reductions*' | grep digest; }

# A revocation costs a system call for each pair of ranks on a network.
mpiexec -n "$([[ $SHOAL_TRANSPORT == shm ]] && echo 3 || echo 2)" "$1"
first=$(digest "$1")
second=$(digest "$1")
echo "$first, then $second"
[[ $first == "$second" ]]
