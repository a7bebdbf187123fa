#!/bin/bash
# companions.sh PROGRAM: MPICH's extensions, and the libraries for Fortran and C++ that its wrappers link.
source "$(dirname "$0")/../support/test.sh"

exits 0 "$1"
exits 1 "$1" hook
printed "MPII_Op_set_cxx: Shoal does not support"

cat >fortran.c <<END
void mpi_init_(int *error), mpi_finalize_(int *error);
int main(void) {
    int first, last;
    mpi_init_(&first), mpi_finalize_(&last);
    return first || last;
}
END

# They must find every symbol in Shoal, and keep their own.
libraries=("$(cc -print-file-name=libmpichfort.so.12)" "$(cc -print-file-name=libmpichcxx.so.12)")
[[ ${libraries[0]} == /* && ${libraries[1]} == /* ]] || skip "MPICH's libraries for Fortran and C++ are not installed"
[[ ${SHOAL_TEST_MPICH:-} ]] && libraries+=("$SHOAL_TEST_MPICH"/lib/libmpi{fort,cxx}.so.12)
for library in "${libraries[@]}"; do
    exits 0 mpiexec --abi mpich -n 1 ldd -r "$library"
    not_printed "undefined symbol"
    [[ $library == *fort* ]] || continue
    cc fortran.c "$library" -Wl,-rpath,"${library%/*}",--allow-shlib-undefined -o fortran
    exits 0 mpiexec --abi mpich -n 2 ./fortran
done
