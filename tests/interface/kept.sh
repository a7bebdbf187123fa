#!/bin/bash
# kept.sh BUILD: the libraries and headers keep the baseline, and the check sees each way of breaking it in a copy.
source "$(dirname "$0")/../support/test.sh"
needs gcc
exits 0 "$source_root/scripts/check-interface" "$1"

mkdir lib
cp -a "$1"/lib/{libshoal.*,libmpi_abi.*,shoal} lib
(cd "$source_root" && cp -a --parents scripts/check-interface include src/mpi/mpich tests/interface "$scratch")
(cd "$1" && cp -a --parents include/shoal/mpi/{constants,functions}.h generated/mpich/{constants,extensions}.h "$scratch")
baseline() { cat tests/interface/baseline/*; }

sed -i 's/^#define MPI_VERSION .*/&\n#define MPIX_NOVELTY 1/' include/shoal/mpi/constants.h
exits 1 scripts/check-interface .
printed "mpi-standard: new: macro MPIX_NOVELTY 1" "--accept"
exits 0 scripts/check-interface --accept .
accepted=$(baseline)
equal "$(grep -c MPIX_NOVELTY <<<"$accepted")" 1

# In a library a name can change only to one of the same length.
sed -i --follow-symlinks 's/shoal_barrier/shoal_barrage/g; s/libshoal\.so\.1/libshoal.so.2/g' lib/libshoal.so
sed -i --follow-symlinks 's/PMPI_Wtick/PMPI_Wtock/g' lib/libmpi_abi.so
sed -i 's/int shoal_size(const /long shoal_size(const /; s/^    SHOAL_BOOL,/    SHOAL_EARLIER,\n&/' include/shoal.h
sed -i 's/^    int MPI_SOURCE;/    long MPI_SOURCE;/' src/mpi/mpich/mpi.h
sed -i 's/^#define MPI_ROOT .*/#define MPI_ROOT (-9)/' include/shoal/mpi/constants.h
exits 1 scripts/check-interface --accept .
printed "native: removed or changed: "{"function shoal_barrier@SHOAL_1.0","soname libshoal.so.1"}
printed "native: removed or changed: "{"function shoal_size@SHOAL_1.0: int","enumerator SHOAL_BOOL 2"}
printed "mpi-standard: removed or changed: "{"function MPI_Wtick +P","macro MPI_ROOT (-4)"} "archive adds shoal_barrier"
printed "mpi-mpich: removed or changed: "{"field MPI_Status.MPI_TAG at 12","size MPI_Status 20"}
equal "$(baseline)" "$accepted"
