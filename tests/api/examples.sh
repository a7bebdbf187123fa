#!/bin/bash
# Each example prints its right answer. The argument is the folder of the built examples.
examples=$1
source "$(dirname "$0")/../support/test.sh"

# run RANKS EXAMPLE [ARGUMENT]: as a job, with its lines sorted.
run() { shoal run -n "$1" "$examples/$2" "${@:3}" | LC_ALL=C sort; }

equal "$(run 4 sum)" "$(printf 'task%d: the sum is 10\n' 0 1 2 3)"
equal "$("$examples/sum")" "task0: the sum is 1"

equal "$("$examples/reduce")" $'flat: 9\ntree: 45'

triangles=$(for length in 1 100000; do
    for n in {1..10}; do echo "n = $n: $length x $((4 * n * (n + 1) / 2))"; done
done)
equal "$(shoal run -n 5 "$examples/triangle")" "$triangles"

equal "$(run 5 scatter)" "master: 5050"
equal "$(run 8 scatter)" "master: 5050"
equal "$(run 5 scatter cancel)" "master: 5050
master: cancelled
$(printf 'task%d: cancelled\n' 1 2 3 4)"

equal "$("$examples/strings" | LC_ALL=C sort)" "$(for rank in 0 1 2 3; do
    echo "task$rank: fish swim small together"
    echo "task$rank: together small fish swim"
done)"

equal "$(run 4 tasks)" "$(for task in {0..9}; do echo "task $task done by worker $((1 + task % 3))"; done)"

equal "$(run 4 matrix)" "32 x 32: 0 elements differ from the sequential product"
equal "$(run 9 matrix)" "48 x 48: 0 elements differ from the sequential product"
