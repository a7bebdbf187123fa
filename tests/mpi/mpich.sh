#!/bin/bash
# mpich.sh LIB_FOLDER: both interfaces against those of a real MPICH 5, whose prefix SHOAL_TEST_MPICH gives.
source "$(dirname "$0")/../support/test.sh"
ours=$1 theirs=${SHOAL_TEST_MPICH:-}
[[ -e $theirs/lib/libmpi_abi.so.1 ]] || skip "SHOAL_TEST_MPICH does not name an MPICH with the standard ABI"
export CMOCKA_TEST_ABORT=1

# same_constants HEADER OUR_FLAGS THEIR_FLAGS: every constant of HEADER has one value in both, as do the status's fields.
same_constants() {
    {
        printf '#include <mpi.h>\n#include <stddef.h>\n#include <stdio.h>\n#define SHOW(x) printf(#x " %%ld\\n", (long)(x));\n'
        echo 'int main(void) { SHOW(sizeof(MPI_Status)) SHOW(offsetof(MPI_Status, MPI_TAG)) SHOW(sizeof(MPI_Comm))'
        grep -v MPIR_Dup_fn "$source_root/$1" | sed -nE 's/^#define (MPIX?_[A-Z0-9_]+) .*/SHOW(\1)/p'
        echo '}'
    } >constants.c
    cc "$2" -I"$source_root/include" constants.c -o ours
    cc "$3" -I"$theirs/include" constants.c -o theirs
    diff <(./ours) <(./theirs)
}
same_constants include/shoal/mpi/constants.h -w -DMPI_ABI
same_constants src/mpi/mpich/mpi.h -I"$source_root/src/mpi/mpich" -w

# Our prototypes, declared again after theirs, must not conflict.
{
    printf '#include <mpi.h>\n#define SHOAL_MPI(result, name, list) result name list\n'
    echo '#define SHOAL_MPI_ABSENT(why, name, list) int name list'
    printf '#include <shoal/mpi/%s.h>\n' collectives communicators datatypes environment messages unsupported
} | cc -DMPI_ABI -I"$theirs/include" -I"$source_root/include" -fsyntax-only -x c -

build() { cc -DSHOAL_VERSION='"'"$(shoal --version | awk '{ print $NF }')"'"' -D_GNU_SOURCE -w -I"$source_root/tests" "$@" -lcmocka; }
on_shoal() { exits 0 env LD_LIBRARY_PATH="$ours" mpiexec "$@"; }

# Their header and library, run on ours. The tests assert that it is Shoal that they run on.
for test in environment:2 messages:3 random_collectives:4 topologies:6; do
    build -DMPI_ABI -I"$theirs/include" "$here/${test%:*}.c" -L"$theirs/lib" -lmpi_abi -o standard
    on_shoal -n "${test#*:}" ./standard
    build -I"$theirs/include" "$here/${test%:*}.c" -L"$theirs/lib" -Wl,--disable-new-dtags,-rpath,"$theirs/lib" -lmpi -o native
    on_shoal --abi mpich -n "${test#*:}" ./native
done

# Our header and library, run on theirs.
on_mpich() { exits 0 env LD_LIBRARY_PATH="$theirs/lib" "$theirs/bin/mpiexec" -n 2 ./reverse "$@"; }
build -I"$source_root/include" "$here/profiled.c" -L"$ours" -lmpi_abi -o reverse
on_mpich
printed "1 barrier, 2 ranks, extent 12, MPICH"
build -I"$source_root/include" "$source_root"/bench/*.c -L"$ours" -lmpi_abi -lm -o reverse
on_mpich --sizes 8,64K
printed MPICH allreduce
