#!/usr/bin/env bash
# What `smpirun -trace-ti` captures from a program replays in the time that SimGrid gave the program itself.
source "$(dirname "$0")/support.sh"
needs smpirun smpicc
[[ $(smpirun -version) == *" 3.32"* ]] || skip "the model is that of SimGrid 3.32"

smpicc "$here/captured.c" -o captured
printf '%s\n' "<?xml version='1.0'?>" '<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">' \
    '<platform version="4.1">' \
    '<cluster id="c" prefix="n" suffix="" radical="0-3" speed="1Gf" bw="100MBps" lat="20us"/></platform>' >platform.xml
printf 'n%d\n' 0 1 2 3 >hostfile
options=(-np 4 -platform platform.xml -hostfile hostfile --cfg=network/optim:Full)

capture() {
    exits 0 smpirun "${options[@]}" --cfg=smpi/simulate-computation:no --cfg=smpi/display-timing:yes \
        --log=smpi_utils.fmt:%.15r%e%m%n -trace-ti -trace-file "$1" ./captured "$1"
    [[ $output =~ ([0-9.]+)\ Simulated\ time ]] || fail "smpirun printed: $output"
    seconds=${BASH_REMATCH[1]}
}

for scene in modes no_process exchange_tags blocking blocks nonblocking overlap; do
    capture $scene && takes "$seconds" "${options[@]}" -replay $scene
    not_printed warning
done

# These traces leave something to be guessed.
for scene in shift wait_any test_all test_any test_some wait_for_some start start_all; do
    capture $scene && takes "$seconds" "${options[@]}" -replay $scene
    printed warning
done

# Making a window, and locking it, take time that is not in the trace.
capture windows
exits 0 shoal replay "${options[@]}" -replay windows
printed 'one-sided calls' 'bytes: 1600048'
