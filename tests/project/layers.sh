#!/usr/bin/env bash
# The check of include directions passes the project, and fails each kind of include that points the wrong way.
source "$(dirname "$0")/../support/test.sh"

check=$source_root/scripts/check-layers
exits 0 "$check"

# with FILE HEADER CODE: checks a tree whose one file includes the header on its second line.
with() {
    rm -rf tree && mkdir -p "tree/$(dirname "$1")"
    printf '#include <stdio.h>\n#include %s\n' "$2" >"tree/$1"
    exits "$3" "$check" tree
}

allows() { with "$1" "$2" 0; }
refuses() { with "$1" "$2" 1 && printed "$1:2: " "${2:1:-1}"; }

allows src/core/a.c '"core/b.h"'
allows src/core/a.c '"b.h"'
allows src/imru/a.c '"base/b.h"'
allows src/imru/a.c '<shoal.h>'
allows src/base/a.c '<shoal/status.h>'
allows src/transport/shm/a.c '<sys/mman.h>'
allows bench/a.c '<mpi.h>'

refuses src/base/a.c '"core/b.h"'
refuses src/base/a.h '<core/b.h>'
refuses src/transport/shm/a.c '"core/b.h"'
refuses src/sim/a.c '"transport/transport.h"'
refuses src/mpi/a.def '"api/b.h"'
refuses src/api/a.c '<mpi.h>'
refuses src/core/a.c '<shoal.h>'
refuses src/core/a.c '"cmd/shoal/b.h"'
refuses src/base/a.c '"../core/b.h"'
refuses include/shoal/a.h '"base/b.h"'
refuses bench/a.c '"base/b.h"'
refuses examples/mpi/a.c '"core/b.h"'

with src/novel/a.c '<stdlib.h>' 1
printed "novel is not in the table of layers"

mkdir empty
exits 2 "$check" empty
