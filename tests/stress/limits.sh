#!/usr/bin/env bash
# Wherever a job runs out of files or memory, it ends, names the limit, and leaves nothing.
source "$(dirname "$0")/common.sh"
needs prlimit
mebibyte=$((1 << 20))

climbs "(ulimit -" 3 1 prlimit --nofile=LIMIT mpiexec -n 2 "$scenes" meet
if [[ $SHOAL_TRANSPORT == tcp ]]; then
    SHOAL_HOST_TIMEOUT=2 climbs "Too many open files" 8 1 mpiexec -n 2 prlimit --nofile=LIMIT "$scenes" meet
fi
climbs "(ulimit -f" $mebibyte $((8 * mebibyte)) prlimit --fsize=LIMIT mpiexec -n 2 "$scenes" meet
climbs "(ulimit -v" $((16 * mebibyte)) $((3 * mebibyte)) prlimit --as=LIMIT mpiexec -n 2 "$scenes" meet

# In the midst of a job, for messages that nobody has received yet.
climbs "(ulimit -v" $((40 * mebibyte)) $((24 * mebibyte)) mpiexec -n 1 prlimit --as=LIMIT "$scenes" flood 30000 \
    : "$scenes" flood 30000

# And as the shared heap grows, for collectives that are under way.
if [[ $SHOAL_TRANSPORT == shm ]]; then
    climbs "(ulimit -f" $((64 * mebibyte)) $((128 * mebibyte)) prlimit --fsize=LIMIT mpiexec -n 2 "$scenes" pending 200
    climbs "(ulimit -v" $((128 * mebibyte)) $((128 * mebibyte)) prlimit --as=LIMIT mpiexec -n 2 "$scenes" pending 200
fi
