#!/usr/bin/env bash
# seeded.sh PROGRAM [FIRST LAST]: seeded.c with each seed.
source "$(dirname "$0")/common.sh"

for seed in $(seq "${2:-1}" "${3:-12}"); do start "$seed" $((2 + seed % 5)); done
stuck=0
for seed in "${!started[@]}"; do
    ended "$seed" 0
    [[ -z $output ]] || stuck=$((stuck + 1))
done
echo "$stuck of ${#started[@]} programs deadlock"
((stuck > 0 && stuck < ${#started[@]}))
