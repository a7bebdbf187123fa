#!/bin/bash
# storm.sh VICTIM [FIRST_SEED [RUNS]]: SIGKILL at seeded, random moments, to all but one worker at worst. Every run must
# give all results and the final model of the reference, leave a checkpoint that does too, and leave no draft.
source "$(dirname "$0")/common.sh"
first=${2:-1} runs=${3:-8}

deaths=0
for ((seed = first; seed < first + runs; seed++)); do
    shape=(form=$((seed % 3)) partitions=$((3 + seed % 11)) longest=$((seed % 4 ? 6 : 1500)) rounds=20)
    rm -f saved
    trap 'echo "in the run of seed $seed"; rm -rf "$scratch"' EXIT
    job 0 $((3 + seed % 5)) "${shape[@]}" storm=$seed chunk=$((seed / 4 % 2 * 8192)) checkpoint=saved every=4
    printed ": right"
    not_printed WRONG status
    gave_results "${shape[@]}"
    deaths=$((deaths + $(lines '^worker . died')))
    equal "$(echo saved.*)" 'saved.*'
    [[ ! -e saved ]] || exits 0 "$victim" "${shape[@]}" resume=saved
done
trap 'rm -rf "$scratch"' EXIT
echo "$deaths deaths in $runs runs"
((deaths >= runs / 2)) || fail "that is no storm"
