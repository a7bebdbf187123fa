/* MPI_Dims_create: of all ways to write a number as a product of so many factors, the one whose largest and smallest
 * are closest; among equals, the one with the larger small factors. */
#include "mpi/call.h"

#include <limits.h>
#include <string.h>

enum { MOST_DIVISORS = 1600, MOST_FACTORS = 31 }; /* of an int; further factors are 1 */

typedef struct search {
    int divisors[MOST_DIVISORS], divisor_count; /* ascending */
    int count;
    int factors[MOST_FACTORS], best[MOST_FACTORS]; /* descending */
    int best_spread;
} search;

static void list_divisors(search *search, int number) {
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

static bool beats_best(const search *search) {
    int place = search->count - 1, spread = search->factors[0] - search->factors[place];
    if (spread != search->best_spread) return spread < search->best_spread;
    while (place > 0 && search->factors[place] == search->best[place]) place--;
    return search->factors[place] > search->best[place];
}

/* Tries each factor for `place`, where those from there on must multiply to `rest`. */
static void try_factors(search *search, int place, int rest) {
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

SH_MPI(MPI_Dims_create, (int nnodes, int ndims, int dims[]), (nnodes, ndims, dims)) {
    if (ndims < 0 || nnodes < 1)
        return sh_mpi_fail(call, MPI_ERR_DIMS, "there is no grid of %d ranks in %d dimensions", nnodes, ndims);
    SH_TRY(SH_MPI_NEED_ARRAY(dims, ndims));
    search search = {.best_spread = INT_MAX};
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
