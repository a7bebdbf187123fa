/* Sessions, and the process's place in its job, which they share with MPI_Init. */
#ifndef SH_MPI_SESSION_H
#define SH_MPI_SESSION_H

#include "mpi/call.h"

/* Finds the session, which becomes the call's scope. */
static inline shoal_status sh_mpi_in_session(sh_mpi_call *call, MPI_Session session) {
    sh_mpi_scope *found = sh_mpi_object_find(SH_MPI_VALUE(session), SH_MPI_SESSION);
    SH_TRY(sh_mpi_found(call, found, SH_MPI_SESSION, session));
    sh_mpi_blame(call, found);
    return SHOAL_OK;
}

/* Joins the job if need be, and keeps the process in it until it exits, since another session may always follow. */
shoal_status sh_mpi_session_opens(sh_mpi_call *call, int thread_level);
void sh_mpi_session_closes(void);

/* Such as "MPI_THREAD_SINGLE", or null for a number that is no level. */
const char *sh_mpi_thread_level_name(int level);

#endif
