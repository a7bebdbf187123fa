#!/bin/bash
# On the test cluster: both sides of a split network finish, with one set of whole files.
source "$(dirname "$0")/common.sh"
exec </dev/null

rows 20000 4 >data.csv
job=(-k 24 --seed 1 --tol 0 --max-iter 60 data.csv)
cluster calm -n 1 "${job[@]}"

# A side cannot end before the pipe is read, so the split always finds the job running.
mkfifo pipe
SHOAL_HOST_TIMEOUT=1 shoal run --survive --hosts h1,h2 shoal kmeans --checkpoint saved --checkpoint-every 0.000001 \
    --centroids split.centroids --labels pipe "${job[@]}" >log 2>&1 &
launcher=$!
until [[ -e saved ]]; do kill -0 $launcher && sleep 0.002 || fail "the job ended early: $(<log)"; done
ip -n h1 route add blackhole 10.77.0.2
ip -n h2 route add blackhole 10.77.0.1

# Each side has a draft of the centroids when it opens the pipe.
until (($(compgen -G 'split.centroids.*' | wc -l) == 2)); do
    kill -0 $launcher && sleep 0.01 || fail "the job ended early: $(<log)"
done
exec 3<>pipe
head -c $((2 * $(wc -c <calm.labels))) <&3 >/dev/null
wait $launcher || fail "$(<log)"
cmp calm.centroids split.centroids
equal "$(echo saved* split.*)" "saved split.centroids"
cluster resumed -n 1 --resume saved "${job[@]}"
same calm resumed
