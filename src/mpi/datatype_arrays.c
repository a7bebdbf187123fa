/* Subarrays and distributed arrays. Both keep a selection from each dimension of an array, and are built outwards from
 * the dimension that varies fastest (MPI 5.0, sections 5.1.3 and 5.1.4). */
#include "mpi/datatype_recipe.h"

/* Of `size` items: from `start`, `count` blocks of `length` that are `period` apart, and then one of `rest`. */
typedef struct selection {
    int64_t size, start, count, length, period, rest;
} selection;

typedef shoal_status selector(sh_mpi_call *call, const sh_mpi_construction *made, size_t dimension, selection *chosen);

static shoal_status lay_out_selection(sh_mpi_call *call, selection chosen, const sh_layout *item,
                                      const sh_layout **layout) {
    ptrdiff_t extent, unit = item->extent;
    if (__builtin_mul_overflow(chosen.size, unit, &extent))
        return sh_mpi_fail(call, MPI_ERR_ARG, "an array of %ld items of %td bytes overflows", chosen.size, unit);
    const sh_layout *whole_blocks, *all_blocks;
    SH_TRY(sh_layout_vector((size_t)chosen.count, (size_t)chosen.length, chosen.period * unit, item, &whole_blocks));
    sh_layout_block blocks[] = {{chosen.start * unit, 1, whole_blocks},
                                {(chosen.size - chosen.rest) * unit, (size_t)chosen.rest, item}};
    shoal_status status = sh_layout_indexed(SH_COUNT_OF(blocks), blocks, &all_blocks);
    sh_layout_release(whole_blocks);
    SH_TRY(status);
    status = sh_layout_resized(all_blocks, 0, extent, layout);
    sh_layout_release(all_blocks);
    return status;
}

static shoal_status make_array(sh_mpi_call *call, const sh_mpi_construction *made, int ndims, int order,
                               selector *select, MPI_Datatype *newtype) {
    sh_mpi_type *old;
    SH_TRY(sh_mpi_type_find(call, *made->types, &old));
    if (order != MPI_ORDER_C && order != MPI_ORDER_FORTRAN)
        return sh_mpi_fail(call, MPI_ERR_ARG, "the order (%d) is neither MPI_ORDER_C nor MPI_ORDER_FORTRAN", order);
    const sh_layout *layout = sh_layout_retain(old->layout);
    for (int i = 0; i < ndims; i++) {
        const sh_layout *item = layout;
        selection chosen;
        shoal_status status = select(call, made, (size_t)(order == MPI_ORDER_C ? ndims - 1 - i : i), &chosen);
        if (status == SHOAL_OK) status = lay_out_selection(call, chosen, item, &layout);
        sh_layout_release(item);
        SH_TRY(status);
    }
    return sh_mpi_type_create(call, made, layout, newtype);
}

static shoal_status check_dimensions(sh_mpi_call *call, int ndims, bool has_arrays) {
    if (ndims < 1) return sh_mpi_fail(call, MPI_ERR_DIMS, "an array cannot have %d dimensions", ndims);
    return has_arrays
               ? SHOAL_OK
               : sh_mpi_fail(call, MPI_ERR_ARG, "one of the arrays that describe the dimensions is a null pointer");
}

/* Subarrays */

enum { SUBARRAY_SIZES = 1, SUBARRAY_LENGTHS, SUBARRAY_STARTS };

static shoal_status select_range(sh_mpi_call *call, const sh_mpi_construction *made, size_t dimension,
                                 selection *chosen) {
    int64_t size = sh_mpi_argument_at(made, SUBARRAY_SIZES, dimension),
            length = sh_mpi_argument_at(made, SUBARRAY_LENGTHS, dimension);
    int64_t start = sh_mpi_argument_at(made, SUBARRAY_STARTS, dimension);
    if (length < 0 || length > size || start < 0 || start > size - length)
        return sh_mpi_fail(call, MPI_ERR_ARG, "dimension %zu has size %ld, and so no %ld items from %ld on", dimension,
                           size, length, start);
    *chosen = (selection){.size = size, .start = start, .count = 1, .length = length};
    return SHOAL_OK;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type */
#define SUBARRAY(Count, Displacement)                                                                              \
    int ndims, const Count sizes[], const Count subsizes[], const Count starts[], int order, MPI_Datatype oldtype, \
        MPI_Datatype *newtype
#define DARRAY(Count, Displacement)                                                                                   \
    int size, int rank, int ndims, const Count gsizes[], const int distribs[], const int dargs[], const int psizes[], \
        int order, MPI_Datatype oldtype, MPI_Datatype *newtype
/* NOLINTEND(bugprone-macro-parentheses) */

static shoal_status make_subarray(sh_mpi_call *call, int ndims, sh_mpi_argument sizes, sh_mpi_argument lengths,
                                  sh_mpi_argument starts, int order, MPI_Datatype oldtype, MPI_Datatype *newtype) {
    SH_TRY(check_dimensions(call, ndims, sizes.numbers.items && lengths.numbers.items && starts.numbers.items));
    sh_mpi_construction made = {MPI_COMBINER_SUBARRAY,
                                sizes.numbers.wide,
                                &oldtype,
                                1,
                                {SH_MPI_ONE(ndims), sizes, lengths, starts, SH_MPI_ONE(order)}};
    return make_array(call, &made, ndims, order, select_range, newtype);
}

SH_MPI_BIND_COUNTED(MPI_Type_create_subarray, SUBARRAY,
                    make_subarray(call, ndims, SH_MPI_MANY(sizes, ndims), SH_MPI_MANY(subsizes, ndims),
                                  SH_MPI_MANY(starts, ndims), order, oldtype, newtype));

/* Distributed arrays */

enum { DARRAY_RANK = 1, DARRAY_SIZES = 3, DARRAY_KINDS, DARRAY_LENGTHS, DARRAY_GRID };

/* Ranks fill the grid row by row, whatever the order of the array. */
static int64_t coordinate_in_grid(const sh_mpi_construction *made, size_t dimension) {
    int64_t rank = sh_mpi_argument_at(made, DARRAY_RANK, 0);
    for (size_t i = dimension + 1; i < made->arguments[DARRAY_GRID].count; i++)
        rank /= sh_mpi_argument_at(made, DARRAY_GRID, i);
    return rank % sh_mpi_argument_at(made, DARRAY_GRID, dimension);
}

/* Every distribution is a cyclic one with some length of block. */
static shoal_status find_block_length(sh_mpi_call *call, int64_t kind, int64_t size, int64_t ranks, int64_t *length) {
    if (kind != MPI_DISTRIBUTE_NONE && kind != MPI_DISTRIBUTE_BLOCK && kind != MPI_DISTRIBUTE_CYCLIC)
        return sh_mpi_fail(call, MPI_ERR_ARG, "%ld is not a kind of distribution", kind);
    int64_t least = kind == MPI_DISTRIBUTE_BLOCK ? (size - 1) / ranks + 1 : 1;
    if (*length == MPI_DISTRIBUTE_DFLT_DARG) *length = least;
    if (kind == MPI_DISTRIBUTE_NONE) *length = size;
    if (*length >= least) return SHOAL_OK;
    return sh_mpi_fail(call, MPI_ERR_ARG, "blocks of %ld cannot distribute %ld items over %ld ranks", *length, size,
                       ranks);
}

static shoal_status select_share(sh_mpi_call *call, const sh_mpi_construction *made, size_t dimension,
                                 selection *chosen) {
    int64_t size = sh_mpi_argument_at(made, DARRAY_SIZES, dimension),
            ranks = sh_mpi_argument_at(made, DARRAY_GRID, dimension);
    int64_t length = sh_mpi_argument_at(made, DARRAY_LENGTHS, dimension), own = coordinate_in_grid(made, dimension);
    if (size < 1) return sh_mpi_fail(call, MPI_ERR_ARG, "dimension %zu has size %ld", dimension, size);
    SH_TRY(find_block_length(call, sh_mpi_argument_at(made, DARRAY_KINDS, dimension), size, ranks, &length));
    int64_t blocks = size / length, count = blocks / ranks + (own < blocks % ranks);
    *chosen = (selection){.size = size,
                          .start = count ? own * length : 0,
                          .count = count,
                          .length = length,
                          .period = count > 1 ? ranks * length : 0,
                          .rest = own == blocks % ranks ? size % length : 0};
    return SHOAL_OK;
}

static shoal_status check_grid(sh_mpi_call *call, int size, int rank, int ndims, const int *psizes) {
    if (rank < 0 || rank >= size) return sh_mpi_fail(call, MPI_ERR_RANK, "rank %d is not one of %d", rank, size);
    int64_t ranks = 1;
    for (int i = 0; i < ndims && ranks <= size; i++) ranks *= psizes[i] > 0 ? psizes[i] : 0;
    return ranks == size ? SHOAL_OK
                         : sh_mpi_fail(call, MPI_ERR_ARG, "the grid's sizes do not multiply to %d ranks", size);
}

static shoal_status make_darray(sh_mpi_call *call, int size, int rank, int ndims, sh_mpi_argument sizes,
                                const int *distribs, const int *dargs, const int *psizes, int order,
                                MPI_Datatype oldtype, MPI_Datatype *newtype) {
    SH_TRY(check_dimensions(call, ndims, sizes.numbers.items && distribs && dargs && psizes));
    SH_TRY(check_grid(call, size, rank, ndims, psizes));
    sh_mpi_construction made = {MPI_COMBINER_DARRAY,
                                sizes.numbers.wide,
                                &oldtype,
                                1,
                                {SH_MPI_ONE(size), SH_MPI_ONE(rank), SH_MPI_ONE(ndims), sizes,
                                 SH_MPI_MANY(distribs, ndims), SH_MPI_MANY(dargs, ndims), SH_MPI_MANY(psizes, ndims),
                                 SH_MPI_ONE(order)}};
    return make_array(call, &made, ndims, order, select_share, newtype);
}

SH_MPI_BIND_COUNTED(MPI_Type_create_darray, DARRAY,
                    make_darray(call, size, rank, ndims, SH_MPI_MANY(gsizes, ndims), distribs, dargs, psizes, order,
                                oldtype, newtype));
