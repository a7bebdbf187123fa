#!/usr/bin/env bash
# native.sh PROGRAM: the reports on native.c, and its scenes that must get none.
source "$(dirname "$0")/common.sh"
export ASAN_OPTIONS=detect_leaks=0 # shoal_check exits without leaving the job

for name in threads one_thread one_thread_floods; do start $name 1; done
for name in cycle set coded slow_codec left_beside_a_pool deadline token two_roots skipped truncated; do start $name 2; done
for name in left returned coded_relay deadline_of_another count bad_rank; do start $name 3; done
start left_beside_a_pool.surviving 2 --survive
start leaks 2 --strict

reported cycle "rank 0 waits in shoal_receive at $(at receive) for a receive from rank 1 in mailbox \"box\" of the default group"
reported left "in shoal_barrier at $(at left) for the barrier in the default group, which needs rank 1" \
    "rank 1 has finalized, in shoal_leave at $(at leave)"
reported set "rank 0 waits in shoal_wait_any at $(at set) for the allreduce of 4 bytes in operator \"total\"" "or a receive from rank 1"
reported coded "rank 1 waits in shoal_apply" "a receive from rank 0 in operator \"chain\""
reported count "disagree on the byte count" "rank 1: shoal_allreduce at $(at count) (allreduce of 8 bytes"
reported two_roots "disagree on the root" "rank 1: shoal_broadcast at $(at two_roots)"
reported skipped "disagree on" "rank 0: shoal_allreduce at $(at overtaken)" "rank 1: shoal_broadcast at $(at skipped)"
not_printed "wrong data"
reported bad_rank "the sender is 3, but the group has ranks 0 to 2 (at $(at receive))"
ended truncated 0
printed "it has 8 bytes, the buffer room for 4 (at $(at receive))"
ended one_thread 0
printed "rank 0 waits for a receive from rank 1" "one thread drives every rank" "(at $(at receive))"
ended leaks 0
printed 'rank 0: leaked request: shoal_send "box", labelled 5, was never waited for, and is an unreceived message'
reported left_beside_a_pool "rank 0 waits in shoal_receive" "rank 1 has finalized, in shoal_leave"
ended left_beside_a_pool.surviving 0
printed "deadlock: 1 of 2 ranks" "rank 1 has finalized, in shoal_leave"
passed one_thread_floods returned threads coded_relay slow_codec deadline deadline_of_another token
