#include "boot/job.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static shoal_status sit_down(sh_job *job, sh_roster *roster, int descriptor, int seat) {
    if (seat < 0 || seat >= roster->seat_count)
        return sh_fail(SHOAL_INVALID, "a job of %d ranks has no rank %d", roster->seat_count, seat);
    uint32_t absent = SH_ABSENT;
    if (!atomic_compare_exchange_strong(&roster->seats[seat].standing, &absent, SH_JOINED))
        return sh_fail(SHOAL_INVALID, "rank %d has joined its job already, in process %d", seat,
                       roster->seats[seat].process);
    roster->seats[seat].process = getpid();
    *job = (sh_job){.rank = seat, .size = roster->seat_count, .seat = seat, .roster = roster};
    job->descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    return job->descriptor < 0 ? sh_fail_system("cannot keep the job's shared memory open") : SHOAL_OK;
}

shoal_status sh_job_take_seat(sh_job *job, int descriptor, int seat) {
    sh_roster *roster;
    SH_TRY(sh_roster_map(descriptor, &roster));
    shoal_status status = sit_down(job, roster, descriptor, seat);
    if (status != SHOAL_OK) sh_roster_unmap(roster);
    return status;
}

shoal_status sh_job_join(sh_job *job) {
    int descriptor, seat = 0;
    const char *place = getenv(SH_ROSTER_VARIABLE);
    if (!place) {
        sh_roster *roster;
        SH_TRY(sh_roster_create(1, 1, &descriptor, &roster));
        sh_roster_unmap(roster);
    } else if (sscanf(place, "%d,%d", &descriptor, &seat) != 2) {
        return sh_fail(SHOAL_INVALID, "%s is \"%s\"; only the launcher sets it", SH_ROSTER_VARIABLE, place);
    }
    SH_TRY(sh_job_take_seat(job, descriptor, seat));
    close(descriptor);
    return SHOAL_OK;
}

void sh_job_leave(sh_job *job) {
    atomic_store_explicit(&job->roster->seats[job->seat].standing, SH_FINALIZED, memory_order_release);
    sh_roster_unmap(job->roster);
    close(job->descriptor);
}

void sh_job_abort(sh_job *job, int exit_code) {
    sh_seat *seat = &job->roster->seats[job->seat];
    fflush(NULL);
    seat->exit_code = exit_code;
    atomic_store_explicit(&seat->standing, SH_ABORTED, memory_order_release);
    _exit(exit_code);
}
