# shellcheck shell=bash
# same_constants INTERFACE BUILD EXCEPTIONS THEIR_FLAG...: the status's layout, and each constant of INTERFACE whose
# name does not match EXCEPTIONS, are the same in the mpi.h that the flags find.
same_constants() {
    local build=$2 exceptions=$3 header=$2/include/shoal/mpi/constants.h folder=$2/include
    [[ $1 == standard ]] || header=$build/generated/$1/constants.h folder=$source_root/src/mpi/$1
    shift 3
    {
        printf '#include <mpi.h>\n#include <stddef.h>\n#include <stdio.h>\n#define SHOW(x) printf(#x " %%ld\\n", (long)(x));\n'
        echo 'int main(void) { SHOW(sizeof(MPI_Status)) SHOW(sizeof(MPI_Comm)) SHOW(offsetof(MPI_Status, MPI_SOURCE))'
        echo 'SHOW(offsetof(MPI_Status, MPI_TAG)) SHOW(offsetof(MPI_Status, MPI_ERROR))'
        grep -v MPIR_Dup_fn "$header" | grep -oP '^#define \KMPIX?_[A-Z0-9_]+(?= )' | grep -vE "$exceptions" | sed 's/.*/SHOW(&)/'
        echo '}'
    } >constants.c
    cc -I"$folder" -I"$build/include" -I"$build/generated" constants.c -o ours
    cc -w "$@" constants.c -o theirs
    diff <(./ours) <(./theirs)
    (($(./theirs | wc -l) > 250)) || fail "too few constants were compared"
}
