#!/usr/bin/env bash
# forks.sh SCENES [OPTION...]: ranks that fork, or call system or popen, and children that exit or stay.
source "$(dirname "$0")/common.sh"
[[ ${2-} != --hosts ]] || needs mpiexec.hydra
export ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0 # a forked child lacks the threads that hold the memory
launch=(mpiexec -n 3 -x SHOAL_TEST_MARK -x ASAN_OPTIONS "${@:2}")

# The job does not need the children that stay, but leaves them to finish.
"${launch[@]}" "$scenes" children >output 2>&1 &
has_reported() { grep -q "done" output || is_gone $!; }
await has_reported
output=$(<output)
printed "done"
equal "$(wc -l <children)" 3
xargs kill <children
wait $!
equal "$(<output)" "done"
await nothing_is_left

exits non-zero "${launch[@]}" "$scenes" orphan 1
printed "rank 1 was killed by SIGKILL"
await nothing_is_left
rm -f survivors
exits 0 "${launch[@]}" --survive "$scenes" orphan 1
equal "$(wc -l <survivors)" 2
await nothing_is_left

# A rank may start a job of its own, but a program that it runs bare is a job of one rank.
exits 0 "${launch[@]}" -x "COMMAND=mpiexec -n 2 '$scenes' meet" "$scenes" command
printed "the command exited with 0"
exits 0 "${launch[@]}" -x "COMMAND='$scenes' meet" "$scenes" command
printed "the command exited with 0"

# UCX leaves descriptors of its own open across exec.
exits 0 "${launch[@]}" -x "COMMAND=ls -l /proc/self/fd/" "$scenes" command
[[ ${SHOAL_TRANSPORT-} == ucx ]] || not_printed anon_inode
