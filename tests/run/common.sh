# shellcheck shell=bash
# What the launcher's tests share. Their one argument is the program tests/boot/member.c.
source "$(dirname "${BASH_SOURCE[0]}")/../support/test.sh"
# shellcheck disable=SC2034 # for the test
member=$1
unset "${!SLURM_@}" OMP_NUM_THREADS

# await COMMAND...: until it succeeds. The test's time limit ends a wait that is in vain.
await() { until "$@"; do sleep 0.01; done; }

has_lines() { [[ -e $2 && $(wc -l <"$2") -ge $1 ]]; }

# A zombie counts, since whether an orphan is reaped is up to the machine's init.
is_gone() { ! grep -qsE '^State:.[^Z]' "/proc/$1/status"; }

# sorted COMMAND...: its lines of output in order, joined by commas.
sorted() { "$@" | sort | paste -sd,; }

# ends_with CODE PROCESS: waits for a command in the background.
ends_with() {
    local code=0
    wait "$2" || code=$?
    equal "$code" "$1"
}
