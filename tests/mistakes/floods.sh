#!/usr/bin/env bash
# floods.sh PROGRAM TRANSPORT...: in floods.c, the budget is raised where it alone stops the job.
source "$(dirname "$0")/common.sh"

for via in "${@:2}"; do
    export SHOAL_TRANSPORT=$via
    for name in before_barrier raised_twice beside_idle_threads never_received started then_deadlocks; do
        start "$name.$via" 2
    done
    for name in ring late_receiver; do start "$name.$via" 3; done
    start "ring.alone-$via" 1
    start "before_barrier.surviving-$via" 2 --survive
    start "before_barrier.strict-$via" 2 --strict

    reported "then_deadlocks.$via" "rank 0 waits in MPI_Recv" "rank 1 waits in MPI_Recv"
    reported "before_barrier.strict-$via" "rank 0 waits in MPI_Send" "rank 1 waits in MPI_Barrier"
    passed {before_barrier,raised_twice,beside_idle_threads,never_received,started,ring,late_receiver}."$via" \
        "ring.alone-$via" "before_barrier.surviving-$via"
done
