#!/usr/bin/env bash
# threads.sh PROGRAM TRANSPORT...: what becomes of threads.c. It takes seconds to call a thread idle, so the transports
# run side by side.
source "$(dirname "$0")/common.sh"
shift

start busy_thread_in_cycle 2
start main_thread_gone 2
for via; do
    export SHOAL_TRANSPORT=$via
    for name in own_threads idle_thread_and_{receive,request} thread_ends_listeners; do
        start "$name.$via" 2
    done
    for name in busy_thread_and_collective one_thread_of_two idle_thread_in_cycle; do start "$name.$via" 3; done
    start "own_threads.surviving-$via" 2 --survive
done

reported main_thread_gone "deadlock: 2 of 2 ranks"
for via; do
    reported "own_threads.$via" "deadlock: 2 of 2 ranks"
    reported "idle_thread_and_receive.$via" "deadlock: 1 of 2 ranks" "rank 0 waits in MPI_Recv" "rank 1 has finalized"
    reported "idle_thread_and_request.$via" "rank 0 waits in MPI_Wait" "rank 1 has finalized"
    reported "busy_thread_and_collective.$via" "in MPI_Allreduce" "rank 2 has finalized"
    ended "own_threads.surviving-$via" 1
    printed "deadlock: 2 of 2 ranks"
    passed {one_thread_of_two,thread_ends_listeners}."$via"
    until [[ -s idle_thread_in_cycle.$via.out ]]; do sleep 0.1; done
done

sleep 1.5 # in which a second warning would come
touch warned
passed busy_thread_in_cycle
for via; do
    ended "idle_thread_in_cycle.$via" 0
    equal "$output" "shoal: these waits can end only if an idle thread of the program makes a call; the job goes on
  rank 0 waits in MPI_Recv at $(at receive_from) for a receive from rank 1 with tag 7 in MPI_COMM_WORLD
  rank 1 waits in MPI_Recv at $(at receive_from) for a receive from rank 2 with tag 7 in MPI_COMM_WORLD
  rank 2 waits in MPI_Recv at $(at receive_from) for a receive from rank 0 with tag 7 in MPI_COMM_WORLD"
done
