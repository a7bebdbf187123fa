/* Packing. A packed buffer holds just what a message would, with no header, so either end of one may be packed. */
#include "mpi/pack.h"

#include "mpi/comm.h"

#include <limits.h>

/* The program's packed buffer. */
typedef struct stream {
    const void *base;
    MPI_Count size;
    void *position; /* an MPI_Count if `wide`, or else an int */
    bool wide;
} stream;

#define STREAM(base, size) ((stream){base, size, position, sizeof *position > sizeof(int)})

typedef enum way { PACK, UNPACK } way;
typedef enum representation { NATIVE, EXTERNAL } representation;

static size_t item_bytes(const sh_mpi_type *type, representation form) {
    return form == EXTERNAL ? sh_mpi_external_bytes(type) : type->layout->bytes;
}

static shoal_status check_stream(sh_mpi_call *call, stream packed, MPI_Count position, size_t bytes) {
    if (position < 0 || position > packed.size)
        return sh_mpi_fail(call, MPI_ERR_ARG, "position %ld is outside the packed buffer of %ld bytes", position,
                           packed.size);
    if (bytes > (size_t)(packed.size - position))
        return sh_mpi_fail(call, MPI_ERR_TRUNCATE,
                           "the data takes %zu bytes, but the packed buffer has only %ld after position %ld", bytes,
                           packed.size - position, position);
    return bytes && !packed.base ? sh_mpi_fail(call, MPI_ERR_BUFFER, "the packed buffer is a null pointer") : SHOAL_OK;
}

static shoal_status transfer(sh_mpi_call *call, way way, representation form, const void *buffer, MPI_Count count,
                             MPI_Datatype datatype, stream packed) {
    sh_mpi_type *type;
    void *position = packed.position;
    SH_TRY(sh_mpi_type_find(call, datatype, &type));
    SH_TRY(sh_mpi_check_buffer(call, buffer, count, type));
    SH_TRY(SH_MPI_NEED(position));
    MPI_Count start = sh_mpi_number((sh_mpi_numbers){position, packed.wide}, 0);
    size_t bytes = (size_t)count * item_bytes(type, form);
    SH_TRY(check_stream(call, packed, start, bytes));

    sh_view view = sh_view_of(buffer, (size_t)count, type->layout);
    char *at = sh_displace(packed.base, start);
    if (form == EXTERNAL)
        SH_TRY(sh_mpi_convert_external(call, type, &view, at, way == PACK));
    else if (way == PACK)
        sh_view_read(&view, 0, at, bytes);
    else
        sh_view_write(&view, 0, at, bytes);

    if (packed.wide)
        *(MPI_Count *)position += (MPI_Count)bytes;
    else
        *(int *)position += (int)bytes;
    return SHOAL_OK;
}

static shoal_status measure(sh_mpi_call *call, representation form, MPI_Count count, MPI_Datatype datatype,
                            MPI_Count *size) {
    sh_mpi_type *type;
    MPI_Count bytes;
    SH_TRY(sh_mpi_type_find(call, datatype, &type));
    if (count < 0) return sh_mpi_fail(call, MPI_ERR_COUNT, "the count is negative (%ld)", count);
    bool overflows = __builtin_mul_overflow(count, item_bytes(type, form), &bytes);
    return SH_MPI_GIVE(size, overflows ? MPI_UNDEFINED : bytes);
}

static shoal_status check_representation(sh_mpi_call *call, const char *datarep) {
    SH_TRY(SH_MPI_NEED(datarep));
    if (strcmp(datarep, "external32") == 0) return SHOAL_OK;
    return sh_mpi_fail(call, MPI_ERR_UNSUPPORTED_DATAREP,
                       "the representation is \"%s\", and only \"external32\" is known", datarep);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type */
#define PACKING(Count, Displacement) \
    const void *inbuf, Count incount, MPI_Datatype datatype, void *outbuf, Count outsize, Count *position, MPI_Comm comm
#define UNPACKING(Count, Displacement) \
    const void *inbuf, Count insize, Count *position, void *outbuf, Count outcount, MPI_Datatype datatype, MPI_Comm comm
#define EXTERNAL_PACKING(Count, Displacement)                                                                     \
    const char *datarep, const void *inbuf, Count incount, MPI_Datatype datatype, void *outbuf, MPI_Aint outsize, \
        MPI_Aint *position
#define EXTERNAL_UNPACKING(Count, Displacement)                                                                 \
    const char datarep[], const void *inbuf, MPI_Aint insize, MPI_Aint *position, void *outbuf, Count outcount, \
        MPI_Datatype datatype
#define EXTERNAL_MEASURING(Count, Displacement) \
    const char *datarep, Count incount, MPI_Datatype datatype, MPI_Aint *size
/* NOLINTEND(bugprone-macro-parentheses) */

SH_MPI_BIND_COUNTED(MPI_Pack, PACKING,
                    sh_mpi_in_comm(call, comm)
                        ?: transfer(call, PACK, NATIVE, inbuf, incount, datatype, STREAM(outbuf, outsize)));
SH_MPI_BIND_COUNTED(MPI_Unpack, UNPACKING,
                    sh_mpi_in_comm(call, comm)
                        ?: transfer(call, UNPACK, NATIVE, outbuf, outcount, datatype, STREAM(inbuf, insize)));
SH_MPI_BIND_COUNTED(MPI_Pack_external, EXTERNAL_PACKING,
                    check_representation(call, datarep)
                        ?: transfer(call, PACK, EXTERNAL, inbuf, incount, datatype, STREAM(outbuf, outsize)));
SH_MPI_BIND_COUNTED(MPI_Unpack_external, EXTERNAL_UNPACKING,
                    check_representation(call, datarep)
                        ?: transfer(call, UNPACK, EXTERNAL, outbuf, outcount, datatype, STREAM(inbuf, insize)));
SH_MPI_BIND_COUNTED(MPI_Pack_external_size, EXTERNAL_MEASURING,
                    check_representation(call, datarep) ?: measure(call, EXTERNAL, incount, datatype, size));

SH_MPI_BIND(MPI_Pack_size_c, (MPI_Count incount, MPI_Datatype datatype, MPI_Comm comm, MPI_Count *size),
            sh_mpi_in_comm(call, comm) ?: measure(call, NATIVE, incount, datatype, size));

SH_MPI(MPI_Pack_size, (int incount, MPI_Datatype datatype, MPI_Comm comm, int *size), (incount, datatype, comm, size)) {
    MPI_Count bytes;
    SH_TRY(sh_mpi_in_comm(call, comm));
    SH_TRY(measure(call, NATIVE, incount, datatype, &bytes));
    return SH_MPI_GIVE(size, bytes > INT_MAX ? MPI_UNDEFINED : (int)bytes);
}
