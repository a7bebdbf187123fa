#!/usr/bin/env bash
# Under a terminal, ranks write as to one, rank 0 reads from it, and Ctrl-C reaches each rank once.
source "$(dirname "$0")/common.sh"

needs script
export SHELL=/bin/sh

cat >rank <<'END'
trap 'echo $PMI_RANK >>interrupts' INT
[[ -t 1 ]] || exit 9
((PMI_RANK)) || { read -r line && echo "read $line"; }
echo $$ >>ranks
while :; do sleep 0.02; done
END
mkfifo keys
script --quiet --return --command 'exec mpiexec -n 2 --grace 1 bash rank' /dev/null <>keys >screen &
echo typed >keys
await has_lines 2 ranks
printf '\3' >keys
ends_with 130 $!
output=$(<screen)
printed $'read typed\r\n' "the job was ended by SIGINT"
equal "$(sorted cat interrupts)" 0,1
for rank in $(<ranks); do is_gone "$rank"; done

# A hang-up reaches only the leader of the session, which passes it on to its ranks or to the engine.
cat >orterun <<'END'
#!/bin/sh
trap 'touch hung-up; exit' HUP
touch started
while :; do sleep 0.02; done
END
chmod +x orterun
for job in "-n 1 ./orterun" "--engine ./orterun --hosts a program"; do
    rm -f started hung-up
    script --quiet --command "exec mpiexec $job" /dev/null <>keys >screen &
    await test -e started
    kill -KILL $!
    ends_with 137 $! 2>/dev/null
    await test -e hung-up
done
