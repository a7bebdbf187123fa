/* Many ranks allreduce and all talk to all; then rank 0 prints the KiB of shared memory a rank: its size, and how much
 * of that is in use. */
#include "core/job.h"

#include <stdio.h>
#include <sys/stat.h>

int main(void) {
    job_join(NULL);
    int64_t sum = me;
    sh_operation allreduce = {.arguments = {.shape = {.kind = SH_ALLREDUCE, .bytes = sizeof sum, .in_place = true},
                                            .output.view = sh_view_of_bytes(&sum, sizeof sum),
                                            .reducer = sh_reducer_find(SH_OPERATOR_SUM, SH_ELEMENT_INT64)}};
    assert_ok(sh_operation_run(&allreduce, world, &CALLER));
    assert_int_equal(sum, ranks * (ranks - 1) / 2);
    for (int peer = 0; peer < ranks; peer++) send_number(world, peer, 0, me);
    for (int peer = 0; peer < ranks; peer++) assert_int_equal(receive_number(world, peer, 0), peer);
    barrier(world);
    struct stat memory;
    assert_int_equal(fstat(self->job.descriptor, &memory), 0);
    if (me == 0) printf("%ld %ld\n", memory.st_size / 1024 / ranks, memory.st_blocks / 2 / ranks);
    return job_leave(NULL);
}
