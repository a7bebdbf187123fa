#!/bin/bash
# companions.sh PROGRAM: MPICH's extensions, and the libraries for Fortran and C++ that its wrappers link.
source "$(dirname "$0")/../support/test.sh"

exits 0 "$1"
exits 1 "$1" hook
printed "MPII_Op_set_cxx: Shoal does not support"

# Those of them that are installed must find every symbol in Shoal.
for library in "$(cc -print-file-name=libmpichfort.so.12)" "$(cc -print-file-name=libmpichcxx.so.12)" \
    "${SHOAL_TEST_MPICH:-none}"/lib/libmpi{fort,cxx}.so.12; do
    [[ -e $library ]] || continue
    exits 0 mpiexec --abi mpich -n 1 ldd -r "$library"
    not_printed "undefined symbol"
done
