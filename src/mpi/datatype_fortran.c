/* Finds the predefined datatypes of Fortran by size, or by precision and range. The kinds are gfortran's. */
#include "base/memory.h"
#include "mpi/datatype_recipe.h"

#include <float.h>

static const struct {
    int typeclass;
    MPI_Datatype types[5];
} SIZED[] = {
    {MPI_TYPECLASS_INTEGER, {MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8, MPI_INTEGER16}},
    {MPI_TYPECLASS_REAL, {MPI_REAL2, MPI_REAL4, MPI_REAL8, MPI_REAL16}},
    {MPI_TYPECLASS_COMPLEX, {MPI_COMPLEX4, MPI_COMPLEX8, MPI_COMPLEX16, MPI_COMPLEX32}},
#ifdef MPIX_TYPECLASS_LOGICAL
    {MPIX_TYPECLASS_LOGICAL, {MPI_LOGICAL1, MPI_LOGICAL2, MPI_LOGICAL4, MPI_LOGICAL8, MPI_LOGICAL16}},
#endif
};

SH_MPI(MPI_Type_match_size, (int typeclass, int size, MPI_Datatype *datatype), (typeclass, size, datatype)) {
    for (size_t row = 0; row < SH_COUNT_OF(SIZED); row++)
        for (size_t i = 0; SIZED[row].typeclass == typeclass && i < SH_COUNT_OF(SIZED[row].types); i++) {
            const sh_mpi_type *type = sh_mpi_type_find_slowly(SH_MPI_VALUE(SIZED[row].types[i]));
            if (type && type->layout->bytes == (size_t)size) return SH_MPI_GIVE(datatype, SIZED[row].types[i]);
        }
    return sh_mpi_fail(call, MPI_ERR_ARG, "there is no type of class %d with %d bytes", typeclass, size);
}

typedef struct kind {
    int combiner, digits, range;
    MPI_Datatype type;
} kind;

/* Smallest first. */
static const kind KINDS[] = {
    {MPI_COMBINER_F90_INTEGER, 0, 2, MPI_INTEGER1},
    {MPI_COMBINER_F90_INTEGER, 0, 4, MPI_INTEGER2},
    {MPI_COMBINER_F90_INTEGER, 0, 9, MPI_INTEGER4},
    {MPI_COMBINER_F90_INTEGER, 0, 18, MPI_INTEGER8},
    {MPI_COMBINER_F90_INTEGER, 0, 38, MPI_INTEGER16},
    {MPI_COMBINER_F90_REAL, 6, 37, MPI_REAL4},
    {MPI_COMBINER_F90_REAL, 15, 307, MPI_REAL8},
    {MPI_COMBINER_F90_REAL, LDBL_DIG, 4931, MPI_LONG_DOUBLE},
    {MPI_COMBINER_F90_REAL, 33, 4931, MPI_REAL16},
    {MPI_COMBINER_F90_COMPLEX, 6, 37, MPI_COMPLEX8},
    {MPI_COMBINER_F90_COMPLEX, 15, 307, MPI_COMPLEX16},
    {MPI_COMBINER_F90_COMPLEX, LDBL_DIG, 4931, MPI_C_LONG_DOUBLE_COMPLEX},
    {MPI_COMBINER_F90_COMPLEX, 33, 4931, MPI_COMPLEX32},
};

/* Nobody frees these types, so a question that is asked again gets the same one. */
static kind *answers;
static size_t answer_count, answer_capacity;

static shoal_status make_answer(sh_mpi_call *call, kind asked, MPI_Datatype named, MPI_Datatype *newtype) {
    sh_mpi_construction made = {asked.combiner, false, &named, 1, {SH_MPI_ONE(asked.digits), SH_MPI_ONE(asked.range)}};
    if (asked.combiner == MPI_COMBINER_F90_INTEGER) made.arguments[0].count = 0;
    sh_mpi_type *type;
    SH_TRY(sh_mpi_type_find(call, named, &type));
    SH_TRY(sh_mpi_type_create(call, &made, type->layout, newtype));
    SH_TRY(sh_mpi_type_find(call, *newtype, &type));
    type->committed = true;
    asked.type = *newtype;
    answers = sh_grow(answers, &answer_capacity, answer_count + 1, sizeof *answers);
    answers[answer_count++] = asked;
    return SHOAL_OK;
}

static shoal_status select_kind(sh_mpi_call *call, int combiner, int digits, int range, MPI_Datatype *newtype) {
    if (digits == MPI_UNDEFINED && range == MPI_UNDEFINED)
        return sh_mpi_fail(call, MPI_ERR_ARG, "neither a precision nor a range is given");
    for (size_t i = 0; i < answer_count; i++)
        if (answers[i].combiner == combiner && answers[i].digits == digits && answers[i].range == range)
            return SH_MPI_GIVE(newtype, answers[i].type);
    for (size_t i = 0; i < SH_COUNT_OF(KINDS); i++) /* MPI_UNDEFINED is negative, so any kind meets it */
        if (KINDS[i].combiner == combiner && KINDS[i].digits >= digits && KINDS[i].range >= range)
            return make_answer(call, (kind){combiner, digits, range, MPI_DATATYPE_NULL}, KINDS[i].type, newtype);
    return sh_mpi_fail(call, MPI_ERR_ARG, "no kind has precision %d and range %d", digits < 0 ? 0 : digits,
                       range < 0 ? 0 : range);
}

SH_MPI_BIND(MPI_Type_create_f90_integer, (int r, MPI_Datatype *newtype),
            select_kind(call, MPI_COMBINER_F90_INTEGER, MPI_UNDEFINED, r, newtype));
SH_MPI_BIND(MPI_Type_create_f90_real, (int p, int r, MPI_Datatype *newtype),
            select_kind(call, MPI_COMBINER_F90_REAL, p, r, newtype));
SH_MPI_BIND(MPI_Type_create_f90_complex, (int p, int r, MPI_Datatype *newtype),
            select_kind(call, MPI_COMBINER_F90_COMPLEX, p, r, newtype));
