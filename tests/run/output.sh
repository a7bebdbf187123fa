#!/usr/bin/env bash
# Output arrives whole, and input reaches rank 0.
source "$(dirname "$0")/common.sh"

# Each rank writes its lines in pieces, some far longer than a pipe, to both streams.
cat >writer <<'END'
long=$(printf '%*s' 100000 '' | tr ' ' $PMI_RANK)
for line in {1..40}; do
    ((line % 10)) && piece=$PMI_RANK || piece=$long
    for part in "<" "$piece" "$piece" $'>\n'; do printf %s "$part" >&$((1 + line % 2)); done
done
END
mpiexec -n 4 bash writer 2>&1 | tr -s 0-3 | sort | uniq -c | tr -d ' ' | paste -sd, >lines
equal "$(<lines)" "40<0>,40<1>,40<2>,40<3>"

mpiexec -n 2 -l sh -c 'echo out; printf "two\nlines" >&2' >out 2>err
equal "$(sorted cat out)" "[0] out,[1] out"
equal "$(sorted cat err)" "[0] lines,[0] two,[1] lines,[1] two"

# Lines may have the time or any tag, and go to files.
both='echo out; echo err >&2'
[[ $(mpiexec -n 1 --timestamp-output -l echo text) =~ ^[0-9-]{10}\ [0-9:]{8}\.[0-9]{3}\ \[0\]\ text$ ]]
equal "$(mpiexec -n 1 -prepend-pattern '%h %r%%:' echo text)" "$HOSTNAME 0%:text"
equal "$(mpiexec -n 1 --merge-stderr-to-stdout sh -c "$both" 2>/dev/null | paste -sd,)" out,err
equal "$(mpiexec -n 10 --output-filename 'logs/100%' sh -c "$both" 2>&1 | wc -l)" 20
equal "$(cat logs/100%/1/rank.09/std{out,err} | paste -sd,)" out,err
for _ in first again; do
    equal "$(mpiexec -n 2 -l -outfile-pattern out.%r -errfile-pattern errors sh -c "$both" 2>&1)" ""
    equal "$(<out.1),$(sorted cat errors)" "[1] out,[0] err,[1] err"
done
exits 1 mpiexec -n 1 -outfile-pattern /dev/full echo text
printed "output was lost: No space left on device"

# Only rank 0 reads, and bytes pass unchanged.
head -c 3000000 /dev/urandom >bytes
mpiexec -n 3 cat <bytes | cmp - bytes
equal "$(echo text | sorted mpiexec -n 2 -l wc -l)" "[0] 1,[1] 0"
equal "$(echo text | sorted mpiexec -n 2 --stdin 1 -l wc -l)" "[0] 0,[1] 1"
equal "$(echo text | mpiexec -n 1 --stdin none wc -l)" 0
head -c 70000000 /dev/zero | mpiexec -n 1 cat | cmp - <(head -c 70000000 /dev/zero)

# A prompt is shown before its line ends, and another rank's line does not cut into it.
mkfifo answer go
mpiexec -n 1 sh -c 'printf "name? "; read name; echo $name' : sh -c 'read x <go; echo other; : >wrote' <>answer >dialogue &
await grep -q 'name? ' dialogue
echo >go
await test -e wrote
echo mine >answer
ends_with 0 $!
equal "$(<dialogue)" $'name? mine\nother'

# A reader that leaves ends the job; one that stalls does not keep a crash from ending it; lost output is a failure.
exits 141 bash -c 'set -o pipefail; env --default-signal=PIPE mpiexec -n 2 yes | head -n 1'
printed "killed by SIGPIPE"
mkfifo stalled
exec 3<>stalled
mpiexec -n 1 sh -c 'echo $$ >flooder; head -c 500000 /dev/zero | tr "\0" "\n"; echo >go; exec yes' : sh -c 'read x <go; exit 3' >stalled 2>err 3>&- &
await test -s flooder
await is_gone "$(<flooder)"
exits 124 sh -c 'mpiexec -n 1 --timeout 0.1 yes >stalled'
exec 3>&-
ends_with 3 $!
exits 1 sh -c 'mpiexec -n 2 echo text >/dev/full'
printed "output was lost: No space left on device"
exits 0 sh -c 'mpiexec -n 2 "$0" <&- >&- 2>&-' "$member"
