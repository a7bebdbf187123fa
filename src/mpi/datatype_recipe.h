/* How a derived datatype was made: its constructor's arguments, as decoding gives them back. They also spell out the
 * type signature, which a layout keeps only as a hash. */
#ifndef SH_MPI_DATATYPE_RECIPE_H
#define SH_MPI_DATATYPE_RECIPE_H

#include "mpi/datatype.h"

#include <assert.h>

struct sh_mpi_recipe {
    int combiner;
    bool large; /* made by a large-count call, so `wides` are counts and not addresses */
    unsigned nesting;
    size_t external_bytes; /* of one item in external32 */
    size_t integer_count, wide_count, type_count;
    int *integers;
    int64_t *wides;
    sh_mpi_type **types; /* retained. A Fortran 90 type has the named type that it stands for. */
};

/* One of a constructor's arguments, as an array. Its width says in which of the recipe's lists it belongs. */
typedef struct sh_mpi_argument {
    sh_mpi_numbers numbers;
    size_t count;
} sh_mpi_argument;

#define SH_MPI_ONE(value) ((sh_mpi_argument){SH_MPI_NUMBERS(&(value)), 1})
#define SH_MPI_MANY(array, count) ((sh_mpi_argument){SH_MPI_NUMBERS(array), (size_t)(count)})

/* A constructor's call, with its numbers in the order of its parameters. Unused arguments are zeroed. */
typedef struct sh_mpi_construction {
    int combiner;
    bool large;
    const MPI_Datatype *types; /* all valid */
    size_t type_count;
    sh_mpi_argument arguments[8];
} sh_mpi_construction;

static inline int64_t sh_mpi_argument_at(const sh_mpi_construction *construction, size_t argument, size_t index) {
    sh_mpi_numbers numbers = construction->arguments[argument].numbers;
    assert(numbers.items);
    return sh_mpi_number(numbers, index);
}

/* Gives the program a new type. It takes over the reference to `layout`, on a failure too. */
shoal_status sh_mpi_type_create(sh_mpi_call *call, const sh_mpi_construction *construction, const sh_layout *layout,
                                MPI_Datatype *newtype);

/* Those of Fortran 90 have a recipe, but count as predefined: they are never freed. */
static inline bool sh_mpi_type_is_f90(const sh_mpi_type *type) {
    int combiner = type->recipe ? type->recipe->combiner : MPI_COMBINER_NAMED;
    return combiner == MPI_COMBINER_F90_REAL || combiner == MPI_COMBINER_F90_COMPLEX ||
           combiner == MPI_COMBINER_F90_INTEGER;
}

/* A type's signature is that of its members, one after another. */
typedef struct sh_mpi_member {
    const sh_mpi_type *type;
    size_t count; /* zero if the type is empty */
} sh_mpi_member;

/* Zero for a basic type, and two for a named pair. */
size_t sh_mpi_member_count(const sh_mpi_type *type);
sh_mpi_member sh_mpi_member_at(const sh_mpi_type *type, size_t index);

/* The size of one item in external32. */
size_t sh_mpi_external_bytes(const sh_mpi_type *type);

#endif
