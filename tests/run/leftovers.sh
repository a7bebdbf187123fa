#!/usr/bin/env bash
# No process outlives a job that fails, however it has detached itself. After a success it is left to finish.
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
leaves_nothing 4 'echo 4 >ending'
leaves_nothing 130 'kill -INT $front'
leaves_nothing 137 'kill -KILL $front'
leaves_nothing 137 'kill -KILL -$front'
leaves_nothing 137 'kill -KILL $(<supervisor)'

# The launcher waits for a filter, but not for a daemon. One that holds the output delays it, and is still heard.
equal "$(mpiexec -n 1 bash -c 'echo data > >(sleep 0.8; cat)')" data
mkfifo go
# One that is still at work is waited for beyond a daemon's time, and so is a filter, even while it sleeps.
mpiexec -n 1 bash -c '(until ((SECONDS > 6)); do :; done; echo busy) &' 2>&1 | cat >busy &
echo input | mpiexec -n 1 bash -c 'cat > >(read -r word; sleep 6; echo "$word")' 2>&1 | cat >filtered &
exits 0 mpiexec -n 1 sh -c '(read -r word <go; echo "$word" >heard) >/dev/null 2>&1 &'
equal "$output" ""
echo quiet >go
await grep -qs quiet heard
mpiexec -n 1 sh -c '(read -r word <go; echo "$word") &' >late 2>&1 &
exits 0 mpiexec -n 1 bash -c '(until [ -e over ]; do sleep 0.05; done; echo lost; echo finished >>heard) <&0 &' < <(:)
printed "are no longer waited for; what they print from now on is lost"
ends_with 0 $!
touch over
echo loud >go
await grep -q loud late
await grep -q finished heard
wait
equal "$(cat busy filtered)" $'busy\ninput'

# Ctrl-C ends that wait, and what is waited for.
rm processes
mpiexec -n 1 sh -c 'sleep 1000 & echo $! $$ >processes' 2>/dev/null &
await test -s processes
read -r leftover rank <processes
await test ! -e "/proc/$rank"
kill -INT $!
ends_with 130 $!
is_gone "$leftover"
