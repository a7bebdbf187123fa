#!/usr/bin/env bash
# A binary linked to MPICH runs on Shoal with --abi mpich, and is stopped without it.
source "$(dirname "$0")/common.sh"
library=$(cc -print-file-name=libmpich.so.12)
[[ $library == /* ]] || skip "MPICH is not installed"

# Like conda's binaries it has an RPATH, which the loader prefers to LD_LIBRARY_PATH.
build=$(dirname "$(command -v mpiexec)")/..
cc -o census -I"$source_root/src/mpi/mpich" -I"$build/include" -I"$build/generated" \
    "$source_root/tests/cluster/census.c" "$library" -Wl,--disable-new-dtags,-rpath,"${library%/*}"

exits 0 mpiexec --abi mpich -n 1 ./census : -n 2 sh -c ./census
equal "$output" "Shoal: 3 ranks on 1 hosts, the last of program 1"
UCX_TLS=self,sm exits 1 mpiexec -n 2 ./census
printed "uses MPICH" "--abi mpich"
not_printed "1 ranks"

home=$(dirname "$(command -v shoal)")/..
mkdir -p "a prefix"/{bin,lib}
cp "$home/bin/shoal" "a prefix/bin"
exits 1 "a prefix/bin/shoal" run --abi mpich -n 2 ./census
printed "--abi mpich needs"
cp -a "$home/lib/shoal" "a prefix/lib"
exits 0 "a prefix/bin/shoal" run --abi mpich -n 2 ./census
equal "$output" "Shoal: 2 ranks on 1 hosts, the last of program 0"
