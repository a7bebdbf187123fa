/* The names that MPICH's and Intel MPI's libraries for Fortran and C++ take from the C library, beyond the standard's.
 *
 * Their compiler wrappers link those libraries into programs that never call them, and the libraries bind every symbol
 * at load, so one missing name stops such a program. The lists are those of MPICH 4.0 and 5.0 and Intel MPI 2021.17. */
#include "mpi/call.h"

#include <dlfcn.h>
#include <stdlib.h>

SH_EXPORT int MPIR_fortran_false = 0, MPIR_fortran_true = 1, MPII_F_FALSE = 0, MPII_F_TRUE = 1;
SH_EXPORT void *MPIR_F_MPI_BOTTOM, *MPIR_F_MPI_BUFFER_AUTOMATIC, *MPIR_F_MPI_IN_PLACE, *MPIR_F_MPI_UNWEIGHTED,
    *MPIR_F_MPI_WEIGHTS_EMPTY, *MPI_F_ARGVS_NULL, *MPI_F_ERRCODES_IGNORE;

/* Programs ask these before they pass a graphics card's memory. */
SH_MPI_PLAIN(int, MPIX_Query_cuda_support, (void)) { return false; }
SH_MPI_PLAIN(int, MPIX_Query_hip_support, (void)) { return false; }
SH_MPI_PLAIN(int, MPIX_Query_ze_support, (void)) { return false; }
SH_MPI_ANYTIME(MPIX_GPU_query_support, (SH_MPI_UNUSED int kind, int *is_supported), (kind, is_supported)) {
    return SH_MPI_GIVE(is_supported, false);
}

SH_COLD static int refuse_extension(const char *name) {
    sh_mpi_call call = {.caller.name = name};
    (void)sh_mpi_enter_anytime(&call);
    return sh_mpi_leave(&call,
                        sh_mpi_fail(&call, MPI_ERR_UNSUPPORTED_OPERATION, "Shoal lacks this extension of MPICH"));
}

/* These have no way to report a failure, and to go on would call the program's functions wrongly. */
SH_COLD _Noreturn static void refuse_hook(const char *name) {
    sh_set_error("%s: Shoal does not support this part of MPICH's interface for Fortran or C++", name);
    sh_mpi_die(EXIT_FAILURE, sh_error_text());
}

/* Intel's library for Fortran takes this from here, but MPICH's has its own, which a preloaded Shoal must not hide. */
SH_EXPORT void mpirinitf_(void) {
    void (*own)(void) = (void (*)(void))dlsym(RTLD_NEXT, __func__);
    if (!own) refuse_hook(__func__);
    own();
}

/* Neither kind reads its arguments. */
#define EXTENSION(name) \
    SH_MPI_PLAIN(int, MPIX_##name, (void)) { return refuse_extension("MPIX_" #name); }
#define HOOK(name) \
    SH_EXPORT void name(void) { refuse_hook(#name); }

/* clang-format off */
EXTENSION(Allreduce_enqueue) EXTENSION(Allreduce_enqueue_c) EXTENSION(Comm_create_errhandler_x)
EXTENSION(Comm_get_stream) EXTENSION(Comm_test_threadcomm) EXTENSION(Delete_error_class) EXTENSION(Delete_error_code)
EXTENSION(Delete_error_string) EXTENSION(File_create_errhandler_x) EXTENSION(Get_notify) EXTENSION(Get_notify_c)
EXTENSION(Info_set_hex) EXTENSION(Irecv_enqueue) EXTENSION(Irecv_enqueue_c) EXTENSION(Isend_enqueue)
EXTENSION(Isend_enqueue_c) EXTENSION(Op_create_x) EXTENSION(Put_notify) EXTENSION(Put_notify_c) EXTENSION(Recv_enqueue)
EXTENSION(Recv_enqueue_c) EXTENSION(Request_is_complete) EXTENSION(Send_enqueue) EXTENSION(Send_enqueue_c)
EXTENSION(Session_create_errhandler_x) EXTENSION(Start_progress_thread) EXTENSION(Stop_progress_thread)
EXTENSION(Stream_comm_create) EXTENSION(Stream_comm_create_multiplex) EXTENSION(Stream_create) EXTENSION(Stream_free)
EXTENSION(Stream_irecv) EXTENSION(Stream_irecv_c) EXTENSION(Stream_isend) EXTENSION(Stream_isend_c)
EXTENSION(Stream_progress) EXTENSION(Stream_recv) EXTENSION(Stream_recv_c) EXTENSION(Stream_send)
EXTENSION(Stream_send_c) EXTENSION(Threadcomm_finish) EXTENSION(Threadcomm_free) EXTENSION(Threadcomm_init)
EXTENSION(Threadcomm_start) EXTENSION(Wait_enqueue) EXTENSION(Waitall_enqueue) EXTENSION(Win_create_errhandler_x)
EXTENSION(Win_create_notify) EXTENSION(Win_free_notify) EXTENSION(Win_get_notify) EXTENSION(Win_get_notify_request)
EXTENSION(Win_set_notify)

HOOK(MPII_Comm_get_attr) HOOK(MPII_Comm_get_attr_fort) HOOK(MPII_Comm_set_attr) HOOK(MPII_Errhandler_set_cxx)
HOOK(MPII_Grequest_set_lang_f77) HOOK(MPII_Keyval_set_proxy) HOOK(MPII_Op_set_cxx) HOOK(MPII_Op_set_f08)
HOOK(MPII_Type_get_attr) HOOK(MPII_Type_set_attr) HOOK(MPII_Win_get_attr) HOOK(MPII_Win_set_attr)
HOOK(MPIR_Err_create_code) HOOK(MPIR_Err_return_comm) HOOK(impi_free) HOOK(impi_malloc) HOOK(impi_realloc)
    /* clang-format on */
