/* Converts to and from external32, by walking a type's signature beside the packed bytes of a view. */
#include "mpi/pack.h"

#include "base/cpu.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the bytes of each number are reversed");

/* How a basic type's numbers change, of which a complex one has two. */
typedef struct format {
    size_t native_bytes, external_bytes, numbers;
    bool is_signed, long_double;
} format;

static format format_of(const sh_mpi_type *basic) {
    MPI_Datatype handle = SH_MPI_HANDLE(MPI_Datatype, basic->object.value);
    sh_element element = basic->layout->element;
    size_t numbers = element >= SH_ELEMENT_HALF_COMPLEX && element <= SH_ELEMENT_QUAD_COMPLEX ? 2 : 1;
    size_t bytes = basic->layout->bytes / numbers;
    bool halved = handle == MPI_LONG || handle == MPI_UNSIGNED_LONG || handle == MPI_WCHAR;
    bool long_double = element == SH_ELEMENT_LONG_DOUBLE || element == SH_ELEMENT_LONG_DOUBLE_COMPLEX;
    return (format){bytes, halved ? bytes / 2 : bytes, numbers, handle == MPI_LONG, long_double};
}

size_t sh_mpi_external_bytes(const sh_mpi_type *type) {
    if (type->recipe) return type->recipe->external_bytes;
    if (sh_mpi_member_count(type))
        return sh_mpi_external_bytes(sh_mpi_member_at(type, 0).type) +
               sh_mpi_external_bytes(sh_mpi_member_at(type, 1).type);
    format format = format_of(type);
    return format.numbers * format.external_bytes;
}

typedef union number {
    char bytes[16];
    long double long_double;
    sh_quad quad;
} number;

static void reverse(char *to, const char *from, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) to[i] = from[bytes - 1 - i];
}

/* What the bytes of a narrowed integer are that do not travel. */
static char extension(const format *format, const char *native) {
    return (char)(format->is_signed && native[format->external_bytes - 1] & 0x80 ? -1 : 0);
}

static bool encode(const format *format, char *external, const char *native) {
    number value;
    if (format->long_double) {
        memcpy(&value, native, sizeof value);
        value.quad = value.long_double;
        native = value.bytes;
    }
    reverse(external, native, format->external_bytes);
    for (size_t i = format->external_bytes; i < format->native_bytes; i++)
        if (native[i] != extension(format, native)) return false;
    return true;
}

static void decode(const format *format, char *native, const char *external) {
    reverse(native, external, format->external_bytes);
    for (size_t i = format->external_bytes; i < format->native_bytes; i++) native[i] = extension(format, native);
    if (format->long_double) {
        number value;
        memcpy(&value, native, sizeof value);
        value.long_double = (long double)value.quad;
        memcpy(native, &value, sizeof value);
    }
}

typedef struct conversion {
    sh_mpi_call *call;
    const sh_view *view;
    size_t offset;
    char *external;
    bool packing;
    char chunk[4096]; /* native and packed */
} conversion;

static shoal_status convert_basic(conversion *work, const sh_mpi_type *basic, size_t count) {
    format format = format_of(basic);
    for (size_t end = work->offset + count * basic->layout->bytes; work->offset < end;) {
        size_t bytes = sh_min(end - work->offset, sizeof work->chunk);
        if (work->packing) sh_view_read(work->view, work->offset, work->chunk, bytes);
        for (size_t at = 0; at < bytes; at += format.native_bytes, work->external += format.external_bytes) {
            if (!work->packing)
                decode(&format, work->chunk + at, work->external);
            else if (!encode(&format, work->external, work->chunk + at))
                return sh_mpi_fail(
                    work->call, MPI_ERR_CONVERSION,
                    "the %s at byte %zu of the data does not fit the %zu bytes that external32 has for it", basic->name,
                    work->offset + at, format.external_bytes);
        }
        if (!work->packing) sh_view_write(work->view, work->offset, work->chunk, bytes);
        work->offset += bytes;
    }
    return SHOAL_OK;
}

static shoal_status convert(conversion *work, sh_mpi_member items) {
    size_t members = sh_mpi_member_count(items.type);
    if (items.count == 0) return SHOAL_OK;
    if (members == 0) return convert_basic(work, items.type, items.count);
    if (members == 1) {
        sh_mpi_member only = sh_mpi_member_at(items.type, 0);
        return convert(work, (sh_mpi_member){only.type, items.count * only.count});
    }
    for (size_t item = 0; item < items.count; item++)
        for (size_t i = 0; i < members; i++) SH_TRY(convert(work, sh_mpi_member_at(items.type, i)));
    return SHOAL_OK;
}

shoal_status sh_mpi_convert_external(sh_mpi_call *call, const sh_mpi_type *type, const sh_view *view, char *external,
                                     bool packing) {
    if (view->bytes == 0) return SHOAL_OK;
    conversion work = {.call = call, .view = view, .external = external, .packing = packing};
    return convert(&work, (sh_mpi_member){type, view->bytes / type->layout->bytes});
}
