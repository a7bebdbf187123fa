/* Part of mpi.h: User-Level Failure Mitigation (ULFM), an extension for jobs that survive the deaths of ranks. */

#define MPIX_ERR_PROC_FAILED 101
#define MPIX_ERR_PROC_FAILED_PENDING 102
#define MPIX_ERR_REVOKED 103

SHOAL_MPI(int, MPIX_Comm_ack_failed, (MPI_Comm comm, int num_to_ack, int *num_acked));
SHOAL_MPI(int, MPIX_Comm_agree, (MPI_Comm comm, int *flag));
SHOAL_MPI(int, MPIX_Comm_failure_ack, (MPI_Comm comm));
SHOAL_MPI(int, MPIX_Comm_failure_get_acked, (MPI_Comm comm, MPI_Group *failedgrp));
SHOAL_MPI(int, MPIX_Comm_get_failed, (MPI_Comm comm, MPI_Group *failedgrp));
SHOAL_MPI(int, MPIX_Comm_iagree, (MPI_Comm comm, int *flag, MPI_Request *request));
SHOAL_MPI(int, MPIX_Comm_is_revoked, (MPI_Comm comm, int *flag));
SHOAL_MPI(int, MPIX_Comm_ishrink, (MPI_Comm comm, MPI_Comm *newcomm, MPI_Request *request));
SHOAL_MPI(int, MPIX_Comm_revoke, (MPI_Comm comm));
SHOAL_MPI(int, MPIX_Comm_shrink, (MPI_Comm comm, MPI_Comm *newcomm));
