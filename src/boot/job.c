#include "boot/job.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static shoal_status sit_down(sh_job *job, sh_roster *roster, int descriptor, int seat) {
    if (seat < 0 || seat >= roster->seat_count)
        return sh_fail(SHOAL_INVALID, "a job of %d ranks has no rank %d", roster->seat_count, seat);
    sh_seat *place = &roster->seats[seat];
    int32_t holder = 0;
    if (!atomic_compare_exchange_strong(&place->process, &holder, getpid()))
        return sh_fail(SHOAL_INVALID, "rank %d has joined its job already, in process %d", place->rank, holder);
    place->session = getsid(0);
    atomic_store_explicit(&place->standing, SH_JOINED, memory_order_release);
    *job = (sh_job){.rank = place->rank,
                    .size = roster->seat_count,
                    .program = place->program,
                    .seat = seat,
                    .roster = roster,
                    .host_count = 1};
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

shoal_status sh_job_publish(sh_job *job, const void *address, size_t bytes) {
    if (bytes == 0 || bytes > SH_ADDRESS_BYTES)
        return sh_fail(SHOAL_UNSUPPORTED, "the addresses of rank %d take %zu bytes; 1 to %d fit", job->rank, bytes,
                       SH_ADDRESS_BYTES);
    memcpy(sh_roster_address(job->roster, job->seat), address, bytes);
    atomic_store_explicit(&job->roster->seats[job->seat].address_bytes, (uint32_t)bytes, memory_order_release);
    return SHOAL_OK;
}

shoal_status sh_job_look_up(sh_job *job, int rank, void *address, size_t *bytes) {
    int seat = sh_job_seat_of(job, rank);
    *bytes = atomic_load_explicit(&job->roster->seats[seat].address_bytes, memory_order_acquire);
    memcpy(address, sh_roster_address(job->roster, seat), *bytes);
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
