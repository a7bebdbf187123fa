# shellcheck shell=bash
# What the tests of `shoal kmeans` share.
source "$(dirname "$0")/../support/test.sh"
export LC_ALL=C

# rows COUNT WIDTH: CSV of numbers from 0 to 100 that are the same with every awk.
rows() {
    awk -v count="$1" -v width="$2" 'BEGIN {
        for (at = 1; at <= count * width; at++) {
            state = (state * 16807 + 12345) % 2147483647
            printf "%d.%03d%s", state % 100000 / 1000, state % 1000, at % width ? "," : "\n"
        }
    }'
}

# cluster NAME ARGUMENT...: writes NAME.centroids and NAME.labels.
cluster() { exits 0 shoal kmeans --centroids "$1.centroids" --labels "$1.labels" "${@:2}"; }

# same NAME NAME
same() { { cmp "$1.centroids" "$2.centroids" && cmp "$1.labels" "$2.labels"; } || fail "$1 and $2 differ"; }

# npy TYPE FORTRAN_ORDER SHAPE BYTES: a .npy file, with the bytes given as for printf's %b.
npy() { printf '\x93NUMPY\x01\x00\x76\x00%-117s\n%b' "{'descr': '$1', 'fortran_order': $2, 'shape': ($3), }" "$4"; }
