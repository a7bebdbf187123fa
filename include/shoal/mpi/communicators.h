/* Part of mpi.h: groups, communicators, topologies and attributes. */

/* Groups */
SHOAL_MPI(int, MPI_Group_compare, (MPI_Group group1, MPI_Group group2, int *result));
SHOAL_MPI(int, MPI_Group_difference, (MPI_Group group1, MPI_Group group2, MPI_Group *newgroup));
SHOAL_MPI(int, MPI_Group_excl, (MPI_Group group, int n, const int ranks[], MPI_Group *newgroup));
SHOAL_MPI(int, MPI_Group_free, (MPI_Group * group));
SHOAL_MPI(int, MPI_Group_from_session_pset, (MPI_Session session, const char *pset_name, MPI_Group *newgroup));
SHOAL_MPI(int, MPI_Group_incl, (MPI_Group group, int n, const int ranks[], MPI_Group *newgroup));
SHOAL_MPI(int, MPI_Group_intersection, (MPI_Group group1, MPI_Group group2, MPI_Group *newgroup));
SHOAL_MPI(int, MPI_Group_range_excl, (MPI_Group group, int n, int ranges[][3], MPI_Group *newgroup));
SHOAL_MPI(int, MPI_Group_range_incl, (MPI_Group group, int n, int ranges[][3], MPI_Group *newgroup));
SHOAL_MPI(int, MPI_Group_rank, (MPI_Group group, int *rank));
SHOAL_MPI(int, MPI_Group_size, (MPI_Group group, int *size));
SHOAL_MPI(int, MPI_Group_translate_ranks,
          (MPI_Group group1, int n, const int ranks1[], MPI_Group group2, int ranks2[]));
SHOAL_MPI(int, MPI_Group_union, (MPI_Group group1, MPI_Group group2, MPI_Group *newgroup));

/* Communicators */
SHOAL_MPI(int, MPI_Comm_compare, (MPI_Comm comm1, MPI_Comm comm2, int *result));
SHOAL_MPI(int, MPI_Comm_create, (MPI_Comm comm, MPI_Group group, MPI_Comm *newcomm));
SHOAL_MPI(int, MPI_Comm_create_from_group,
          (MPI_Group group, const char *stringtag, MPI_Info info, MPI_Errhandler errhandler, MPI_Comm *newcomm));
SHOAL_MPI(int, MPI_Comm_create_group, (MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *newcomm));
SHOAL_MPI(int, MPI_Comm_dup, (MPI_Comm comm, MPI_Comm *newcomm));
SHOAL_MPI(int, MPI_Comm_dup_with_info, (MPI_Comm comm, MPI_Info info, MPI_Comm *newcomm));
SHOAL_MPI(int, MPI_Comm_free, (MPI_Comm * comm));
SHOAL_MPI(int, MPI_Comm_get_info, (MPI_Comm comm, MPI_Info *info_used));
SHOAL_MPI(int, MPI_Comm_get_name, (MPI_Comm comm, char *comm_name, int *resultlen));
SHOAL_MPI(int, MPI_Comm_group, (MPI_Comm comm, MPI_Group *group));
SHOAL_MPI(int, MPI_Comm_idup, (MPI_Comm comm, MPI_Comm *newcomm, MPI_Request *request));
SHOAL_MPI(int, MPI_Comm_idup_with_info, (MPI_Comm comm, MPI_Info info, MPI_Comm *newcomm, MPI_Request *request));
SHOAL_MPI(int, MPI_Comm_rank, (MPI_Comm comm, int *rank));
SHOAL_MPI(int, MPI_Comm_remote_group, (MPI_Comm comm, MPI_Group *group));
SHOAL_MPI(int, MPI_Comm_remote_size, (MPI_Comm comm, int *size));
SHOAL_MPI(int, MPI_Comm_set_info, (MPI_Comm comm, MPI_Info info));
SHOAL_MPI(int, MPI_Comm_set_name, (MPI_Comm comm, const char *comm_name));
SHOAL_MPI(int, MPI_Comm_size, (MPI_Comm comm, int *size));
SHOAL_MPI(int, MPI_Comm_split, (MPI_Comm comm, int color, int key, MPI_Comm *newcomm));
SHOAL_MPI(int, MPI_Comm_split_type, (MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm *newcomm));
SHOAL_MPI(int, MPI_Comm_test_inter, (MPI_Comm comm, int *flag));
SHOAL_MPI(int, MPI_Intercomm_create,
          (MPI_Comm local_comm, int local_leader, MPI_Comm peer_comm, int remote_leader, int tag,
           MPI_Comm *newintercomm));
SHOAL_MPI(int, MPI_Intercomm_create_from_groups,
          (MPI_Group local_group, int local_leader, MPI_Group remote_group, int remote_leader, const char *stringtag,
           MPI_Info info, MPI_Errhandler errhandler, MPI_Comm *newintercomm));
SHOAL_MPI(int, MPI_Intercomm_merge, (MPI_Comm intercomm, int high, MPI_Comm *newintracomm));

/* Topologies */
SHOAL_MPI(int, MPI_Cart_coords, (MPI_Comm comm, int rank, int maxdims, int coords[]));
SHOAL_MPI(int, MPI_Cart_create,
          (MPI_Comm comm_old, int ndims, const int dims[], const int periods[], int reorder, MPI_Comm *comm_cart));
SHOAL_MPI(int, MPI_Cart_get, (MPI_Comm comm, int maxdims, int dims[], int periods[], int coords[]));
SHOAL_MPI(int, MPI_Cart_map, (MPI_Comm comm, int ndims, const int dims[], const int periods[], int *newrank));
SHOAL_MPI(int, MPI_Cart_rank, (MPI_Comm comm, const int coords[], int *rank));
SHOAL_MPI(int, MPI_Cart_shift, (MPI_Comm comm, int direction, int disp, int *rank_source, int *rank_dest));
SHOAL_MPI(int, MPI_Cart_sub, (MPI_Comm comm, const int remain_dims[], MPI_Comm *newcomm));
SHOAL_MPI(int, MPI_Cartdim_get, (MPI_Comm comm, int *ndims));
SHOAL_MPI(int, MPI_Dims_create, (int nnodes, int ndims, int dims[]));
SHOAL_MPI(int, MPI_Dist_graph_create,
          (MPI_Comm comm_old, int n, const int sources[], const int degrees[], const int destinations[],
           const int *weights, MPI_Info info, int reorder, MPI_Comm *comm_dist_graph));
SHOAL_MPI(int, MPI_Dist_graph_create_adjacent,
          (MPI_Comm comm_old, int indegree, const int sources[], const int *sourceweights, int outdegree,
           const int destinations[], const int *destweights, MPI_Info info, int reorder, MPI_Comm *comm_dist_graph));
SHOAL_MPI(int, MPI_Dist_graph_neighbors,
          (MPI_Comm comm, int maxindegree, int sources[], int *sourceweights, int maxoutdegree, int destinations[],
           int *destweights));
SHOAL_MPI(int, MPI_Dist_graph_neighbors_count, (MPI_Comm comm, int *indegree, int *outdegree, int *weighted));
SHOAL_MPI(int, MPI_Graph_create,
          (MPI_Comm comm_old, int nnodes, const int indx[], const int edges[], int reorder, MPI_Comm *comm_graph));
SHOAL_MPI(int, MPI_Graph_get, (MPI_Comm comm, int maxindex, int maxedges, int indx[], int edges[]));
SHOAL_MPI(int, MPI_Graph_map, (MPI_Comm comm, int nnodes, const int indx[], const int edges[], int *newrank));
SHOAL_MPI(int, MPI_Graph_neighbors, (MPI_Comm comm, int rank, int maxneighbors, int neighbors[]));
SHOAL_MPI(int, MPI_Graph_neighbors_count, (MPI_Comm comm, int rank, int *nneighbors));
SHOAL_MPI(int, MPI_Graphdims_get, (MPI_Comm comm, int *nnodes, int *nedges));
SHOAL_MPI(int, MPI_Topo_test, (MPI_Comm comm, int *status));

/* Attributes */
SHOAL_MPI(int, MPI_Attr_delete, (MPI_Comm comm, int keyval));
SHOAL_MPI(int, MPI_Attr_get, (MPI_Comm comm, int keyval, void *attribute_val, int *flag));
SHOAL_MPI(int, MPI_Attr_put, (MPI_Comm comm, int keyval, void *attribute_val));
SHOAL_MPI(int, MPI_Comm_create_keyval,
          (MPI_Comm_copy_attr_function * comm_copy_attr_fn, MPI_Comm_delete_attr_function *comm_delete_attr_fn,
           int *comm_keyval, void *extra_state));
SHOAL_MPI(int, MPI_Comm_delete_attr, (MPI_Comm comm, int comm_keyval));
SHOAL_MPI(int, MPI_Comm_free_keyval, (int *comm_keyval));
SHOAL_MPI(int, MPI_Comm_get_attr, (MPI_Comm comm, int comm_keyval, void *attribute_val, int *flag));
SHOAL_MPI(int, MPI_Comm_set_attr, (MPI_Comm comm, int comm_keyval, void *attribute_val));
SHOAL_MPI(int, MPI_Keyval_create,
          (MPI_Copy_function * copy_fn, MPI_Delete_function *delete_fn, int *keyval, void *extra_state));
SHOAL_MPI(int, MPI_Keyval_free, (int *keyval));
SHOAL_MPI(int, MPI_Type_create_keyval,
          (MPI_Type_copy_attr_function * type_copy_attr_fn, MPI_Type_delete_attr_function *type_delete_attr_fn,
           int *type_keyval, void *extra_state));
SHOAL_MPI(int, MPI_Type_delete_attr, (MPI_Datatype datatype, int type_keyval));
SHOAL_MPI(int, MPI_Type_free_keyval, (int *type_keyval));
SHOAL_MPI(int, MPI_Type_get_attr, (MPI_Datatype datatype, int type_keyval, void *attribute_val, int *flag));
SHOAL_MPI(int, MPI_Type_set_attr, (MPI_Datatype datatype, int type_keyval, void *attribute_val));
