# shellcheck shell=bash
# What the tests of `shoal replay` source first.
source "$(dirname "${BASH_SOURCE[0]}")/../support/test.sh"

# takes SECONDS ARGUMENT...: the replay succeeds with this makespan, to a relative 1e-6.
takes() {
    local expected=$1
    shift
    exits 0 shoal replay "$@"
    [[ $output =~ makespan:\ ([0-9.]+) ]] || fail "no makespan in: $output"
    awk "BEGIN { exit (${BASH_REMATCH[1]} - ($expected)) ^ 2 > (1e-6 * ($expected)) ^ 2 }" ||
        fail "in $PWD, \`$*\` takes ${BASH_REMATCH[1]}, not $expected"
}
