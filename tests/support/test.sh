# shellcheck shell=bash
# What a shell test sources first. The test then runs in an empty folder, which is removed afterwards, and the first
# command that fails ends it. $here is the test's own folder, and $source_root the top of the sources.
set -Eeuo pipefail
trap 'echo "${BASH_SOURCE[0]}:$LINENO: failed: $BASH_COMMAND" >&2' ERR

here=$(realpath "$(dirname "$0")") source_root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
    echo "$0:${BASH_LINENO[-2]}: $*" >&2
    exit 1
}

skip() {
    echo "skipped: $*"
    exit 77
}

# needs COMMAND...: skips the test where one is not installed.
needs() { for needed; do command -v "$needed" >/dev/null || skip "$needed is not installed"; done; }

# exits CODE COMMAND...: runs the command, and keeps all that it printed in $output. CODE may be `non-zero`.
exits() {
    local expected=$1 code=0
    shift
    output=$("$@" 2>&1) || code=$?
    [[ $code == "$expected" || ($expected == non-zero && $code != 0) ]] ||
        fail "\`$*\` exited with $code, not $expected, and printed:"$'\n'"$output"
}

# printed TEXT..., not_printed TEXT...: about the last command of `exits`.
printed() { for text; do [[ $output == *"$text"* ]] || fail "\"$text\" is not in:"$'\n'"$output"; done; }
not_printed() { for text; do [[ $output != *"$text"* ]] || fail "\"$text\" is in:"$'\n'"$output"; done; }

# equal FOUND EXPECTED
equal() { [[ $1 == "$2" ]] || fail "found \"$1\", not \"$2\""; }
