#!/bin/bash
# header.sh CC: mpi.h compiles without a warning in every dialect.
source "$(dirname "$0")/../support/test.sh"
check() { "$@" -pedantic-errors -Wall -Wextra -Werror -fsyntax-only -I"$source_root/include" "$here/profiled.c"; }

for standard in c89 c99 c2x; do check "$1" -std=$standard -Wstrict-prototypes; done
needs c++
for standard in c++98 c++20; do check c++ -x c++ -std=$standard; done
