#!/usr/bin/env bash
# No process outlives a job, however it ends and however the process has detached itself.
source "$(dirname "$0")/common.sh"

# Each rank has a child, a grandchild in a session of its own, and an orphan, none of which heeds a polite signal.
cat >rank <<'END'
trap '' INT TERM HUP
stay='echo $$ >>processes; exec sleep 1000'
sh -c "$stay" &
(setsid sh -c "$stay" & wait) &
(sh -c "$stay" &)
echo $PPID >supervisor
echo $$ >>processes
until [[ -s ending ]]; do sleep 0.02; done
exit "$(<ending)"
END

# leaves_nothing CODE ENDING: ENDING is a command, which finds the launcher in $front.
leaves_nothing() {
    rm -f processes ending
    setsid mpiexec -n 2 --grace 0 bash rank >/dev/null 2>&1 &
    front=$!
    await has_lines 8 processes
    eval "$2"
    ends_with "$1" $front 2>/dev/null
    for process in $(cat processes supervisor); do
        [[ $1 != 137 ]] || await is_gone "$process"
        is_gone "$process" || fail "process $process is left after: $2"
    done
}
leaves_nothing 0 'echo 0 >ending'
leaves_nothing 4 'echo 4 >ending'
leaves_nothing 130 'kill -INT $front'
leaves_nothing 137 'kill -KILL $front'
leaves_nothing 137 'kill -KILL -$front'
leaves_nothing 137 'kill -KILL $(<supervisor)'
