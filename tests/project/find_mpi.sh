#!/usr/bin/env bash
# find_mpi.sh PREFIX: CMake's FindMPI finds Shoal on the PATH, for C and for C++.
source "$(dirname "$0")/support.sh"
prefix=$1

exits 0 env PATH="$prefix/bin:$PATH" cmake -S "$outside/find_mpi" -B .
printed "Found MPI_C: $prefix/lib/libmpi_abi" "Found MPI_CXX: $prefix/lib/libmpi_abi"
exits 0 cmake --build .
exits 0 ctest --no-tests=error
loads mpi libmpi_abi.so.1
runs "$prefix" ./mpi ./mpi_cpp
