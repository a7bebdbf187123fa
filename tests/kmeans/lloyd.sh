#!/bin/bash
# The algorithm: against a plain one in awk, with any number of workers, and in its corners.
source "$(dirname "$0")/common.sh"

# Prints the labels, and to standard error the number of iterations. It starts from the first K rows.
plain_lloyd() {
    awk -F, -v k="$1" -v tolerance="$2" '
        function label(   r, c, j, d, least) {
            for (r = 0; r < NR; r++) for (c = 0; c < k; c++) {
                d = 0
                for (j = 1; j <= NF; j++) d += (x[r * NF + j] - centre[c * NF + j]) ^ 2
                if (!c || d < least) { least = d; labels[r] = c }
            }
        }
        { for (j = 1; j <= NF; j++) { x[(NR - 1) * NF + j] = $j; total[j] += $j; squares += $j * $j } }
        END {
            for (j = 1; j <= NF; j++) squares -= total[j] ^ 2 / NR
            for (at = 1; at <= k * NF; at++) centre[at] = x[at]
            do {
                label(); split("", sum); split("", size); shift = 0; iterations++
                for (r = 0; r < NR; r++) {
                    size[labels[r]]++
                    for (j = 1; j <= NF; j++) sum[labels[r] * NF + j] += x[r * NF + j]
                }
                for (at = 1; at <= k * NF; at++) {
                    mean = sum[at] / size[int((at - 1) / NF)]
                    shift += (mean - centre[at]) ^ 2; centre[at] = mean
                }
            } while (shift > tolerance * squares / NR / NF)
            label()
            for (r = 0; r < NR; r++) print labels[r]
            print iterations >"/dev/stderr"
        }'
}

rows 1100 3 >data.csv
head -n 5 data.csv >init.csv
for tolerance in 0 0.01; do
    plain_lloyd 5 $tolerance <data.csv >plain.labels 2>iterations
    cluster given -n 2 --init init.csv --tol $tolerance --json data.csv
    cmp plain.labels given.labels
    printed "\"iterations\": $(<iterations)," '"converged": true' '"rows": 1100' '"columns": [1, 2, 3]' '"deaths": 0'
done

# Centroids read back exactly.
cluster again -n 1 --init given.centroids --max-iter 0 data.csv
same given again

# Any number of workers, with more of them than partitions, and under a launcher.
cluster one -n 1 -k 9 --seed 3 data.csv
for workers in 3 5; do
    cluster many -n $workers -k 9 --seed 3 data.csv
    same one many
done
exits 0 mpiexec -n 3 shoal kmeans -k 9 --seed 3 --centroids joined.centroids --labels joined.labels --json data.csv
same one joined
printed '"workers": 3'
equal "$(grep -c '"rows"' <<<"$output")" 1
cluster other -n 1 -k 9 --seed 4 --max-iter 2 data.csv
printed "stopped by --max-iter after 2 iterations"
exits 1 cmp -s one.centroids other.centroids

# Labels beyond one byte.
seq 0 299 >own.csv
cluster own -n 2 --init own.csv own.csv
cmp own.csv own.labels
printed "taking the first 0 for data"

# Empty clusters take the farthest rows, the farthest first.
printf '%s\n' 0 1 2 10 30 >line.csv
printf '%s\n' 1000 1 2000 >far.csv
exits 0 shoal kmeans -n 2 --quiet --init far.csv --max-iter 1 line.csv
equal "$output" $'30.0\n1.0\n10.0'

# Seeding finds every distinct row, however rare, and says when there are too few.
awk 'BEGIN { for (i = 0; i < 2000; i++) print i % 500 ? "5,5" : i ",7" }' >rare.csv
cluster rare -n 2 -k 5 --json rare.csv
printed '"loss": 0.0'
cluster rare -n 2 -k 7 rare.csv
printed "2 of the 7 clusters got no rows"

# Equal rows have an exact mean, so they converge.
for _ in {1..700}; do printf '%s\n' 0.1 0.7 0.3333333333333333; done >equal.csv
cluster equal -n 2 -k 5 --tol 0 --json equal.csv
printed '"converged": true' '"loss": 0.0,'
equal "$(sort -u equal.centroids | paste -sd' ')" "0.1 0.3333333333333333 0.7"

# The origin does not matter: neither a constant time stamp, nor one for each cluster, nor an offset.
sed 's/$/,1700000000123456789/' data.csv >stamped.csv
cluster stamped -n 3 -k 9 --seed 3 stamped.csv
sed -i 's/,1.7000000001234568e+18$//' stamped.centroids
same one stamped
awk '{ print $0 "," (NR % 2 ? "0" : "1700000000123456789") }' data.csv >days.csv
cluster days -n 2 -k 2 days.csv
equal "$(cut -d, -f4 days.centroids | sort | paste -sd' ')" "0.0 1.7000000001234568e+18"
sed 's/\.[0-9]*//g' data.csv >near.csv
awk -F, '{ printf "4503599627370%03d,-1700000000000%03d,%d\n", 500 + $1, 100 - $2, $3 }' near.csv >far.csv
cluster near -n 1 -k 9 --tol 0 near.csv
loss=${output##*with loss}
cluster far -n 3 -k 9 --tol 0 far.csv
printed "with loss$loss"
cmp near.labels far.labels
equal "$(awk -F, '{ print $1 - 4503599627370500 }' far.centroids)" "$(awk -F, '{ printf "%.0f\n", $1 }' near.centroids)"

if command -v script >/dev/null; then
    exits 0 script -qec "shoal kmeans -n 2 -k 9 data.csv >centroids" /dev/null </dev/null
    printed "round 1, loss " " s left"
    equal "$(wc -l <centroids)" 9
fi
