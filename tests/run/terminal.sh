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
