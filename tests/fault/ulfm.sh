#!/bin/bash
# ulfm.sh PROGRAM: the ranks that ulfm.c kills are the only ones to end early.
source "$(dirname "$0")/../support/test.sh"

CMOCKA_TEST_ABORT=1 exits 0 shoal run --survive -n 7 "$1"
[[ $(grep -o 'rank [0-9] [a-z ]* [A-Z0-9]*' <<<"$output" | sort | paste -sd,) == \
    "$(printf 'rank %d was killed by SIGKILL\n' 0 3 4 5 6 | paste -sd,)" ]] || fail "$output"
