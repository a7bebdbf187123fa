#!/usr/bin/env bash
# Every row of cases/expected.tsv: smpirun's own command line, and SimGrid 3.32's makespan to a relative 1e-6.
source "$(dirname "$0")/support.sh"

rows=0
while IFS=$'\t' read -r name _ expected options; do
    cd "$here/cases/$name" || exit
    read -ra words <<<"$options"
    takes "$expected" "${words[@]}"
    rows=$((rows + 1))
done < <(tail -n +2 "$here/cases/expected.tsv")
equal "$rows" 66
