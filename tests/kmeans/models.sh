#!/bin/bash
# Saved centroids label other files rightly, or not at all; and outputs are what their names say.
source "$(dirname "$0")/common.sh"

rows 300 3 >numbers.csv
# save NAMES COLUMN...: writes those columns of the numbers, under those names, to new.csv.
save() {
    echo "$1" >new.csv
    awk -F, -v list="${*:2}" 'BEGIN { n = split(list, at, " ") } { for (i = 1; i <= n; i++) printf "%s%s", $at[i], i < n ? "," : "\n" }' \
        numbers.csv >>new.csv
}
labels() {
    exits 0 shoal kmeans -n 2 --init "${model:-model.centroids}" --max-iter 0 --labels given "$@"
    cmp model.labels given
}
refuses() {
    exits 1 shoal kmeans -n 2 --init model.centroids --max-iter 0 "${@:2}" new.csv
    printed "$1"
}

save '400,410,420' 1 2 3
cluster model -n 2 -k 5 --header new.csv
save '420,400,410' 3 1 2 && labels --header new.csv

save 'x,"a ""b"", c",z' 1 2 3
cluster model -n 2 -k 5 new.csv
equal "$(head -n 1 model.centroids)" '"x","a ""b"", c","z"'
save 'Z,x,"a ""b"", c"' 3 1 2 && labels new.csv
save 'z,extra,x,"a ""b"", c"' 3 2 1 2 && labels new.csv
printed 'leaving out column 2 ("extra"), which the centroids do not have'
labels numbers.csv
printed "matched by position"
save z,x 3 1 && refuses 'new.csv has no column "a "b", c", which model.centroids has'
save p,q,r 1 2 3 && refuses 'new.csv has no column "x"'
save 'x,x,z,"a ""b"", c"' 1 2 3 2 && refuses 'has the name of an earlier one'
save x,y,z 1 2 3 && refuses 'model.centroids has no column "y"' --columns x,y

# Fewer rows than clusters.
head -n 2 numbers.csv >few.csv
exits 0 shoal kmeans -n 2 --quiet --init model.centroids --max-iter 0 --labels - few.csv
equal "$output" "$(head -n 2 model.labels)"
exits 1 shoal kmeans -n 2 --init model.centroids few.csv
printed "k is 5, but few.csv has only 2 rows"

save x,y,z 1 2 3
shoal kmeans -n 3 -k 5 --quiet --labels - --centroids model.tsv new.csv >printed.labels
cmp model.labels printed.labels
equal "$(head -n 1 model.tsv)" $'x\ty\tz'
shoal kmeans -n 3 -k 5 --quiet --centroids - --labels labels.npy new.csv >printed.csv
exits 0 shoal kmeans -n 3 -k 5 --centroids model.npy new.csv
[[ ! -e - ]]
for model in model.tsv printed.csv model.npy; do labels new.csv; done
cmp -n 128 labels.npy <(npy '<i4' False 300, '')
equal "$(od -An -v -j128 -td4 -w4 labels.npy | tr -d ' ')" "$(<model.labels)"
