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
refuses 'the comma in "1,352  " may mark' <<<$'a,b\n"1,352  ",5\n"2,000  ",6'
refuses '"1,352" has a comma, but' --columns a <<<$'a;b;c\n1,352;5.5;1,000\n2,000;6.5;2,000'
refuses '"1.352" has a point, but' --columns a <<<$'a;b;c\n1.352;5,5;1.000\n2.000;6,5;2.000'
refuses 'the point in "12.345" may mark' <<<$'a;b\n12.345;5\n23.456;6'
refuses 'the comma in "1,352" may mark' <<<$'a;b\n987;5\n1,352;6'
refuses 'or one with a decimal comma' <<<$'1,50\n2,05'
refuses 'or one with a decimal comma' <<<$'height\n1,5\n2,25'
refuses 'line 4, column 1: "Total" looks like a row of totals' --columns x <<<$'id,x\na,1\nb,2\nTotal,3'
for names in 400,410,420 400.5,410.1,431.9 7,3,5; do
    refuses 'line 1 may hold data, or names that are numbers; give --header' < <(echo $names && rows 40 3)
done
for names in 0,1,2 10,20,30 2010,1990,1995; do
    refuses 'line 1 may hold data, or names' < <(echo $names && rows 40 3 | tr -d .)
done
refuses 'line 1 may hold data, or names' <<<$'0\n47\n0\n12'
refuses 'line 1 may hold data, or names' <<<$'0\n4.0\n2.5'
refuses 'line 1 may hold data, or names' < <(echo 3 && rows 40 1)
refuses 'line 1, column 1: "id" is not a number; give --header' --columns 2-3 < <(echo id,400,410 && rows 40 3)
refuses 'line 1, column 1: the value is missing; give --header' --columns 2-3 < <(echo ,4.5,3.5 && rows 40 3)
refuses 'column 2 ("user_id") may only number the rows' <<<$'x,user_id\n1.5,1003\n2.5,1001'
refuses 'column 1 may only number the rows' < <(rows 40 2 | awk '{ print NR "," $0 }')
refuses 'k is 2, but bad has only 1 rows' <<<$'a,b\n1,2'
refuses 'bad has no data' </dev/null
refuses 'bad has no rows of numbers' <<<'a,b'
refuses 'is in UTF-16' < <(printf '\xff\xfe1\x00')
refuses 'has no column "d"' --columns a,d <good.csv
refuses '-k is 2, but good.csv has 1200 rows' --init good.csv <good.csv
refuses 'one would overwrite the other' --centroids ./bad <good.csv
refuses 'one would overwrite the other' --resume good.csv --centroids good.csv <good.csv
refuses 'cannot write c.csv.gz as .gz' --centroids c.csv.gz <good.csv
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
exits 2 shoal kmeans -k 3 --labels - --json good.csv
printed "only one of"
exits 2 shoal kmeans -k 3 --checkpoint - good.csv
printed "--checkpoint must be a file"
exits 0 shoal kmeans --help
printed "Usage: shoal kmeans"
