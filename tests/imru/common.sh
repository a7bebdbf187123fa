# shellcheck shell=bash
# What the tests of victim.c share. The argument of each is that program.
victim=$1
source "$(dirname "$0")/../support/test.sh"
ulimit -c 0
# The framework takes a crash only from the default action, so the sanitizer must leave that in place.
export ASAN_OPTIONS=${ASAN_OPTIONS:-}:handle_segv=0:use_sigaltstack=0

# job CODE WORKERS ARGUMENT...
job() { exits "$1" shoal run -n "$2" "$victim" "${@:3}"; }

# lines PATTERN: how many of the last job's lines match.
lines() { grep -c "$1" <<<"$output" || true; }

# gave_results ARGUMENT...: the last job gave every result of the reference, perhaps more than once, and no other.
gave_results() { equal "$(grep '^result' <<<"$output" | sort -u)" "$("$victim" reference=1 "$@" | sort)"; }
