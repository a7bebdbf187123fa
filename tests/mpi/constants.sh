#!/bin/bash
# constants.sh BUILD: our header for MPICH's binary interface against that of the system's MPICH.
source "$(dirname "$0")/../support/test.sh"
source "$here/same_constants.sh"
needs pkg-config
pkg-config --exists mpich || skip "MPICH's headers are not installed"
read -ra flags <<<"$(pkg-config --cflags mpich)"

# Debian 12 has MPICH 4.0, which predates these or leaves them null. mpich.sh compares them with a later one.
newer='^MPI_(VERSION|SUBVERSION|LOGICAL[0-9]+|INTEGER16|REAL2|COMPLEX4|ERR_ERRHANDLER|ERR_ABI|T_ERR_NOT_ACCESSIBLE|BUFFER_AUTOMATIC'
newer+='|COMBINER_VALUE_INDEX|COMM_TYPE_RESOURCE_GUIDED)$'
same_constants mpich "$1" "$newer" "${flags[@]}"
