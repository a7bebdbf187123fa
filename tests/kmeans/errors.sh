#!/bin/bash
# Bad input is named, and no earlier result is lost.
source "$(dirname "$0")/common.sh"

echo kept >labels
{ printf 'a,b,c\n\n' && rows 1200 3; } >good.csv

# refuses MESSAGE ARGUMENT... <FILE
refuses() {
    cat >bad
    exits 1 shoal kmeans -n 2 -k 2 --labels labels "${@:2}" bad
    printed "$1"
    not_printed Sanitizer "runtime error" # these exit with 1 too
    equal "$(grep -c '^shoal kmeans' <<<"$output")" 1
    equal "$(echo labels*) $(<labels)" "labels kept"
}
with_line() { sed "$1c $2" good.csv; }

refuses 'bad: line 500, column 2 ("b"): the value is missing' < <(with_line 500 1,,3 | sed '1100c x,2,3')
refuses 'line 1202, column 3 ("c"): "NaN" is missing or not finite' < <(with_line 1202 1,2,NaN | sed 's/$/\r/')
refuses 'line 3, column 1 ("a"): "1e999" is not finite' < <(with_line 3 1e999,2,3)
refuses 'line 3, column 3: the row has 2 columns, not 3' < <(with_line 3 1,2)
refuses 'line 900, column 4: the row has 4 columns, not 3' < <(with_line 900 1,2,3,4)
refuses 'line 700, column 2: a quote is never closed' < <(with_line 700 '1,"2,3')
refuses 'line 1, column 2: "abc" is not a number' <<<$'1,abc\n2,3\n4,5\n6,7'
refuses '"1.234,5" is not a plain number' <<<$'1.234,5;2,5\n3,5;4,5'
refuses 'may mark decimals or thousands' <<<$'1,234\t5\n2,345\t6'
refuses 'or one with a decimal comma' <<<$'height\n1,5\n2,25'
refuses 'line 4, column 1: "Total" looks like a row of totals' --columns x <<<$'id,x\na,1\nb,2\nTotal,3'
refuses 'k is 2, but bad has only 1 rows' <<<$'a,b\n1,2'
refuses 'bad has no data' </dev/null
refuses 'bad has no rows of numbers' <<<'a,b'
refuses 'is in UTF-16' < <(printf '\xff\xfe1\x00')
refuses 'has no column "d"' --columns a,d <good.csv
refuses '-k is 2, but good.csv has 1200 rows' --init good.csv <good.csv
refuses 'one would overwrite the other' --centroids ./bad <good.csv
refuses 'cannot write absent/c: No such file' --centroids absent/c <good.csv
refuses 'cannot write /dev/full: No space left' --centroids /dev/full <good.csv

refuses 'bad: row 2, column 1: inf is not finite' < <(npy '<f4' False '2,' '\x00\x00\x00\x00\x00\x00\x80\x7f')
refuses 'room for 1 of its 99999999999 rows' < <(npy '|u1' False '99999999999, 2' '\x01\x02\x03')
refuses "has the type '<c8'" < <(npy '<c8' False '0,' '')
refuses 'has 3 dimensions' < <(npy '|u1' False '1, 1, 1' '\x01')

exits 2 shoal kmeans good.csv
printed "give the number of clusters"
exits 2 shoal kmeans -k -3 good.csv
printed '-k takes a whole number from 1'
exits 2 shoal kmeans -k 3 --fast good.csv
printed "there is no option --fast"
exits 0 shoal kmeans --help
printed "Usage: shoal kmeans"
