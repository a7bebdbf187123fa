/* Part of mpi.h: starting and ending, errors, info objects and the rest. */

/* Starting and ending */
SHOAL_MPI(int, MPI_Abort, (MPI_Comm comm, int errorcode));
SHOAL_MPI(int, MPI_Finalize, (void));
SHOAL_MPI(int, MPI_Finalized, (int *flag));
SHOAL_MPI(int, MPI_Init, (int *argc, char ***argv));
SHOAL_MPI(int, MPI_Init_thread, (int *argc, char ***argv, int required, int *provided));
SHOAL_MPI(int, MPI_Initialized, (int *flag));
SHOAL_MPI(int, MPI_Is_thread_main, (int *flag));
SHOAL_MPI(int, MPI_Query_thread, (int *provided));

/* Sessions */
SHOAL_MPI(int, MPI_Session_finalize, (MPI_Session * session));
SHOAL_MPI(int, MPI_Session_get_info, (MPI_Session session, MPI_Info *info_used));
SHOAL_MPI(int, MPI_Session_get_nth_pset, (MPI_Session session, MPI_Info info, int n, int *pset_len, char *pset_name));
SHOAL_MPI(int, MPI_Session_get_num_psets, (MPI_Session session, MPI_Info info, int *npset_names));
SHOAL_MPI(int, MPI_Session_get_pset_info, (MPI_Session session, const char *pset_name, MPI_Info *info));
SHOAL_MPI(int, MPI_Session_init, (MPI_Info info, MPI_Errhandler errhandler, MPI_Session *session));

/* Errors and their handlers */
SHOAL_MPI(int, MPI_Add_error_class, (int *errorclass));
SHOAL_MPI(int, MPI_Add_error_code, (int errorclass, int *errorcode));
SHOAL_MPI(int, MPI_Add_error_string, (int errorcode, const char *string));
SHOAL_MPI(int, MPI_Comm_call_errhandler, (MPI_Comm comm, int errorcode));
SHOAL_MPI(int, MPI_Comm_create_errhandler,
          (MPI_Comm_errhandler_function * comm_errhandler_fn, MPI_Errhandler *errhandler));
SHOAL_MPI(int, MPI_Comm_get_errhandler, (MPI_Comm comm, MPI_Errhandler *errhandler));
SHOAL_MPI(int, MPI_Comm_set_errhandler, (MPI_Comm comm, MPI_Errhandler errhandler));
SHOAL_MPI(int, MPI_Errhandler_free, (MPI_Errhandler * errhandler));
SHOAL_MPI(int, MPI_Error_class, (int errorcode, int *errorclass));
SHOAL_MPI(int, MPI_Error_string, (int errorcode, char *string, int *resultlen));
SHOAL_MPI(int, MPI_Remove_error_class, (int errorclass));
SHOAL_MPI(int, MPI_Remove_error_code, (int errorcode));
SHOAL_MPI(int, MPI_Remove_error_string, (int errorcode));
SHOAL_MPI(int, MPI_Session_call_errhandler, (MPI_Session session, int errorcode));
SHOAL_MPI(int, MPI_Session_create_errhandler,
          (MPI_Session_errhandler_function * session_errhandler_fn, MPI_Errhandler *errhandler));
SHOAL_MPI(int, MPI_Session_get_errhandler, (MPI_Session session, MPI_Errhandler *errhandler));
SHOAL_MPI(int, MPI_Session_set_errhandler, (MPI_Session session, MPI_Errhandler errhandler));

/* Info objects */
SHOAL_MPI(int, MPI_Info_create, (MPI_Info * info));
SHOAL_MPI(int, MPI_Info_create_env, (int argc, char *argv[], MPI_Info *info));
SHOAL_MPI(int, MPI_Info_delete, (MPI_Info info, const char *key));
SHOAL_MPI(int, MPI_Info_dup, (MPI_Info info, MPI_Info *newinfo));
SHOAL_MPI(int, MPI_Info_free, (MPI_Info * info));
SHOAL_MPI(int, MPI_Info_get, (MPI_Info info, const char *key, int valuelen, char *value, int *flag));
SHOAL_MPI(int, MPI_Info_get_nkeys, (MPI_Info info, int *nkeys));
SHOAL_MPI(int, MPI_Info_get_nthkey, (MPI_Info info, int n, char *key));
SHOAL_MPI(int, MPI_Info_get_string, (MPI_Info info, const char *key, int *buflen, char *value, int *flag));
SHOAL_MPI(int, MPI_Info_get_valuelen, (MPI_Info info, const char *key, int *valuelen, int *flag));
SHOAL_MPI(int, MPI_Info_set, (MPI_Info info, const char *key, const char *value));

/* The library and the machine */
SHOAL_MPI(int, MPI_Abi_get_fortran_booleans, (int logical_size, void *logical_true, void *logical_false, int *is_set));
SHOAL_MPI(int, MPI_Abi_get_fortran_info, (MPI_Info * info));
SHOAL_MPI(int, MPI_Abi_get_info, (MPI_Info * info));
SHOAL_MPI(int, MPI_Abi_get_version, (int *abi_major, int *abi_minor));
SHOAL_MPI(int, MPI_Abi_set_fortran_booleans, (int logical_size, void *logical_true, void *logical_false));
SHOAL_MPI(int, MPI_Abi_set_fortran_info, (MPI_Info info));
SHOAL_MPI(int, MPI_Alloc_mem, (MPI_Aint size, MPI_Info info, void *baseptr));
SHOAL_MPI(int, MPI_Free_mem, (void *base));
SHOAL_MPI(int, MPI_Get_hw_resource_info, (MPI_Info * hw_info));
SHOAL_MPI(int, MPI_Get_library_version, (char *version, int *resultlen));
SHOAL_MPI(int, MPI_Get_processor_name, (char *name, int *resultlen));
SHOAL_MPI(int, MPI_Get_version, (int *version, int *subversion));
SHOAL_MPI(int, MPI_Pcontrol, (int level, ...));
SHOAL_MPI(double, MPI_Wtick, (void));
SHOAL_MPI(double, MPI_Wtime, (void));

/* Handles as integers */
SHOAL_MPI(MPI_Comm, MPI_Comm_fromint, (int comm));
SHOAL_MPI(int, MPI_Comm_toint, (MPI_Comm comm));
SHOAL_MPI(MPI_Errhandler, MPI_Errhandler_fromint, (int errhandler));
SHOAL_MPI(int, MPI_Errhandler_toint, (MPI_Errhandler errhandler));
SHOAL_MPI(MPI_File, MPI_File_fromint, (int file));
SHOAL_MPI(int, MPI_File_toint, (MPI_File file));
SHOAL_MPI(MPI_Group, MPI_Group_fromint, (int group));
SHOAL_MPI(int, MPI_Group_toint, (MPI_Group group));
SHOAL_MPI(MPI_Info, MPI_Info_fromint, (int info));
SHOAL_MPI(int, MPI_Info_toint, (MPI_Info info));
SHOAL_MPI(MPI_Message, MPI_Message_fromint, (int message));
SHOAL_MPI(int, MPI_Message_toint, (MPI_Message message));
SHOAL_MPI(MPI_Op, MPI_Op_fromint, (int op));
SHOAL_MPI(int, MPI_Op_toint, (MPI_Op op));
SHOAL_MPI(MPI_Request, MPI_Request_fromint, (int request));
SHOAL_MPI(int, MPI_Request_toint, (MPI_Request request));
SHOAL_MPI(MPI_Session, MPI_Session_fromint, (int session));
SHOAL_MPI(int, MPI_Session_toint, (MPI_Session session));
SHOAL_MPI(MPI_Datatype, MPI_Type_fromint, (int datatype));
SHOAL_MPI(int, MPI_Type_toint, (MPI_Datatype datatype));
SHOAL_MPI(MPI_Win, MPI_Win_fromint, (int win));
SHOAL_MPI(int, MPI_Win_toint, (MPI_Win win));

/* What remains of dynamic processes in a job that has none */
SHOAL_MPI(int, MPI_Comm_disconnect, (MPI_Comm * comm));
SHOAL_MPI(int, MPI_Comm_get_parent, (MPI_Comm * parent));

/* The tool interface, which has no variables, categories or events */
SHOAL_MPI(int, MPI_T_category_changed, (int *update_number));
SHOAL_MPI(int, MPI_T_category_get_num, (int *num_cat));
SHOAL_MPI(int, MPI_T_cvar_get_num, (int *num_cvar));
SHOAL_MPI(int, MPI_T_event_get_num, (int *num_events));
SHOAL_MPI(int, MPI_T_finalize, (void));
SHOAL_MPI(int, MPI_T_init_thread, (int required, int *provided));
SHOAL_MPI(int, MPI_T_pvar_get_num, (int *num_pvar));
SHOAL_MPI(int, MPI_T_pvar_reset, (MPI_T_pvar_session session, MPI_T_pvar_handle handle));
SHOAL_MPI(int, MPI_T_pvar_session_create, (MPI_T_pvar_session * session));
SHOAL_MPI(int, MPI_T_pvar_session_free, (MPI_T_pvar_session * session));
SHOAL_MPI(int, MPI_T_pvar_start, (MPI_T_pvar_session session, MPI_T_pvar_handle handle));
SHOAL_MPI(int, MPI_T_pvar_stop, (MPI_T_pvar_session session, MPI_T_pvar_handle handle));
SHOAL_MPI(int, MPI_T_source_get_num, (int *num_sources));
