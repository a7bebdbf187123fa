#!/bin/bash
# The same rows, however they are saved, give the same bytes.
source "$(dirname "$0")/common.sh"

rows 600 3 >clean.csv
cluster clean -n 1 -k 4 clean.csv

# agrees ARGUMENT... <FILE: also sets $names to the header of the centroids.
agrees() {
    cat >variant.csv
    cluster variant -n 2 -k 4 "$@" variant.csv
    if (($(wc -l <variant.centroids) > 4)); then names=$(head -n 1 variant.centroids) && sed -i 1d variant.centroids; else names=; fi
    same clean variant
}
headed() { echo "$1" && cat clean.csv; }

agrees < <(printf '\xef\xbb\xbf' && headed a,b,c | sed 's/$/\r/')
agrees < <(headed a,b,c | tr '\n' '\r')
agrees < <(printf 'Survey of 2024;;\n\n' && headed a,b,c | tr ,. ';,' | sed '5~7s/$/\n;;\n/')
printed "skipping the title, down to line 1" "skipped 172 empty rows, the first on line 8"
agrees < <(tr , '\t' <clean.csv | head -c -1)
agrees < <(headed '# a,b,c' | sed 's/,/   /g; s/^[0-9]/ &/')
equal "$names" a,b,c
agrees < <(headed a,b,c | sed 's/[^,]*/"&"/g; s/\./,/g; s/$/,/')
agrees < <(headed 0,1,2)
printed "taking the first row of numbers for a header"
agrees --header < <(headed 7,5,3)
agrees < <(echo ,a,b,c && awk '{ print NR "," $0 }' clean.csv)
printed "leaving out column 1, which has no name"
agrees --columns B,4-5 < <(echo id,a,b,c,d && awk -F, '{ print NR ",0," $0 }' clean.csv)

# As R saves a table: write.csv, write.csv2 and write.table, the last also with text and without quotes or names.
r_rows() { awk '{ print "\"" 1000 - NR "\"," $0 }' clean.csv; }
agrees < <(echo '"","a","b","c"' && r_rows)
agrees < <({ echo '"","a","b","c"' && r_rows; } | tr ,. ';,')
agrees < <(echo '"400" "410" "420"' && r_rows | tr , ' ')
equal "$names" '"400","410","420"'
agrees < <(echo '"a" "b" "c" "note"' && r_rows | tr , ' ' | sed '1~2s/$/ ""/; 2~2s/$/ "a \\"b\\" c"/')
equal "$names" a,b,c
agrees < <(echo a b c && awk '{ print NR "," $0 }' clean.csv | tr , ' ')
agrees < <(r_rows | tr , ' ')
printed "column 1, which holds row names"
agrees < <(headed '"7","5","3"')

# As pandas and NumPy save one: names that are numbers, and an index of text, of two levels, or read back.
agrees < <(echo ,400,410,425 && awk '{ print "s" NR "," $0 }' clean.csv)
agrees < <(echo ,,0,1,2 && awk '{ print NR % 3 "," NR % 7 "," $0 }' clean.csv)
agrees < <(printf ',a,a,b\n,1,2,1\n' && awk '{ print 7 * NR "," $0 }' clean.csv)
agrees < <(echo ',Unnamed: 0,a,b,c' && awk '{ print NR "," 2 * NR "," $0 }' clean.csv)
agrees < <(echo a,b,c,note && sed 's/$/,from 12345678901234 to 23456789012345 m/' clean.csv)
agrees < <(headed '# 400,410,425' | tr , ' ')
equal "$names" '"400","410","425"'
agrees < <(echo '# run 7 of 12 in 2020' && tr , ' ' <clean.csv)
equal "$names" ''

# Quotes hold line ends and what looks like rows, across the bounds of the workers' pieces.
agrees < <(echo id,a,b,c,note && awk '{
    printf "r%d,%s,\"say \"\"a\"\"", NR, $0
    for (i = 0; i < (NR == 300 ? 2000 : 3); i++) printf "\nx,1,2,3,y"
    print "\n\""
}' clean.csv)
printed 'leaving out column 1 ("id"), which holds text' 'column 5 ("note")'

# R writes no separators of thousands.
printf '"";"a"\n"1";1,125\n"2";3\n' >r.csv
exits 0 shoal kmeans -n 1 -k 1 --quiet r.csv
equal "$output" $'a\n2.0625'

# Initial centroids are matched by name.
printf 'x,y\n1,20\n3,40\n' >named.csv
printf 'y,x\n7,5\n' >init.csv
exits 0 shoal kmeans -n 1 --quiet --init init.csv --max-iter 0 named.csv
equal "$output" $'x,y\n5.0,7.0'

# has_mean MEAN TYPE FORTRAN_ORDER SHAPE BYTES
has_mean() {
    npy "${@:2}" >array.npy
    exits 0 shoal kmeans -n 1 -k 1 --quiet array.npy
    equal "$output" "$1"
}
has_mean 2.0,128.5 '|u1' False '2, 2' '\x01\x02\x03\xff'
has_mean 1.5,1.0 '|i1' True '2, 2' '\x01\x02\x03\xff'
has_mean 127.0 '>i2' False '2,' '\x01\x00\xff\xfe'
has_mean 16777217.0 '<i4' False '1,' '\x01\x00\x00\x01'
has_mean -2.0 '<i8' False '1, 1' '\xfe\xff\xff\xff\xff\xff\xff\xff'
has_mean 1.5,-2.0 '<f4' False '1, 2' '\x00\x00\xc0\x3f\x00\x00\x00\xc0'
has_mean 0.1 '>f8' False '1,' '\x3f\xb9\x99\x99\x99\x99\x99\x9a'

rows 600 3 | sed 's/\.[0-9]*//g' >whole.csv
npy '|u1' False '600, 3' "$(awk -F, '{ printf "\\x%02x\\x%02x\\x%02x", $1, $2, $3 }' whole.csv)" >whole.npy
cluster text -n 1 -k 4 whole.csv
cluster binary -n 2 -k 4 whole.npy
same text binary
