/* Part of mpi.h: the calls that programs can link, but that Shoal does not implement. The first column says why.
 * It has no include guard, since the library reads it again to define them. */

/* One-sided communication: these raise MPI_ERR_UNSUPPORTED_OPERATION */
SHOAL_MPI_ABSENT(WINDOWS, MPI_Accumulate,
                 (const void *origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank,
                  MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Op op, MPI_Win win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Accumulate_c,
                 (const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype, int target_rank,
                  MPI_Aint target_disp, MPI_Count target_count, MPI_Datatype target_datatype, MPI_Op op, MPI_Win win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Compare_and_swap,
                 (const void *origin_addr, const void *compare_addr, void *result_addr, MPI_Datatype datatype,
                  int target_rank, MPI_Aint target_disp, MPI_Win win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Fetch_and_op,
                 (const void *origin_addr, void *result_addr, MPI_Datatype datatype, int target_rank,
                  MPI_Aint target_disp, MPI_Op op, MPI_Win win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Get,
                 (void *origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank,
                  MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Win win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Get_accumulate,
                 (const void *origin_addr, int origin_count, MPI_Datatype origin_datatype, void *result_addr,
                  int result_count, MPI_Datatype result_datatype, int target_rank, MPI_Aint target_disp,
                  int target_count, MPI_Datatype target_datatype, MPI_Op op, MPI_Win win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Get_accumulate_c,
                 (const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype, void *result_addr,
                  MPI_Count result_count, MPI_Datatype result_datatype, int target_rank, MPI_Aint target_disp,
                  MPI_Count target_count, MPI_Datatype target_datatype, MPI_Op op, MPI_Win win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Get_c,
                 (void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype, int target_rank,
                  MPI_Aint target_disp, MPI_Count target_count, MPI_Datatype target_datatype, MPI_Win win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Put,
                 (const void *origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank,
                  MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Win win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Put_c,
                 (const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype, int target_rank,
                  MPI_Aint target_disp, MPI_Count target_count, MPI_Datatype target_datatype, MPI_Win win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Raccumulate,
                 (const void *origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank,
                  MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Op op, MPI_Win win,
                  MPI_Request *request));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Raccumulate_c,
                 (const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype, int target_rank,
                  MPI_Aint target_disp, MPI_Count target_count, MPI_Datatype target_datatype, MPI_Op op, MPI_Win win,
                  MPI_Request *request));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Rget,
                 (void *origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank,
                  MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Win win,
                  MPI_Request *request));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Rget_accumulate,
                 (const void *origin_addr, int origin_count, MPI_Datatype origin_datatype, void *result_addr,
                  int result_count, MPI_Datatype result_datatype, int target_rank, MPI_Aint target_disp,
                  int target_count, MPI_Datatype target_datatype, MPI_Op op, MPI_Win win, MPI_Request *request));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Rget_accumulate_c,
                 (const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype, void *result_addr,
                  MPI_Count result_count, MPI_Datatype result_datatype, int target_rank, MPI_Aint target_disp,
                  MPI_Count target_count, MPI_Datatype target_datatype, MPI_Op op, MPI_Win win, MPI_Request *request));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Rget_c,
                 (void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype, int target_rank,
                  MPI_Aint target_disp, MPI_Count target_count, MPI_Datatype target_datatype, MPI_Win win,
                  MPI_Request *request));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Rput,
                 (const void *origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank,
                  MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Win win,
                  MPI_Request *request));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Rput_c,
                 (const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype, int target_rank,
                  MPI_Aint target_disp, MPI_Count target_count, MPI_Datatype target_datatype, MPI_Win win,
                  MPI_Request *request));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_allocate,
                 (MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, void *baseptr, MPI_Win *win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_allocate_c,
                 (MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm, void *baseptr, MPI_Win *win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_allocate_shared,
                 (MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, void *baseptr, MPI_Win *win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_allocate_shared_c,
                 (MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm, void *baseptr, MPI_Win *win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_attach, (MPI_Win win, void *base, MPI_Aint size));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_call_errhandler, (MPI_Win win, int errorcode));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_complete, (MPI_Win win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_create,
                 (void *base, MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, MPI_Win *win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_create_c,
                 (void *base, MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm, MPI_Win *win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_create_dynamic, (MPI_Info info, MPI_Comm comm, MPI_Win *win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_create_errhandler,
                 (MPI_Win_errhandler_function * win_errhandler_fn, MPI_Errhandler *errhandler));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_create_keyval,
                 (MPI_Win_copy_attr_function * win_copy_attr_fn, MPI_Win_delete_attr_function *win_delete_attr_fn,
                  int *win_keyval, void *extra_state));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_delete_attr, (MPI_Win win, int win_keyval));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_detach, (MPI_Win win, const void *base));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_fence, (int assert, MPI_Win win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_flush, (int rank, MPI_Win win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_flush_all, (MPI_Win win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_flush_local, (int rank, MPI_Win win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_flush_local_all, (MPI_Win win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_free, (MPI_Win * win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_free_keyval, (int *win_keyval));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_get_attr, (MPI_Win win, int win_keyval, void *attribute_val, int *flag));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_get_errhandler, (MPI_Win win, MPI_Errhandler *errhandler));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_get_group, (MPI_Win win, MPI_Group *group));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_get_info, (MPI_Win win, MPI_Info *info_used));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_get_name, (MPI_Win win, char *win_name, int *resultlen));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_lock, (int lock_type, int rank, int assert, MPI_Win win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_lock_all, (int assert, MPI_Win win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_post, (MPI_Group group, int assert, MPI_Win win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_set_attr, (MPI_Win win, int win_keyval, void *attribute_val));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_set_errhandler, (MPI_Win win, MPI_Errhandler errhandler));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_set_info, (MPI_Win win, MPI_Info info));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_set_name, (MPI_Win win, const char *win_name));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_shared_query, (MPI_Win win, int rank, MPI_Aint *size, int *disp_unit, void *baseptr));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_shared_query_c,
                 (MPI_Win win, int rank, MPI_Aint *size, MPI_Aint *disp_unit, void *baseptr));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_start, (MPI_Group group, int assert, MPI_Win win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_sync, (MPI_Win win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_test, (MPI_Win win, int *flag));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_unlock, (int rank, MPI_Win win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_unlock_all, (MPI_Win win));
SHOAL_MPI_ABSENT(WINDOWS, MPI_Win_wait, (MPI_Win win));

/* Dynamic processes: these raise MPI_ERR_UNSUPPORTED_OPERATION */
SHOAL_MPI_ABSENT(PROCESSES, MPI_Close_port, (const char *port_name));
SHOAL_MPI_ABSENT(PROCESSES, MPI_Comm_accept,
                 (const char *port_name, MPI_Info info, int root, MPI_Comm comm, MPI_Comm *newcomm));
SHOAL_MPI_ABSENT(PROCESSES, MPI_Comm_connect,
                 (const char *port_name, MPI_Info info, int root, MPI_Comm comm, MPI_Comm *newcomm));
SHOAL_MPI_ABSENT(PROCESSES, MPI_Comm_join, (int fd, MPI_Comm *intercomm));
SHOAL_MPI_ABSENT(PROCESSES, MPI_Comm_spawn,
                 (const char *command, char *argv[], int maxprocs, MPI_Info info, int root, MPI_Comm comm,
                  MPI_Comm *intercomm, int errcodes[]));
SHOAL_MPI_ABSENT(PROCESSES, MPI_Comm_spawn_multiple,
                 (int count, char *commands[], char **argv[], const int maxprocs[], const MPI_Info info[], int root,
                  MPI_Comm comm, MPI_Comm *intercomm, int errcodes[]));
SHOAL_MPI_ABSENT(PROCESSES, MPI_Lookup_name, (const char *service_name, MPI_Info info, char *port_name));
SHOAL_MPI_ABSENT(PROCESSES, MPI_Open_port, (MPI_Info info, char *port_name));
SHOAL_MPI_ABSENT(PROCESSES, MPI_Publish_name, (const char *service_name, MPI_Info info, const char *port_name));
SHOAL_MPI_ABSENT(PROCESSES, MPI_Unpublish_name, (const char *service_name, MPI_Info info, const char *port_name));

/* File I/O: these return MPI_ERR_UNSUPPORTED_OPERATION, as the default handler of files does */
SHOAL_MPI_ABSENT(FILES, MPI_File_call_errhandler, (MPI_File fh, int errorcode));
SHOAL_MPI_ABSENT(FILES, MPI_File_create_errhandler,
                 (MPI_File_errhandler_function * file_errhandler_fn, MPI_Errhandler *errhandler));
SHOAL_MPI_ABSENT(FILES, MPI_File_delete, (const char *filename, MPI_Info info));
SHOAL_MPI_ABSENT(FILES, MPI_File_get_errhandler, (MPI_File file, MPI_Errhandler *errhandler));
SHOAL_MPI_ABSENT(FILES, MPI_File_open, (MPI_Comm comm, const char *filename, int amode, MPI_Info info, MPI_File *fh));
SHOAL_MPI_ABSENT(FILES, MPI_File_set_errhandler, (MPI_File file, MPI_Errhandler errhandler));
SHOAL_MPI_ABSENT(FILES, MPI_Register_datarep,
                 (const char *datarep, MPI_Datarep_conversion_function *read_conversion_fn,
                  MPI_Datarep_conversion_function *write_conversion_fn,
                  MPI_Datarep_extent_function *dtype_file_extent_fn, void *extra_state));
SHOAL_MPI_ABSENT(FILES, MPI_Register_datarep_c,
                 (const char *datarep, MPI_Datarep_conversion_function_c *read_conversion_fn,
                  MPI_Datarep_conversion_function_c *write_conversion_fn,
                  MPI_Datarep_extent_function *dtype_file_extent_fn, void *extra_state));

/* These raise it, since no file can be open */
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_close, (MPI_File * fh));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_get_amode, (MPI_File fh, int *amode));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_get_atomicity, (MPI_File fh, int *flag));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_get_byte_offset, (MPI_File fh, MPI_Offset offset, MPI_Offset *disp));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_get_group, (MPI_File fh, MPI_Group *group));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_get_info, (MPI_File fh, MPI_Info *info_used));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_get_position, (MPI_File fh, MPI_Offset *offset));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_get_position_shared, (MPI_File fh, MPI_Offset *offset));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_get_size, (MPI_File fh, MPI_Offset *size));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_get_type_extent, (MPI_File fh, MPI_Datatype datatype, MPI_Aint *extent));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_get_type_extent_c, (MPI_File fh, MPI_Datatype datatype, MPI_Count *extent));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_get_view,
                 (MPI_File fh, MPI_Offset *disp, MPI_Datatype *etype, MPI_Datatype *filetype, char *datarep));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_iread,
                 (MPI_File fh, void *buf, int count, MPI_Datatype datatype, MPI_Request *request));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_iread_all,
                 (MPI_File fh, void *buf, int count, MPI_Datatype datatype, MPI_Request *request));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_iread_all_c,
                 (MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Request *request));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_iread_at,
                 (MPI_File fh, MPI_Offset offset, void *buf, int count, MPI_Datatype datatype, MPI_Request *request));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_iread_at_all,
                 (MPI_File fh, MPI_Offset offset, void *buf, int count, MPI_Datatype datatype, MPI_Request *request));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_iread_at_all_c,
                 (MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Request *request));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_iread_at_c,
                 (MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Request *request));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_iread_c,
                 (MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Request *request));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_iread_shared,
                 (MPI_File fh, void *buf, int count, MPI_Datatype datatype, MPI_Request *request));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_iread_shared_c,
                 (MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Request *request));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_iwrite,
                 (MPI_File fh, const void *buf, int count, MPI_Datatype datatype, MPI_Request *request));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_iwrite_all,
                 (MPI_File fh, const void *buf, int count, MPI_Datatype datatype, MPI_Request *request));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_iwrite_all_c,
                 (MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Request *request));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_iwrite_at,
                 (MPI_File fh, MPI_Offset offset, const void *buf, int count, MPI_Datatype datatype,
                  MPI_Request *request));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_iwrite_at_all,
                 (MPI_File fh, MPI_Offset offset, const void *buf, int count, MPI_Datatype datatype,
                  MPI_Request *request));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_iwrite_at_all_c,
                 (MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Request *request));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_iwrite_at_c,
                 (MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Request *request));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_iwrite_c,
                 (MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Request *request));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_iwrite_shared,
                 (MPI_File fh, const void *buf, int count, MPI_Datatype datatype, MPI_Request *request));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_iwrite_shared_c,
                 (MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Request *request));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_preallocate, (MPI_File fh, MPI_Offset size));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_read,
                 (MPI_File fh, void *buf, int count, MPI_Datatype datatype, MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_read_all,
                 (MPI_File fh, void *buf, int count, MPI_Datatype datatype, MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_read_all_begin, (MPI_File fh, void *buf, int count, MPI_Datatype datatype));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_read_all_begin_c,
                 (MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_read_all_c,
                 (MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_read_all_end, (MPI_File fh, void *buf, MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_read_at,
                 (MPI_File fh, MPI_Offset offset, void *buf, int count, MPI_Datatype datatype, MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_read_at_all,
                 (MPI_File fh, MPI_Offset offset, void *buf, int count, MPI_Datatype datatype, MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_read_at_all_begin,
                 (MPI_File fh, MPI_Offset offset, void *buf, int count, MPI_Datatype datatype));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_read_at_all_begin_c,
                 (MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count, MPI_Datatype datatype));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_read_at_all_c,
                 (MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_read_at_all_end, (MPI_File fh, void *buf, MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_read_at_c,
                 (MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_read_c,
                 (MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_read_ordered,
                 (MPI_File fh, void *buf, int count, MPI_Datatype datatype, MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_read_ordered_begin, (MPI_File fh, void *buf, int count, MPI_Datatype datatype));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_read_ordered_begin_c,
                 (MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_read_ordered_c,
                 (MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_read_ordered_end, (MPI_File fh, void *buf, MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_read_shared,
                 (MPI_File fh, void *buf, int count, MPI_Datatype datatype, MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_read_shared_c,
                 (MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_seek, (MPI_File fh, MPI_Offset offset, int whence));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_seek_shared, (MPI_File fh, MPI_Offset offset, int whence));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_set_atomicity, (MPI_File fh, int flag));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_set_info, (MPI_File fh, MPI_Info info));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_set_size, (MPI_File fh, MPI_Offset size));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_set_view,
                 (MPI_File fh, MPI_Offset disp, MPI_Datatype etype, MPI_Datatype filetype, const char *datarep,
                  MPI_Info info));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_sync, (MPI_File fh));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_write,
                 (MPI_File fh, const void *buf, int count, MPI_Datatype datatype, MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_write_all,
                 (MPI_File fh, const void *buf, int count, MPI_Datatype datatype, MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_write_all_begin,
                 (MPI_File fh, const void *buf, int count, MPI_Datatype datatype));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_write_all_begin_c,
                 (MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_write_all_c,
                 (MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_write_all_end, (MPI_File fh, const void *buf, MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_write_at,
                 (MPI_File fh, MPI_Offset offset, const void *buf, int count, MPI_Datatype datatype,
                  MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_write_at_all,
                 (MPI_File fh, MPI_Offset offset, const void *buf, int count, MPI_Datatype datatype,
                  MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_write_at_all_begin,
                 (MPI_File fh, MPI_Offset offset, const void *buf, int count, MPI_Datatype datatype));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_write_at_all_begin_c,
                 (MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count, MPI_Datatype datatype));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_write_at_all_c,
                 (MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_write_at_all_end, (MPI_File fh, const void *buf, MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_write_at_c,
                 (MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_write_c,
                 (MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_write_ordered,
                 (MPI_File fh, const void *buf, int count, MPI_Datatype datatype, MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_write_ordered_begin,
                 (MPI_File fh, const void *buf, int count, MPI_Datatype datatype));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_write_ordered_begin_c,
                 (MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_write_ordered_c,
                 (MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_write_ordered_end, (MPI_File fh, const void *buf, MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_write_shared,
                 (MPI_File fh, const void *buf, int count, MPI_Datatype datatype, MPI_Status *status));
SHOAL_MPI_ABSENT(OPEN_FILES, MPI_File_write_shared_c,
                 (MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Status *status));

/* The tool interface: these return MPI_T_ERR_INVALID_NAME */
SHOAL_MPI_ABSENT(NO_NAME, MPI_T_category_get_index, (const char *name, int *cat_index));
SHOAL_MPI_ABSENT(NO_NAME, MPI_T_cvar_get_index, (const char *name, int *cvar_index));
SHOAL_MPI_ABSENT(NO_NAME, MPI_T_event_get_index, (const char *name, int *event_index));
SHOAL_MPI_ABSENT(NO_NAME, MPI_T_pvar_get_index, (const char *name, int var_class, int *pvar_index));

/* These return MPI_T_ERR_INVALID_INDEX */
SHOAL_MPI_ABSENT(NO_INDEX, MPI_T_category_get_categories, (int cat_index, int len, int indices[]));
SHOAL_MPI_ABSENT(NO_INDEX, MPI_T_category_get_cvars, (int cat_index, int len, int indices[]));
SHOAL_MPI_ABSENT(NO_INDEX, MPI_T_category_get_events, (int cat_index, int len, int indices[]));
SHOAL_MPI_ABSENT(NO_INDEX, MPI_T_category_get_info,
                 (int cat_index, char *name, int *name_len, char *desc, int *desc_len, int *num_cvars, int *num_pvars,
                  int *num_categories));
SHOAL_MPI_ABSENT(NO_INDEX, MPI_T_category_get_num_events, (int cat_index, int *num_events));
SHOAL_MPI_ABSENT(NO_INDEX, MPI_T_category_get_pvars, (int cat_index, int len, int indices[]));
SHOAL_MPI_ABSENT(NO_INDEX, MPI_T_cvar_get_info,
                 (int cvar_index, char *name, int *name_len, int *verbosity, MPI_Datatype *datatype,
                  MPI_T_enum *enumtype, char *desc, int *desc_len, int *bind, int *scope));
SHOAL_MPI_ABSENT(NO_INDEX, MPI_T_cvar_handle_alloc,
                 (int cvar_index, void *obj_handle, MPI_T_cvar_handle *handle, int *count));
SHOAL_MPI_ABSENT(NO_INDEX, MPI_T_event_get_info,
                 (int event_index, char *name, int *name_len, int *verbosity, MPI_Datatype datatypes[],
                  MPI_Aint displacements[], int *num_elements, MPI_T_enum *enumtype, MPI_Info *info, char *desc,
                  int *desc_len, int *bind));
SHOAL_MPI_ABSENT(NO_INDEX, MPI_T_event_handle_alloc,
                 (int event_index, void *obj_handle, MPI_Info info, MPI_T_event_registration *event_registration));
SHOAL_MPI_ABSENT(NO_INDEX, MPI_T_pvar_get_info,
                 (int pvar_index, char *name, int *name_len, int *verbosity, int *var_class, MPI_Datatype *datatype,
                  MPI_T_enum *enumtype, char *desc, int *desc_len, int *bind, int *readonly, int *continuous,
                  int *atomic));
SHOAL_MPI_ABSENT(NO_INDEX, MPI_T_pvar_handle_alloc,
                 (MPI_T_pvar_session session, int pvar_index, void *obj_handle, MPI_T_pvar_handle *handle, int *count));
SHOAL_MPI_ABSENT(NO_INDEX, MPI_T_source_get_info,
                 (int source_index, char *name, int *name_len, char *desc, int *desc_len, MPI_T_source_order *ordering,
                  MPI_Count *ticks_per_second, MPI_Count *max_ticks, MPI_Info *info));
SHOAL_MPI_ABSENT(NO_INDEX, MPI_T_source_get_timestamp, (int source_index, MPI_Count *timestamp));

/* These return MPI_T_ERR_INVALID_HANDLE */
SHOAL_MPI_ABSENT(NO_HANDLE, MPI_T_cvar_handle_free, (MPI_T_cvar_handle * handle));
SHOAL_MPI_ABSENT(NO_HANDLE, MPI_T_cvar_read, (MPI_T_cvar_handle handle, void *buf));
SHOAL_MPI_ABSENT(NO_HANDLE, MPI_T_cvar_write, (MPI_T_cvar_handle handle, const void *buf));
SHOAL_MPI_ABSENT(NO_HANDLE, MPI_T_enum_get_info, (MPI_T_enum enumtype, int *num, char *name, int *name_len));
SHOAL_MPI_ABSENT(NO_HANDLE, MPI_T_enum_get_item,
                 (MPI_T_enum enumtype, int indx, int *value, char *name, int *name_len));
SHOAL_MPI_ABSENT(NO_HANDLE, MPI_T_event_callback_get_info,
                 (MPI_T_event_registration event_registration, MPI_T_cb_safety cb_safety, MPI_Info *info_used));
SHOAL_MPI_ABSENT(NO_HANDLE, MPI_T_event_callback_set_info,
                 (MPI_T_event_registration event_registration, MPI_T_cb_safety cb_safety, MPI_Info info));
SHOAL_MPI_ABSENT(NO_HANDLE, MPI_T_event_copy, (MPI_T_event_instance event_instance, void *buffer));
SHOAL_MPI_ABSENT(NO_HANDLE, MPI_T_event_get_source, (MPI_T_event_instance event_instance, int *source_index));
SHOAL_MPI_ABSENT(NO_HANDLE, MPI_T_event_get_timestamp,
                 (MPI_T_event_instance event_instance, MPI_Count *event_timestamp));
SHOAL_MPI_ABSENT(NO_HANDLE, MPI_T_event_handle_free,
                 (MPI_T_event_registration event_registration, void *user_data,
                  MPI_T_event_free_cb_function free_cb_function));
SHOAL_MPI_ABSENT(NO_HANDLE, MPI_T_event_handle_get_info,
                 (MPI_T_event_registration event_registration, MPI_Info *info_used));
SHOAL_MPI_ABSENT(NO_HANDLE, MPI_T_event_handle_set_info, (MPI_T_event_registration event_registration, MPI_Info info));
SHOAL_MPI_ABSENT(NO_HANDLE, MPI_T_event_read, (MPI_T_event_instance event_instance, int element_index, void *buffer));
SHOAL_MPI_ABSENT(NO_HANDLE, MPI_T_event_register_callback,
                 (MPI_T_event_registration event_registration, MPI_T_cb_safety cb_safety, MPI_Info info,
                  void *user_data, MPI_T_event_cb_function event_cb_function));
SHOAL_MPI_ABSENT(NO_HANDLE, MPI_T_event_set_dropped_handler,
                 (MPI_T_event_registration event_registration, MPI_T_event_dropped_cb_function dropped_cb_function));
SHOAL_MPI_ABSENT(NO_HANDLE, MPI_T_pvar_handle_free, (MPI_T_pvar_session session, MPI_T_pvar_handle *handle));
SHOAL_MPI_ABSENT(NO_HANDLE, MPI_T_pvar_read, (MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buf));
SHOAL_MPI_ABSENT(NO_HANDLE, MPI_T_pvar_readreset, (MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buf));
SHOAL_MPI_ABSENT(NO_HANDLE, MPI_T_pvar_write, (MPI_T_pvar_session session, MPI_T_pvar_handle handle, const void *buf));
