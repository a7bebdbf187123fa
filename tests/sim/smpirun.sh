#!/usr/bin/env bash
# smpirun.sh INVENT [FIRST LAST]: random platforms and traces take the time that SimGrid itself gives them.
invent=$(realpath "$1")
source "$(dirname "$0")/support.sh"
needs smpirun
[[ $(smpirun -version) == *" 3.32"* ]] || skip "the model is that of SimGrid 3.32"

for seed in $(seq "${2:-1}" "${3:-12}"); do
    echo "seed $seed"
    read -ra options < <("$invent" "$seed")
    exits 0 smpirun -no-privatize "${options[@]}" --log=smpi_replay.fmt:%.15r%e%m%n
    [[ $output =~ ([0-9.]+)\ Simulation\ time ]] || fail "smpirun printed: $output"
    takes "${BASH_REMATCH[1]}" "${options[@]}"
done
