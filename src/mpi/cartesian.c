/* Cartesian topologies. Ranks run through a grid in row-major order. */
#include "base/memory.h"
#include "mpi/topology.h"

#include <limits.h>

typedef struct cart_grid {
    int count;
    int *dimensions, *periods;
} cart_grid;

static cart_grid grid_of(const sh_mpi_comm *comm) {
    sh_mpi_topology *topology = comm->topology;
    return (cart_grid){topology->lengths[SH_MPI_DIMENSIONS], sh_mpi_list_of(topology, SH_MPI_DIMENSIONS),
                       sh_mpi_list_of(topology, SH_MPI_PERIODS)};
}

static shoal_status find_grid(sh_mpi_call *call, const sh_mpi_comm *comm, cart_grid *shape) {
    SH_TRY(sh_mpi_check_topology(call, comm, MPI_CART));
    *shape = grid_of(comm);
    return SHOAL_OK;
}

/* Where a coordinate lands along an axis; negative if it is off the edge. */
static int64_t wrap(cart_grid shape, int axis, int64_t coordinate) {
    int length = shape.dimensions[axis];
    if (shape.periods[axis]) return (coordinate % length + length) % length;
    return coordinate < length ? coordinate : -1;
}

/* The rank that is `steps` along an axis from `rank`, where one step is `stride` ranks; or SH_NOBODY. */
static int shift(cart_grid shape, int axis, int stride, int rank, int64_t steps) {
    int from = rank / stride % shape.dimensions[axis];
    int64_t to = wrap(shape, axis, from + steps);
    return to < 0 ? SH_NOBODY : rank + ((int)to - from) * stride;
}

static sh_mpi_comm *with_grid(sh_mpi_comm *comm, int count, const int *dimensions, const int *periods) {
    if (!comm) return NULL;
    sh_mpi_topology_attach(comm, MPI_CART, (int[]){2 * count, 2 * count, count, count},
                           (const int *[]){NULL, NULL, dimensions, periods});
    cart_grid shape = grid_of(comm);
    int *sources = sh_mpi_list_of(comm->topology, SH_MPI_SOURCES),
        *destinations = sh_mpi_list_of(comm->topology, SH_MPI_DESTINATIONS);
    for (int axis = count - 1, stride = 1; axis >= 0; stride *= dimensions[axis--]) {
        shape.periods[axis] = periods[axis] != 0;
        for (int side = 0; side < 2; side++)
            sources[2 * axis + side] = destinations[2 * axis + side] =
                shift(shape, axis, stride, comm->rank, side ? 1 : -1);
    }
    return comm;
}

static shoal_status count_nodes(sh_mpi_call *call, const sh_mpi_comm *comm, int ndims, const int *dims, int *nodes) {
    SH_TRY(sh_mpi_check_intracomm(call, comm));
    if (ndims < 0) return sh_mpi_fail(call, MPI_ERR_DIMS, "the number of dimensions is negative (%d)", ndims);
    SH_TRY(sh_mpi_need_array(call, "dims", dims, ndims));
    *nodes = 1;
    for (int axis = 0; axis < ndims; *nodes *= dims[axis++]) {
        if (dims[axis] <= 0)
            return sh_mpi_fail(call, MPI_ERR_DIMS, "dimension %d has a length of %d", axis, dims[axis]);
        SH_TRY(sh_mpi_check_nodes(call, comm, (int64_t)*nodes * dims[axis]));
    }
    return SHOAL_OK;
}

shoal_status sh_mpi_cart_create(sh_mpi_call *call, sh_mpi_comm *comm, int ndims, const int *dims, const int *periods,
                                int reorder, sh_mpi_comm **comm_cart) {
    int nodes;
    SH_TRY(count_nodes(call, comm, ndims, dims, &nodes) ?: sh_mpi_need_array(call, "periods", periods, ndims));
    SH_TRY(sh_mpi_check_unrevoked(comm));
    *comm_cart = with_grid(sh_mpi_comm_of_first(call, comm, nodes), ndims, dims, periods);
    return SHOAL_OK;
}

shoal_status sh_mpi_cart_map(sh_mpi_call *call, sh_mpi_comm *comm, int ndims, const int *dims, const int *periods,
                             int *newrank) {
    int nodes;
    SH_TRY(count_nodes(call, comm, ndims, dims, &nodes));
    *newrank = comm->rank < nodes ? comm->rank : MPI_UNDEFINED;
    return SHOAL_OK;
}

static bool in_one_slice(cart_grid shape, const int *remain_dims, int a, int b) {
    for (int axis = shape.count - 1; axis >= 0; a /= shape.dimensions[axis], b /= shape.dimensions[axis--])
        if (!remain_dims[axis] && a % shape.dimensions[axis] != b % shape.dimensions[axis]) return false;
    return true;
}

shoal_status sh_mpi_cart_sub(sh_mpi_call *call, sh_mpi_comm *comm, const int *remain_dims, sh_mpi_comm **newcomm) {
    cart_grid shape;
    SH_TRY(find_grid(call, comm, &shape) ?: sh_mpi_need_array(call, "remain_dims", remain_dims, shape.count));
    SH_TRY(sh_mpi_check_unrevoked(comm));
    int *positions = sh_reallocate(NULL, (size_t)comm->size + 2 * (size_t)shape.count, sizeof(int)), size = 0;
    cart_grid slice = {0, positions + comm->size, positions + comm->size + shape.count};
    for (int rank = 0; rank < comm->size; rank++)
        if (in_one_slice(shape, remain_dims, rank, comm->rank)) positions[size++] = rank;
    for (int axis = 0; axis < shape.count; axis++) {
        if (!remain_dims[axis]) continue;
        slice.dimensions[slice.count] = shape.dimensions[axis];
        slice.periods[slice.count++] = shape.periods[axis];
    }
    sh_mpi_comm *made = sh_mpi_comm_of_some(call, comm, sh_mpi_members_pick(comm->local, positions, size));
    *newcomm = with_grid(made, slice.count, slice.dimensions, slice.periods);
    free(positions);
    return SHOAL_OK;
}

shoal_status sh_mpi_cartdim_get(sh_mpi_call *call, sh_mpi_comm *comm, int *ndims) {
    SH_TRY(sh_mpi_check_topology(call, comm, MPI_CART));
    *ndims = grid_of(comm).count;
    return SHOAL_OK;
}

shoal_status sh_mpi_cart_coords(sh_mpi_call *call, sh_mpi_comm *comm, int rank, int maxdims, int *coords) {
    cart_grid shape;
    SH_TRY(find_grid(call, comm, &shape) ?: sh_mpi_check_rank(call, comm, "rank", rank));
    if (maxdims < shape.count)
        return sh_mpi_fail(call, MPI_ERR_ARG, "maxdims is %d, and the grid has %d dimensions", maxdims, shape.count);
    SH_TRY(sh_mpi_need_array(call, "coords", coords, shape.count));
    for (int axis = shape.count - 1; axis >= 0; rank /= shape.dimensions[axis--])
        coords[axis] = rank % shape.dimensions[axis];
    return SHOAL_OK;
}

shoal_status sh_mpi_cart_get(sh_mpi_call *call, sh_mpi_comm *comm, int maxdims, int *dims, int *periods, int *coords) {
    SH_TRY(sh_mpi_cart_coords(call, comm, comm->rank, maxdims, coords));
    SH_TRY(sh_mpi_list_give(call, comm->topology, SH_MPI_DIMENSIONS, maxdims, dims));
    return sh_mpi_list_give(call, comm->topology, SH_MPI_PERIODS, maxdims, periods);
}

shoal_status sh_mpi_cart_rank(sh_mpi_call *call, sh_mpi_comm *comm, const int *coords, int *rank) {
    cart_grid shape;
    SH_TRY(find_grid(call, comm, &shape) ?: sh_mpi_need_array(call, "coords", coords, shape.count));
    *rank = 0;
    for (int axis = 0; axis < shape.count; axis++) {
        int coordinate = (int)wrap(shape, axis, coords[axis]);
        if (coordinate < 0)
            return sh_mpi_fail(call, MPI_ERR_ARG,
                               "coordinate %d is outside dimension %d, which has 0 to %d and is not periodic",
                               coords[axis], axis, shape.dimensions[axis] - 1);
        *rank = *rank * shape.dimensions[axis] + coordinate;
    }
    return SHOAL_OK;
}

shoal_status sh_mpi_cart_shift(sh_mpi_call *call, sh_mpi_comm *comm, int direction, int disp, int *rank_source,
                               int *rank_dest) {
    cart_grid shape;
    SH_TRY(find_grid(call, comm, &shape));
    if (direction < 0 || direction >= shape.count)
        return sh_mpi_fail(call, MPI_ERR_DIMS, "the grid has no dimension %d among its %d", direction, shape.count);
    int stride = 1;
    for (int axis = direction + 1; axis < shape.count; axis++) stride *= shape.dimensions[axis];
    int source = shift(shape, direction, stride, comm->rank, -(int64_t)disp);
    int destination = shift(shape, direction, stride, comm->rank, disp);
    *rank_source = source == SH_NOBODY ? MPI_PROC_NULL : source;
    *rank_dest = destination == SH_NOBODY ? MPI_PROC_NULL : destination;
    return SHOAL_OK;
}

/* MPI_Dims_create: of all ways to write a number as a product of so many factors, the one whose largest and smallest
 * are closest; among equals, the one with the larger small factors. */

enum { MOST_DIVISORS = 1600, MOST_FACTORS = 31 }; /* of an int; further factors are 1 */

typedef struct factor_search {
    int divisors[MOST_DIVISORS], divisor_count; /* ascending */
    int count;
    int factors[MOST_FACTORS], best[MOST_FACTORS]; /* descending */
    int best_spread;
} factor_search;

static void list_divisors(factor_search *search, int number) {
    for (int divisor = 1; divisor <= number / divisor; divisor++)
        if (number % divisor == 0) search->divisors[search->divisor_count++] = divisor;
    for (int i = search->divisor_count - 1; i >= 0; i--)
        if (number / search->divisors[i] != search->divisors[i])
            search->divisors[search->divisor_count++] = number / search->divisors[i];
}

static bool power_reaches(int base, int exponent, int64_t target) {
    int64_t power = 1;
    while (exponent-- > 0 && power < target) power *= base;
    return power >= target;
}

static bool beats_best(const factor_search *search) {
    int place = search->count - 1, spread = search->factors[0] - search->factors[place];
    if (spread != search->best_spread) return spread < search->best_spread;
    while (place > 0 && search->factors[place] == search->best[place]) place--;
    return search->factors[place] > search->best[place];
}

/* Tries each factor for `place`, where those from there on must multiply to `rest`. */
static void try_factors(factor_search *search, int place, int rest) {
    if (place == search->count) {
        if (!beats_best(search)) return;
        search->best_spread = search->factors[0] - search->factors[place - 1];
        memcpy(search->best, search->factors, sizeof search->best);
        return;
    }
    for (int i = 0; i < search->divisor_count; i++) {
        int factor = search->divisors[i], left = search->count - place;
        if (factor > rest || (place > 0 && factor > search->factors[place - 1])) return;
        if (rest % factor || !power_reaches(factor, left, rest)) continue;
        search->factors[place] = factor;
        /* To match the best, none of the factors from here on may be below this. */
        int least = search->factors[0] - search->best_spread;
        if (least > 1 && (factor < least || power_reaches(least, left - 1, (int64_t)rest / factor + 1))) continue;
        try_factors(search, place + 1, rest / factor);
    }
}

shoal_status sh_mpi_dims_create(sh_mpi_call *call, int nnodes, int ndims, int *dims) {
    if (ndims < 0 || nnodes < 1)
        return sh_mpi_fail(call, MPI_ERR_DIMS, "there is no grid of %d ranks in %d dimensions", nnodes, ndims);
    SH_TRY(sh_mpi_need_array(call, "dims", dims, ndims));
    factor_search search = {.best_spread = INT_MAX};
    int rest = nnodes;
    for (int axis = 0; axis < ndims; axis++) {
        if (dims[axis] < 0 || (dims[axis] && rest % dims[axis]))
            return sh_mpi_fail(call, MPI_ERR_DIMS, "a grid of %d ranks cannot have %d along dimension %d", nnodes,
                               dims[axis], axis);
        if (dims[axis]) rest /= dims[axis];
        search.count += !dims[axis] && search.count < MOST_FACTORS;
    }
    if (search.count == 0)
        return rest == 1
                   ? SHOAL_OK
                   : sh_mpi_fail(call, MPI_ERR_DIMS, "the dimensions make %d ranks, not %d", nnodes / rest, nnodes);
    list_divisors(&search, rest);
    try_factors(&search, 0, rest);
    for (int axis = 0, place = 0; axis < ndims; axis++)
        if (!dims[axis]) dims[axis] = place < search.count ? search.best[place++] : 1;
    return SHOAL_OK;
}
