/* The predefined datatypes, and finding Fortran's by size, or by precision and range. The kinds are gfortran's. Each
 * type is made when it is first used, so the library has nothing to relocate or fill in at the start. */
#include "base/hash.h"
#include "mpi/datatype_contents.h"

#include <float.h>
#include <limits.h>

_Static_assert(sizeof(long) == 8 && sizeof(wchar_t) == 4, "the table is that of 64-bit Linux");

static const struct {
    MPI_Datatype value;
    uint8_t element;
    char name[31];
} TYPES[] = {
#include "mpi/datatype_meanings.inc"
};

static const sh_layout *layout_at(size_t row) {
    if (TYPES[row].element != SH_ELEMENT_MIXED) return &sh_element_layouts[TYPES[row].element];
    return TYPES[row].value == MPI_LB ? &sh_lower_mark_layout : &sh_upper_mark_layout;
}

sh_mpi_datatype *sh_mpi_named_type(MPI_Datatype value) {
    static sh_mpi_datatype types[SH_COUNT_OF(TYPES)];
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for the calls that take no other */
    size_t row = 0;
    while (row < SH_COUNT_OF(TYPES) && TYPES[row].value != value) row++;
    if (row == SH_COUNT_OF(TYPES)) return NULL;
    sh_mpi_datatype *type = &types[row];
    pthread_mutex_lock(&lock);
    if (!type->layout) {
        *type = (sh_mpi_datatype){.object = sh_mpi_predefined_header(SH_MPI_DATATYPE, (uintptr_t)value),
                                  .layout = layout_at(row),
                                  .committed = true};
        memcpy(type->name, TYPES[row].name, sizeof TYPES[row].name);
    }
    pthread_mutex_unlock(&lock);
    return type;
}

static void *make_named(sh_mpi_kind kind, intptr_t value) { return sh_mpi_named_type((MPI_Datatype)value); }

sh_mpi_datatype *sh_mpi_datatype_at(const sh_mpi_handles *handles, size_t index) {
    uintptr_t handle = sh_mpi_handle_at(handles, index);
    if (handle == sh_mpi_abi.nulls[SH_MPI_DATATYPE]) return &sh_mpi_null_type;
    return sh_mpi_find(SH_MPI_DATATYPE, handle, make_named) ?: &sh_mpi_invalid_type;
}

static const struct {
    int typeclass;
    MPI_Datatype types[5];
} SIZED[] = {
    {MPI_TYPECLASS_INTEGER, {MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8, MPI_INTEGER16}},
    {MPI_TYPECLASS_REAL, {MPI_REAL2, MPI_REAL4, MPI_REAL8, MPI_REAL16}},
    {MPI_TYPECLASS_COMPLEX, {MPI_COMPLEX4, MPI_COMPLEX8, MPI_COMPLEX16, MPI_COMPLEX32}},
    {MPIX_TYPECLASS_LOGICAL, {MPI_LOGICAL1, MPI_LOGICAL2, MPI_LOGICAL4, MPI_LOGICAL8, MPI_LOGICAL16}},
};

shoal_status sh_mpi_type_match_size(sh_mpi_call *call, int typeclass, int size, sh_mpi_datatype **datatype) {
    for (size_t row = 0; row < SH_COUNT_OF(SIZED); row++)
        for (size_t i = 0; SIZED[row].typeclass == typeclass && i < SH_COUNT_OF(SIZED[row].types); i++) {
            sh_mpi_datatype *type = sh_mpi_named_type(SIZED[row].types[i]);
            if (type && type->layout->bytes == (size_t)size) return *datatype = type, SHOAL_OK;
        }
    return sh_mpi_fail(call, MPI_ERR_ARG, "there is no type of class %d with %d bytes",
                       sh_mpi_export(SH_MPI_TYPECLASS_CONSTANTS, typeclass), size);
}

typedef struct fortran_kind {
    int combiner, digits, range;
    MPI_Datatype type;
} fortran_kind;

/* Smallest first. */
static const fortran_kind KINDS[] = {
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

static shoal_status make_f90_type(sh_mpi_call *call, int combiner, int digits, int range, sh_mpi_datatype **newtype) {
    const fortran_kind *kind = KINDS; /* MPI_UNDEFINED is negative, so any kind meets it */
    while (kind->combiner != combiner || kind->digits < digits || kind->range < range)
        if (++kind == KINDS + SH_COUNT_OF(KINDS))
            return sh_mpi_fail(call, MPI_ERR_ARG, "no kind has precision %d and range %d", digits < 0 ? 0 : digits,
                               range < 0 ? 0 : range);
    sh_mpi_construction made = {
        combiner, sh_mpi_named_type(kind->type), {sh_mpi_one(digits, false), sh_mpi_one(range, false)}, NULL};
    if (combiner == MPI_COMBINER_F90_INTEGER) made.arguments[0].count = 0;
    SH_TRY(sh_mpi_type_make(call, &made, made.old->layout, newtype));
    (*newtype)->committed = true;
    return SHOAL_OK;
}

/* Nobody frees these types, so a question that is asked again gets the same one. */
shoal_status sh_mpi_type_create_f90(sh_mpi_call *call, int combiner, int digits, int range, sh_mpi_datatype **newtype) {
    static sh_map answers;
    if (digits == MPI_UNDEFINED && range == MPI_UNDEFINED)
        return sh_mpi_fail(call, MPI_ERR_ARG, "neither a precision nor a range is given");
    uint64_t question = sh_hash_number((uint64_t)digits << 32 | (uint32_t)range, (uint64_t)combiner);
    if ((*newtype = sh_map_find(&answers, question))) return SHOAL_OK;
    SH_TRY(make_f90_type(call, combiner, digits, range, newtype));
    sh_map_put(&answers, question, *newtype);
    return SHOAL_OK;
}
