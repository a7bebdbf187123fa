#!/bin/bash
# 256 ranks run, with no more shared memory each than 32 have, and little of it in use.
set -euo pipefail
export CMOCKA_TEST_ABORT=1

few=$(mpiexec -n 32 "$1")
many=$(mpiexec -n 256 "$1")
echo "KiB a rank, size and in use: $few for 32 ranks, $many for 256"
((${many% *} <= ${few% *} && ${many#* } <= 512))
