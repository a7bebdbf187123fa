#!/bin/bash
# SIGINT, SIGTERM and SIGHUP stop a job with a checkpoint, from which other workers go on with the same bits.
source "$(dirname "$0")/common.sh"
set -m # or else a command in the background would ignore SIGINT

# await COMMAND...: waits until it succeeds, as long as the launcher lives.
await() { until "$@"; do kill -0 "$launcher" && sleep 0.01 || fail "the job has ended: $(<log)"; done; }

# interrupt SIGNAL ARGUMENT...: starts a job, and signals its launcher once a worker says that it waits.
interrupt() {
    rm -f saved
    : >log
    env --default-signal=HUP shoal run -n 3 --grace 100 "$victim" checkpoint=saved "${@:2}" >log 2>&1 &
    launcher=$!
    await grep -q waiting log
    kill "-$1" "$launcher"
}

for signal in INT TERM HUP; do
    interrupt $signal wait:map:5:5:-1
    wait "$launcher" || true
    output=$(<log)
    # A later worker's signal may come only after it has left the job.
    printed "0: status 8, shoal_imru_run: the job was cancelled in round 5"
    job 0 2 resume=saved
    printed "0: right from round 5"
done

# The terminal of a launcher that leads its session hangs up, as when the connection of `ssh -t` is lost.
if command -v script >/dev/null; then
    rm saved
    : >log
    SHELL=/bin/sh env --default-signal=HUP script -qfc "exec shoal run -n 3 '$victim' checkpoint=saved wait:map:5:5:-1" log \
        </dev/null >/dev/null &
    launcher=$!
    await grep -q waiting log
    kill -KILL "$launcher"
    wait "$launcher" || true
    for _ in {1..3000}; do [[ -e saved ]] || sleep 0.01; done
    job 0 2 resume=saved
    printed "0: right from round 5"
fi

# The leader does not wait for a worker that is deep in a function.
interrupt TERM hang:map:4:11:-1
await test -e saved
kill -KILL "$launcher"
wait "$launcher" || true
job 0 4 resume=saved
printed "0: right from round 4"

# A signal to one worker is enough, even before the data is loaded.
rm saved
job 1 3 checkpoint=saved term:load:0:-1:2
equal "$(lines 'status 8')" 3
job 0 2 resume=saved
printed "0: right from round 0"
equal "$(echo saved*)" saved

# A run that starts afresh leaves a later checkpoint of its job alone, and says so.
job 1 2 checkpoint=saved term:map:6:0:0
job 1 2 checkpoint=saved term:map:2:0:0
printed "saved holds round 6 of this job"
job 0 2 resume=saved
printed "0: right from round 6"
