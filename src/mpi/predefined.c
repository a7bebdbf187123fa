/* The predefined datatypes and operators, and the checks of buffers. A predefined object is made when it is first used,
 * so the library has nothing to relocate or fill in at the start. */
#include "mpi/op.h"

_Static_assert(sizeof(long) == 8 && sizeof(wchar_t) == 4, "the table is that of 64-bit Linux");

#define TYPE(handle, element) \
    { SH_MPI_VALUE(handle), SH_ELEMENT_##element, #handle }

static const struct {
    uint32_t value;
    uint8_t element;
    char name[31];
} TYPES[] = {
    TYPE(MPI_BYTE, BYTE),
    TYPE(MPI_PACKED, PACKED),
    TYPE(MPI_CHAR, INT8),
    TYPE(MPI_SIGNED_CHAR, INT8),
    TYPE(MPI_UNSIGNED_CHAR, UINT8),
    TYPE(MPI_WCHAR, INT32),
    TYPE(MPI_SHORT, INT16),
    TYPE(MPI_UNSIGNED_SHORT, UINT16),
    TYPE(MPI_INT, INT32),
    TYPE(MPI_UNSIGNED, UINT32),
    TYPE(MPI_LONG, INT64),
    TYPE(MPI_UNSIGNED_LONG, UINT64),
    TYPE(MPI_LONG_LONG_INT, INT64),
    TYPE(MPI_UNSIGNED_LONG_LONG, UINT64),
    TYPE(MPI_INT8_T, INT8),
    TYPE(MPI_UINT8_T, UINT8),
    TYPE(MPI_INT16_T, INT16),
    TYPE(MPI_UINT16_T, UINT16),
    TYPE(MPI_INT32_T, INT32),
    TYPE(MPI_UINT32_T, UINT32),
    TYPE(MPI_INT64_T, INT64),
    TYPE(MPI_UINT64_T, UINT64),
    TYPE(MPI_AINT, INT64),
    TYPE(MPI_COUNT, INT64),
    TYPE(MPI_OFFSET, INT64),
    TYPE(MPI_FLOAT, FLOAT),
    TYPE(MPI_DOUBLE, DOUBLE),
    TYPE(MPI_LONG_DOUBLE, LONG_DOUBLE),
    TYPE(MPI_C_BOOL, BOOL),
    TYPE(MPI_CXX_BOOL, BOOL),
    TYPE(MPI_C_COMPLEX, FLOAT_COMPLEX),
    TYPE(MPI_CXX_FLOAT_COMPLEX, FLOAT_COMPLEX),
    TYPE(MPI_C_DOUBLE_COMPLEX, DOUBLE_COMPLEX),
    TYPE(MPI_CXX_DOUBLE_COMPLEX, DOUBLE_COMPLEX),
    TYPE(MPI_C_LONG_DOUBLE_COMPLEX, LONG_DOUBLE_COMPLEX),
    TYPE(MPI_CXX_LONG_DOUBLE_COMPLEX, LONG_DOUBLE_COMPLEX),
    TYPE(MPI_SHORT_INT, INT16_INDEX),
    TYPE(MPI_2INT, INT32_INDEX),
    TYPE(MPI_LONG_INT, INT64_INDEX),
    TYPE(MPI_FLOAT_INT, FLOAT_INDEX),
    TYPE(MPI_DOUBLE_INT, DOUBLE_INDEX),
    TYPE(MPI_LONG_DOUBLE_INT, LONG_DOUBLE_INDEX),
    TYPE(MPI_CHARACTER, INT8),
    TYPE(MPI_LOGICAL, INT32),
    TYPE(MPI_INTEGER, INT32),
    TYPE(MPI_REAL, FLOAT),
    TYPE(MPI_DOUBLE_PRECISION, DOUBLE),
    TYPE(MPI_COMPLEX, FLOAT_COMPLEX),
    TYPE(MPI_DOUBLE_COMPLEX, DOUBLE_COMPLEX),
    TYPE(MPI_2INTEGER, INT32_INDEX),
    TYPE(MPI_2REAL, FLOAT_PAIR),
    TYPE(MPI_2DOUBLE_PRECISION, DOUBLE_PAIR),
    TYPE(MPI_LOGICAL1, INT8),
    TYPE(MPI_LOGICAL2, INT16),
    TYPE(MPI_LOGICAL4, INT32),
    TYPE(MPI_LOGICAL8, INT64),
    TYPE(MPI_LOGICAL16, INT128),
    TYPE(MPI_INTEGER1, INT8),
    TYPE(MPI_INTEGER2, INT16),
    TYPE(MPI_INTEGER4, INT32),
    TYPE(MPI_INTEGER8, INT64),
    TYPE(MPI_INTEGER16, INT128),
    TYPE(MPI_REAL2, HALF),
    TYPE(MPI_REAL4, FLOAT),
    TYPE(MPI_REAL8, DOUBLE),
    TYPE(MPI_REAL16, QUAD),
    TYPE(MPI_COMPLEX4, HALF_COMPLEX),
    TYPE(MPI_COMPLEX8, FLOAT_COMPLEX),
    TYPE(MPI_COMPLEX16, DOUBLE_COMPLEX),
    TYPE(MPI_COMPLEX32, QUAD_COMPLEX),
#ifdef SH_MPICH_INTERFACE
    TYPE(MPIX_C_FLOAT16, HALF), /* what mpi4py makes of NumPy's float16 */
    TYPE(MPI_LB, MIXED),
    TYPE(MPI_UB, MIXED),
#endif
};

sh_mpi_type *sh_mpi_predefined_types[256];

static const sh_layout *layout_at(size_t row) {
    if (TYPES[row].element != SH_ELEMENT_MIXED) return &sh_element_layouts[TYPES[row].element];
    return strcmp(TYPES[row].name, "MPI_LB") == 0 ? &sh_lower_mark_layout : &sh_upper_mark_layout;
}

sh_mpi_type *sh_mpi_type_find_slowly(uint32_t value) {
    static sh_mpi_type types[SH_COUNT_OF(TYPES)];
    if (value >= SH_MPI_MARK_BITS) return sh_mpi_object_find(value, SH_MPI_DATATYPE);
    for (size_t row = 0; row < SH_COUNT_OF(TYPES); row++) {
        if (TYPES[row].value != value) continue;
        sh_mpi_type *type = &types[row];
        if (type->layout) return type;
        *type = (sh_mpi_type){
            .object = SH_MPI_PREDEFINED(SH_MPI_DATATYPE, value), .layout = layout_at(row), .committed = true};
        memcpy(type->name, TYPES[row].name, sizeof TYPES[row].name);
        return sh_mpi_predefined_types[SH_MPI_TYPE_PLACE(value)] = type;
    }
    return NULL;
}

shoal_status sh_mpi_check_buffer_slowly(sh_mpi_call *call, const void *buffer, MPI_Count count,
                                        const sh_mpi_type *type) {
    ptrdiff_t bytes;
    if (count < 0) return sh_mpi_fail(call, MPI_ERR_COUNT, "the count is negative (%ld)", count);
    if (__builtin_mul_overflow(count, type->layout->bytes, &bytes))
        return sh_mpi_fail(call, MPI_ERR_COUNT, "%ld items of %zu bytes do not fit in memory", count,
                           type->layout->bytes);
    if (!type->committed) return sh_mpi_fail(call, MPI_ERR_TYPE, "the datatype has not been committed");
    if (bytes && buffer == MPI_IN_PLACE)
        return sh_mpi_fail(call, MPI_ERR_BUFFER, "MPI_IN_PLACE cannot stand for this buffer");
    if (bytes && !buffer && type->layout->true_lower == 0)
        return sh_mpi_fail(call, MPI_ERR_BUFFER, "the buffer is a null pointer, and the count is %ld", count);
    return SHOAL_OK;
}

shoal_status sh_mpi_op_find(sh_mpi_call *call, MPI_Op op, sh_mpi_op **found) {
    static sh_mpi_op predefined[32]; /* their handles differ in the low five bits */
    bool reduces = sh_mpi_operator_of(op) != SH_OPERATOR_USER;
    if (reduces || op == MPI_REPLACE || op == MPI_NO_OP) {
        *found = &predefined[SH_MPI_VALUE(op) % SH_COUNT_OF(predefined)];
        if (!(*found)->object.value)
            **found = (sh_mpi_op){.object = SH_MPI_PREDEFINED(SH_MPI_OP, op), .commutative = reduces};
        return SHOAL_OK;
    }
    *found = sh_mpi_object_find(SH_MPI_VALUE(op), SH_MPI_OP);
    return sh_mpi_found(call, *found, SH_MPI_OP, op);
}

shoal_status sh_mpi_fold_find_slowly(sh_mpi_call *call, MPI_Op op, sh_mpi_type *type, sh_mpi_reduction *room,
                                     const sh_fold **fold) {
    sh_mpi_op *found;
    SH_TRY(sh_mpi_op_find(call, op, &found));
    if (found->apply) {
        *room = (sh_mpi_reduction){
            {found->apply, sh_max(type->layout->bytes, 1), SH_OPERATOR_USER, found->commutative}, found, type};
        *fold = &room->fold;
        return SHOAL_OK;
    }
    sh_operator kind = sh_mpi_operator_of(op);
    if (kind == SH_OPERATOR_USER)
        return sh_mpi_fail(call, MPI_ERR_OP, "MPI_REPLACE and MPI_NO_OP are only for windows");
    *fold = type->folds[kind] = sh_fold_find(kind, type->layout->element);
    if (*fold) return SHOAL_OK;
    return sh_mpi_fail(call, MPI_ERR_OP, "the operator (%s) does not apply to %s", sh_operator_name(kind),
                       *type->name ? type->name : "the datatype");
}
