#!/bin/bash
# header.sh CC INCLUDE_FOLDER: mpi.h compiles without a warning in every dialect.
source "$(dirname "$0")/../support/test.sh"
include=$2
check() { "$@" -pedantic-errors -Wall -Wextra -Werror -fsyntax-only -I"$include" "$here/profiled.c"; }

for standard in c89 c99 c2x; do check "$1" -std=$standard -Wstrict-prototypes; done
needs c++
for standard in c++98 c++20; do check c++ -x c++ -std=$standard; done
