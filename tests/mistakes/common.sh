# shellcheck shell=bash
# What these tests share. Their jobs mostly sleep, so each test starts all of its own at once, and then looks at each.
source "$(dirname "${BASH_SOURCE[0]}")/../support/test.sh"
needs addr2line
program=$1
declare -A started
exec </dev/null

# start NAME RANKS [OPTION...]: plays the scene that NAME names, up to any dot.
start() {
    shoal run --timeout 60 -n "$2" "${@:3}" "$program" "${1%.*}" >"$1.out" 2>&1 &
    started[$1]=$!
}

# ended NAME CODE: waits for the job, and keeps what it printed in $output.
ended() {
    local code=0
    wait "${started[$1]}" || code=$?
    output=$(<"$1.out")
    [[ $code == "$2" ]] || fail "$1 exited with $code, not $2, and printed:"$'\n'"$output"
}

# reported NAME TEXT...: the job failed with one report, which has each text.
reported() {
    ended "$1" 1
    [[ $(grep -v 'without finalizing$\|exited with status 1$' <<<"$output" | grep -c '^shoal: ') == 1 ]] ||
        fail "$1 did not print one report:"$'\n'"$output"
    printed "${@:2}"
}

passed() {
    for name; do
        ended "$name" 0
        equal "$output" ""
    done
}

# at MARK: the file and line that have this mark, in the program's source or in its header.
at() { (cd "$here" && grep -Hn "/\* at $1 \*/" "${program##*mistakes_}.c" mpi_scenes.h | head -1 | cut -d: -f1,2); }
