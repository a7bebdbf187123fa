# A user's Autoconf project, with the checks that AX_MPI makes.
AC_INIT([outside], [1])
AC_PROG_CC([mpicc])
AC_PROG_CPP
AC_CHECK_HEADER([mpi.h], [], [AC_MSG_ERROR([no mpi.h])])
AC_CHECK_FUNC([MPI_Init], [], [AC_MSG_ERROR([no MPI_Init])])
AC_CHECK_FUNC([MPI_No_such_call], [AC_MSG_ERROR([every link succeeds])])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
