/* Joining a job: what a rank learns from whoever started it, and what it tells them at the end. */
#ifndef SH_BOOT_JOB_H
#define SH_BOOT_JOB_H

#include "boot/roster.h"

typedef struct sh_job {
    int rank, size;
    int seat;       /* this rank's place in the roster */
    int descriptor; /* of the roster's file */
    sh_roster *roster;
} sh_job;

/* Joins the job that the environment names, or else makes one of a single rank. It waits for no other rank. */
shoal_status sh_job_join(sh_job *job);

/* Takes a seat in the roster behind `descriptor`, which stays the caller's. */
shoal_status sh_job_take_seat(sh_job *job, int descriptor, int seat);

/* Leaves in good order: the process may then exit as it likes. */
void sh_job_leave(sh_job *job);

/* Ends every rank of the job, which exits with `exit_code`. The caller has said why. */
_Noreturn void sh_job_abort(sh_job *job, int exit_code);

#endif
