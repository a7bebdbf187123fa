/* Cartesian topologies. Ranks run through a grid in row-major order. */
#include "base/memory.h"
#include "mpi/topology.h"

typedef struct grid {
    int count;
    int *dimensions, *periods;
} grid;

static grid grid_of(const sh_mpi_comm *comm) {
    sh_mpi_topology *topology = comm->topology;
    return (grid){topology->lengths[SH_MPI_DIMENSIONS], sh_mpi_list_of(topology, SH_MPI_DIMENSIONS),
                  sh_mpi_list_of(topology, SH_MPI_PERIODS)};
}

static shoal_status find(sh_mpi_call *call, MPI_Comm comm, sh_mpi_comm **found, grid *shape) {
    SH_TRY(sh_mpi_topology_find(call, comm, MPI_CART, found));
    *shape = grid_of(*found);
    return SHOAL_OK;
}

/* Where a coordinate lands along an axis; negative if it is off the edge. */
static int64_t wrap(grid shape, int axis, int64_t coordinate) {
    int length = shape.dimensions[axis];
    if (shape.periods[axis]) return (coordinate % length + length) % length;
    return coordinate < length ? coordinate : -1;
}

/* The rank that is `steps` along an axis from `rank`, where one step is `stride` ranks; or SH_NOBODY. */
static int shift(grid shape, int axis, int stride, int rank, int64_t steps) {
    int from = rank / stride % shape.dimensions[axis];
    int64_t to = wrap(shape, axis, from + steps);
    return to < 0 ? SH_NOBODY : rank + ((int)to - from) * stride;
}

static MPI_Comm with_grid(sh_mpi_comm *comm, int count, const int *dimensions, const int *periods) {
    if (!comm) return MPI_COMM_NULL;
    sh_mpi_topology_attach(comm, MPI_CART, (int[]){2 * count, 2 * count, count, count},
                           (const int *[]){NULL, NULL, dimensions, periods});
    grid shape = grid_of(comm);
    int *sources = sh_mpi_list_of(comm->topology, SH_MPI_SOURCES),
        *destinations = sh_mpi_list_of(comm->topology, SH_MPI_DESTINATIONS);
    for (int axis = count - 1, stride = 1; axis >= 0; stride *= dimensions[axis--]) {
        shape.periods[axis] = periods[axis] != 0;
        for (int side = 0; side < 2; side++)
            sources[2 * axis + side] = destinations[2 * axis + side] =
                shift(shape, axis, stride, comm->rank, side ? 1 : -1);
    }
    return sh_mpi_comm_handle(comm);
}

static shoal_status count_nodes(sh_mpi_call *call, MPI_Comm comm, int ndims, const int *dims, sh_mpi_comm **parent,
                                int *nodes) {
    SH_TRY(sh_mpi_intracomm_find(call, comm, parent));
    if (ndims < 0) return sh_mpi_fail(call, MPI_ERR_DIMS, "the number of dimensions is negative (%d)", ndims);
    SH_TRY(SH_MPI_NEED_ARRAY(dims, ndims));
    *nodes = 1;
    for (int axis = 0; axis < ndims; *nodes *= dims[axis++]) {
        if (dims[axis] <= 0)
            return sh_mpi_fail(call, MPI_ERR_DIMS, "dimension %d has a length of %d", axis, dims[axis]);
        SH_TRY(sh_mpi_check_nodes(call, *parent, (int64_t)*nodes * dims[axis]));
    }
    return SHOAL_OK;
}

SH_MPI(MPI_Cart_create,
       (MPI_Comm comm_old, int ndims, const int dims[], const int periods[], SH_MPI_UNUSED int reorder,
        MPI_Comm *comm_cart),
       (comm_old, ndims, dims, periods, reorder, comm_cart)) {
    sh_mpi_comm *parent;
    int nodes;
    if (comm_cart) *comm_cart = MPI_COMM_NULL;
    SH_TRY(count_nodes(call, comm_old, ndims, dims, &parent, &nodes) ?: SH_MPI_NEED_ARRAY(periods, ndims));
    return SH_MPI_GIVE(comm_cart, with_grid(sh_mpi_comm_of_first(call, parent, nodes), ndims, dims, periods));
}

SH_MPI(MPI_Cart_map, (MPI_Comm comm, int ndims, const int dims[], SH_MPI_UNUSED const int periods[], int *newrank),
       (comm, ndims, dims, periods, newrank)) {
    sh_mpi_comm *parent;
    int nodes;
    SH_TRY(count_nodes(call, comm, ndims, dims, &parent, &nodes));
    return SH_MPI_GIVE(newrank, parent->rank < nodes ? parent->rank : MPI_UNDEFINED);
}

static bool in_one_slice(grid shape, const int *remain_dims, int a, int b) {
    for (int axis = shape.count - 1; axis >= 0; a /= shape.dimensions[axis], b /= shape.dimensions[axis--])
        if (!remain_dims[axis] && a % shape.dimensions[axis] != b % shape.dimensions[axis]) return false;
    return true;
}

SH_MPI(MPI_Cart_sub, (MPI_Comm comm, const int remain_dims[], MPI_Comm *newcomm), (comm, remain_dims, newcomm)) {
    sh_mpi_comm *parent;
    grid shape;
    SH_TRY(find(call, comm, &parent, &shape) ?: SH_MPI_NEED_ARRAY(remain_dims, shape.count) ?: SH_MPI_NEED(newcomm));
    int *positions = sh_reallocate(NULL, (size_t)parent->size + 2 * (size_t)shape.count, sizeof(int)), size = 0;
    grid slice = {0, positions + parent->size, positions + parent->size + shape.count};
    for (int rank = 0; rank < parent->size; rank++)
        if (in_one_slice(shape, remain_dims, rank, parent->rank)) positions[size++] = rank;
    for (int axis = 0; axis < shape.count; axis++) {
        if (!remain_dims[axis]) continue;
        slice.dimensions[slice.count] = shape.dimensions[axis];
        slice.periods[slice.count++] = shape.periods[axis];
    }
    sh_mpi_comm *made = sh_mpi_comm_of_some(call, parent, sh_mpi_members_pick(parent->local, positions, size));
    *newcomm = with_grid(made, slice.count, slice.dimensions, slice.periods);
    free(positions);
    return SHOAL_OK;
}

SH_MPI(MPI_Cartdim_get, (MPI_Comm comm, int *ndims), (comm, ndims)) {
    sh_mpi_comm *found;
    grid shape;
    return find(call, comm, &found, &shape) ?: SH_MPI_GIVE(ndims, shape.count);
}

static shoal_status give_coordinates(sh_mpi_call *call, grid shape, int rank, int maxdims, int *coords) {
    if (maxdims < shape.count)
        return sh_mpi_fail(call, MPI_ERR_ARG, "maxdims is %d, and the grid has %d dimensions", maxdims, shape.count);
    SH_TRY(SH_MPI_NEED_ARRAY(coords, shape.count));
    for (int axis = shape.count - 1; axis >= 0; rank /= shape.dimensions[axis--])
        coords[axis] = rank % shape.dimensions[axis];
    return SHOAL_OK;
}

SH_MPI(MPI_Cart_get, (MPI_Comm comm, int maxdims, int dims[], int periods[], int coords[]),
       (comm, maxdims, dims, periods, coords)) {
    sh_mpi_comm *found;
    grid shape;
    SH_TRY(find(call, comm, &found, &shape) ?: give_coordinates(call, shape, found->rank, maxdims, coords));
    SH_TRY(sh_mpi_list_give(call, found->topology, SH_MPI_DIMENSIONS, maxdims, dims));
    return sh_mpi_list_give(call, found->topology, SH_MPI_PERIODS, maxdims, periods);
}

SH_MPI(MPI_Cart_coords, (MPI_Comm comm, int rank, int maxdims, int coords[]), (comm, rank, maxdims, coords)) {
    sh_mpi_comm *found;
    grid shape;
    SH_TRY(find(call, comm, &found, &shape) ?: sh_mpi_check_rank(call, found, "rank", rank));
    return give_coordinates(call, shape, rank, maxdims, coords);
}

SH_MPI(MPI_Cart_rank, (MPI_Comm comm, const int coords[], int *rank), (comm, coords, rank)) {
    sh_mpi_comm *found;
    grid shape;
    SH_TRY(find(call, comm, &found, &shape) ?: SH_MPI_NEED_ARRAY(coords, shape.count));
    int result = 0;
    for (int axis = 0; axis < shape.count; axis++) {
        int coordinate = (int)wrap(shape, axis, coords[axis]);
        if (coordinate < 0)
            return sh_mpi_fail(call, MPI_ERR_ARG,
                               "coordinate %d is outside dimension %d, which has 0 to %d and is not periodic",
                               coords[axis], axis, shape.dimensions[axis] - 1);
        result = result * shape.dimensions[axis] + coordinate;
    }
    return SH_MPI_GIVE(rank, result);
}

SH_MPI(MPI_Cart_shift, (MPI_Comm comm, int direction, int disp, int *rank_source, int *rank_dest),
       (comm, direction, disp, rank_source, rank_dest)) {
    sh_mpi_comm *found;
    grid shape;
    SH_TRY(find(call, comm, &found, &shape));
    if (direction < 0 || direction >= shape.count)
        return sh_mpi_fail(call, MPI_ERR_DIMS, "the grid has no dimension %d among its %d", direction, shape.count);
    int stride = 1;
    for (int axis = direction + 1; axis < shape.count; axis++) stride *= shape.dimensions[axis];
    int source = shift(shape, direction, stride, found->rank, -(int64_t)disp),
        destination = shift(shape, direction, stride, found->rank, disp);
    SH_TRY(SH_MPI_GIVE(rank_source, source == SH_NOBODY ? MPI_PROC_NULL : source));
    return SH_MPI_GIVE(rank_dest, destination == SH_NOBODY ? MPI_PROC_NULL : destination);
}
