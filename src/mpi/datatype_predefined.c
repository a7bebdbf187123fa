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
    {MPI_BYTE, SH_ELEMENT_BYTE, "MPI_BYTE"},
    {MPI_PACKED, SH_ELEMENT_PACKED, "MPI_PACKED"},
    {MPI_CHAR, CHAR_MIN < 0 ? SH_ELEMENT_INT8 : SH_ELEMENT_UINT8, "MPI_CHAR"},
    {MPI_SIGNED_CHAR, SH_ELEMENT_INT8, "MPI_SIGNED_CHAR"},
    {MPI_UNSIGNED_CHAR, SH_ELEMENT_UINT8, "MPI_UNSIGNED_CHAR"},
    {MPI_WCHAR, SH_ELEMENT_INT32, "MPI_WCHAR"},
    {MPI_SHORT, SH_ELEMENT_INT16, "MPI_SHORT"},
    {MPI_UNSIGNED_SHORT, SH_ELEMENT_UINT16, "MPI_UNSIGNED_SHORT"},
    {MPI_INT, SH_ELEMENT_INT32, "MPI_INT"},
    {MPI_UNSIGNED, SH_ELEMENT_UINT32, "MPI_UNSIGNED"},
    {MPI_LONG, SH_ELEMENT_INT64, "MPI_LONG"},
    {MPI_UNSIGNED_LONG, SH_ELEMENT_UINT64, "MPI_UNSIGNED_LONG"},
    {MPI_LONG_LONG_INT, SH_ELEMENT_INT64, "MPI_LONG_LONG_INT"},
    {MPI_UNSIGNED_LONG_LONG, SH_ELEMENT_UINT64, "MPI_UNSIGNED_LONG_LONG"},
    {MPI_INT8_T, SH_ELEMENT_INT8, "MPI_INT8_T"},
    {MPI_UINT8_T, SH_ELEMENT_UINT8, "MPI_UINT8_T"},
    {MPI_INT16_T, SH_ELEMENT_INT16, "MPI_INT16_T"},
    {MPI_UINT16_T, SH_ELEMENT_UINT16, "MPI_UINT16_T"},
    {MPI_INT32_T, SH_ELEMENT_INT32, "MPI_INT32_T"},
    {MPI_UINT32_T, SH_ELEMENT_UINT32, "MPI_UINT32_T"},
    {MPI_INT64_T, SH_ELEMENT_INT64, "MPI_INT64_T"},
    {MPI_UINT64_T, SH_ELEMENT_UINT64, "MPI_UINT64_T"},
    {MPI_AINT, SH_ELEMENT_INT64, "MPI_AINT"},
    {MPI_COUNT, SH_ELEMENT_INT64, "MPI_COUNT"},
    {MPI_OFFSET, SH_ELEMENT_INT64, "MPI_OFFSET"},
    {MPI_FLOAT, SH_ELEMENT_FLOAT, "MPI_FLOAT"},
    {MPI_DOUBLE, SH_ELEMENT_DOUBLE, "MPI_DOUBLE"},
    {MPI_LONG_DOUBLE, SH_ELEMENT_LONG_DOUBLE, "MPI_LONG_DOUBLE"},
    {MPI_C_BOOL, SH_ELEMENT_BOOL, "MPI_C_BOOL"},
    {MPI_CXX_BOOL, SH_ELEMENT_BOOL, "MPI_CXX_BOOL"},
    {MPI_C_COMPLEX, SH_ELEMENT_FLOAT_COMPLEX, "MPI_C_COMPLEX"},
    {MPI_CXX_FLOAT_COMPLEX, SH_ELEMENT_FLOAT_COMPLEX, "MPI_CXX_FLOAT_COMPLEX"},
    {MPI_C_DOUBLE_COMPLEX, SH_ELEMENT_DOUBLE_COMPLEX, "MPI_C_DOUBLE_COMPLEX"},
    {MPI_CXX_DOUBLE_COMPLEX, SH_ELEMENT_DOUBLE_COMPLEX, "MPI_CXX_DOUBLE_COMPLEX"},
    {MPI_C_LONG_DOUBLE_COMPLEX, SH_ELEMENT_LONG_DOUBLE_COMPLEX, "MPI_C_LONG_DOUBLE_COMPLEX"},
    {MPI_CXX_LONG_DOUBLE_COMPLEX, SH_ELEMENT_LONG_DOUBLE_COMPLEX, "MPI_CXX_LONG_DOUBLE_COMPLEX"},
    {MPI_SHORT_INT, SH_ELEMENT_INT16_INDEX, "MPI_SHORT_INT"},
    {MPI_2INT, SH_ELEMENT_INT32_INDEX, "MPI_2INT"},
    {MPI_LONG_INT, SH_ELEMENT_INT64_INDEX, "MPI_LONG_INT"},
    {MPI_FLOAT_INT, SH_ELEMENT_FLOAT_INDEX, "MPI_FLOAT_INT"},
    {MPI_DOUBLE_INT, SH_ELEMENT_DOUBLE_INDEX, "MPI_DOUBLE_INT"},
    {MPI_LONG_DOUBLE_INT, SH_ELEMENT_LONG_DOUBLE_INDEX, "MPI_LONG_DOUBLE_INT"},
    {MPI_CHARACTER, SH_ELEMENT_INT8, "MPI_CHARACTER"},
    {MPI_LOGICAL, SH_ELEMENT_INT32, "MPI_LOGICAL"},
    {MPI_INTEGER, SH_ELEMENT_INT32, "MPI_INTEGER"},
    {MPI_REAL, SH_ELEMENT_FLOAT, "MPI_REAL"},
    {MPI_DOUBLE_PRECISION, SH_ELEMENT_DOUBLE, "MPI_DOUBLE_PRECISION"},
    {MPI_COMPLEX, SH_ELEMENT_FLOAT_COMPLEX, "MPI_COMPLEX"},
    {MPI_DOUBLE_COMPLEX, SH_ELEMENT_DOUBLE_COMPLEX, "MPI_DOUBLE_COMPLEX"},
    {MPI_2INTEGER, SH_ELEMENT_INT32_INDEX, "MPI_2INTEGER"},
    {MPI_2REAL, SH_ELEMENT_FLOAT_PAIR, "MPI_2REAL"},
    {MPI_2DOUBLE_PRECISION, SH_ELEMENT_DOUBLE_PAIR, "MPI_2DOUBLE_PRECISION"},
    {MPI_LOGICAL1, SH_ELEMENT_INT8, "MPI_LOGICAL1"},
    {MPI_LOGICAL2, SH_ELEMENT_INT16, "MPI_LOGICAL2"},
    {MPI_LOGICAL4, SH_ELEMENT_INT32, "MPI_LOGICAL4"},
    {MPI_LOGICAL8, SH_ELEMENT_INT64, "MPI_LOGICAL8"},
    {MPI_LOGICAL16, SH_ELEMENT_INT128, "MPI_LOGICAL16"},
    {MPI_INTEGER1, SH_ELEMENT_INT8, "MPI_INTEGER1"},
    {MPI_INTEGER2, SH_ELEMENT_INT16, "MPI_INTEGER2"},
    {MPI_INTEGER4, SH_ELEMENT_INT32, "MPI_INTEGER4"},
    {MPI_INTEGER8, SH_ELEMENT_INT64, "MPI_INTEGER8"},
    {MPI_INTEGER16, SH_ELEMENT_INT128, "MPI_INTEGER16"},
    {MPI_REAL2, SH_ELEMENT_HALF, "MPI_REAL2"},
    {MPI_REAL4, SH_ELEMENT_FLOAT, "MPI_REAL4"},
    {MPI_REAL8, SH_ELEMENT_DOUBLE, "MPI_REAL8"},
    {MPI_REAL16, SH_ELEMENT_QUAD, "MPI_REAL16"},
    {MPI_COMPLEX4, SH_ELEMENT_HALF_COMPLEX, "MPI_COMPLEX4"},
    {MPI_COMPLEX8, SH_ELEMENT_FLOAT_COMPLEX, "MPI_COMPLEX8"},
    {MPI_COMPLEX16, SH_ELEMENT_DOUBLE_COMPLEX, "MPI_COMPLEX16"},
    {MPI_COMPLEX32, SH_ELEMENT_QUAD_COMPLEX, "MPI_COMPLEX32"},
    {MPIX_C_FLOAT16, SH_ELEMENT_HALF, "MPIX_C_FLOAT16"}, /* what mpi4py makes of NumPy's float16 */
    {MPI_LB, SH_ELEMENT_MIXED, "MPI_LB"},
    {MPI_UB, SH_ELEMENT_MIXED, "MPI_UB"},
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
static shoal_status select_kind(sh_mpi_call *call, int combiner, int digits, int range, sh_mpi_datatype **newtype) {
    static sh_map answers;
    if (digits == MPI_UNDEFINED && range == MPI_UNDEFINED)
        return sh_mpi_fail(call, MPI_ERR_ARG, "neither a precision nor a range is given");
    uint64_t question = sh_hash_number((uint64_t)digits << 32 | (uint32_t)range, (uint64_t)combiner);
    if ((*newtype = sh_map_find(&answers, question))) return SHOAL_OK;
    SH_TRY(make_f90_type(call, combiner, digits, range, newtype));
    sh_map_put(&answers, question, *newtype);
    return SHOAL_OK;
}

shoal_status sh_mpi_type_create_f90_integer(sh_mpi_call *call, int r, sh_mpi_datatype **newtype) {
    return select_kind(call, MPI_COMBINER_F90_INTEGER, MPI_UNDEFINED, r, newtype);
}

shoal_status sh_mpi_type_create_f90_real(sh_mpi_call *call, int p, int r, sh_mpi_datatype **newtype) {
    return select_kind(call, MPI_COMBINER_F90_REAL, p, r, newtype);
}

shoal_status sh_mpi_type_create_f90_complex(sh_mpi_call *call, int p, int r, sh_mpi_datatype **newtype) {
    return select_kind(call, MPI_COMBINER_F90_COMPLEX, p, r, newtype);
}
