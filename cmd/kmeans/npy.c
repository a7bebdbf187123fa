/* NumPy's .npy format, versions 1 to 3: arrays of one or two dimensions, in either byte order and either layout. */
#include "table.h"

#include "base/number.h"

#include <endian.h>
#include <string.h>

enum { MOST_HEADER_BYTES = 65536, BATCH_BYTES = 1 << 18 };

/* The header is a Python dictionary. Returns where the value of `key` starts, or an empty text. */
static const char *value_of(const char *header, const char *key) {
    const char *found = strstr(header, key);
    found = found ? strchr(found, ':') : NULL;
    return found ? found + 1 + strspn(found + 1, " ") : "";
}

static shoal_status parse_type(kmeans_table *table, const char *type) {
    static const char *const KNOWN[] = {"f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1", NULL};
    bool plain = strlen(type) > 4 && strchr("'\"", type[0]) && strchr("<>|=", type[1]) && type[4] == type[0];
    for (const char *const *known = KNOWN; plain && *known; known++) {
        if (memcmp(type + 2, *known, 2) != 0) continue;
        table->npy.kind = type[2];
        table->npy.item_bytes = (size_t)(type[3] - '0');
        table->npy.swapped = type[1] == (BYTE_ORDER == LITTLE_ENDIAN ? '>' : '<');
        table->single = table->npy.item_bytes <= (type[2] == 'f' ? 4u : 2u);
        return SHOAL_OK;
    }
    return sh_fail(SHOAL_INVALID, "%s has the type %.*s; float32, float64 and integers can be read", table->path,
                   (int)sh_min(strcspn(type, ","), 40), type);
}

static shoal_status parse_shape(kmeans_table *table, const char *shape) {
    uint64_t sizes[2] = {0, 1};
    size_t dimensions = 0;
    if (*shape++ != '(') return sh_fail(SHOAL_INVALID, "%s has a damaged header, with no shape", table->path);
    for (; sh_scan_unsigned(&shape, 0, SIZE_MAX, &sizes[dimensions > 0]); dimensions++) shape += strspn(shape, "L, ");
    if (*shape != ')') return sh_fail(SHOAL_INVALID, "%s has a damaged header, with a bad shape", table->path);
    if (dimensions < 1 || dimensions > 2)
        return sh_fail(SHOAL_INVALID, "%s has %zu dimensions; it needs one or two", table->path, dimensions);
    if (!sizes[0] || !sizes[1]) return sh_fail(SHOAL_INVALID, "%s has no data", table->path);
    if (sizes[1] > KMEANS_MOST_COLUMNS)
        return sh_fail(SHOAL_INVALID, "%s has %zu columns, and the limit is %d", table->path, sizes[1],
                       KMEANS_MOST_COLUMNS);
    size_t present = (table->bytes - table->start.offset) / (sizes[1] * table->npy.item_bytes);
    if (present < sizes[0])
        return sh_fail(SHOAL_INVALID, "%s is cut short: it has room for %zu of its %zu rows", table->path, present,
                       sizes[0]);
    table->rows = sizes[0];
    table->column_count = sizes[1];
    table->columns = sh_allocate_zeroed(sizes[1], sizeof *table->columns);
    return SHOAL_OK;
}

shoal_status kmeans_npy_open(kmeans_table *table) {
    unsigned char head[12];
    SH_TRY(kmeans_table_read_bytes(table, 0, head, sizeof head));
    if (head[6] < 1 || head[6] > 3)
        return sh_fail(SHOAL_INVALID, "%s has .npy version %d, not 1 to 3", table->path, head[6]);
    size_t offset = head[6] == 1 ? 10 : 12, bytes = 0;
    for (size_t at = offset; at > 8; at--) bytes = bytes << 8 | head[at - 1];
    if (bytes > MOST_HEADER_BYTES)
        return sh_fail(SHOAL_INVALID, "%s has a damaged header, of %zu bytes", table->path, bytes);
    table->start.offset = offset + bytes;

    char *header = sh_allocate_zeroed(bytes + 1, 1);
    shoal_status status = kmeans_table_read_bytes(table, offset, header, bytes);
    if (status == SHOAL_OK) status = parse_type(table, value_of(header, "descr"));
    if (status == SHOAL_OK) status = parse_shape(table, value_of(header, "shape"));
    table->npy.by_column = *value_of(header, "fortran_order") == 'T';
    free(header);
    return status;
}

typedef union kmeans_npy_item {
    unsigned char bytes[8];
    float f4;
    double f8;
    uint8_t u1;
    uint16_t u2;
    uint32_t u4;
    uint64_t u8;
} kmeans_npy_item;

static double decode(const kmeans_table *table, const unsigned char *bytes) {
    size_t size = table->npy.item_bytes;
    kmeans_npy_item it = {{0}};
    if (table->npy.swapped || size < 4)
        for (size_t i = 0; i < size; i++) it.bytes[i] = bytes[table->npy.swapped ? size - 1 - i : i];
    else
        size == 4 ? memcpy(&it, bytes, 4) : memcpy(&it, bytes, 8);
    if (table->npy.kind == 'f') return size == 4 ? it.f4 : it.f8;
    if (table->npy.kind != 'i') return size == 1 ? it.u1 : size == 2 ? it.u2 : size == 4 ? it.u4 : (double)it.u8;
    return size == 1 ? (int8_t)it.u1 : size == 2 ? (int16_t)it.u2 : size == 4 ? (int32_t)it.u4 : (double)(int64_t)it.u8;
}

/* The batch has the file's layout. */
static shoal_status fetch_batch(const kmeans_table *table, size_t first, size_t count, unsigned char *batch) {
    size_t size = table->npy.item_bytes, row_bytes = table->column_count * size;
    if (!table->npy.by_column)
        return kmeans_table_read_bytes(table, table->start.offset + first * row_bytes, batch, count * row_bytes);
    for (size_t i = 0; i < table->width; i++) {
        size_t column = table->chosen[i], offset = table->start.offset + (column * table->rows + first) * size;
        SH_TRY(kmeans_table_read_bytes(table, offset, batch + column * count * size, count * size));
    }
    return SHOAL_OK;
}

static shoal_status decode_batch(const kmeans_table *table, size_t first, const unsigned char *batch,
                                 const kmeans_rows *rows) {
    size_t size = table->npy.item_bytes;
    size_t row_step = table->npy.by_column ? size : size * table->column_count;
    size_t column_step = table->npy.by_column ? size * rows->count : size;
    for (size_t row = 0, at = 0; row < rows->count; row++)
        for (size_t i = 0; i < rows->width; i++, at++) {
            double value = decode(table, batch + row * row_step + table->chosen[i] * column_step);
            if (!(__builtin_fabs(value) <= KMEANS_LARGEST_VALUE))
                return sh_fail(SHOAL_INVALID, "%s: row %zu, column %zu: %g %s", table->path, first + row + 1,
                               table->chosen[i] + 1, value, kmeans_value_fault(value));
            if (rows->single)
                ((float *)rows->values)[at] = (float)value;
            else
                ((double *)rows->values)[at] = value;
        }
    return SHOAL_OK;
}

shoal_status kmeans_npy_read(const kmeans_table *table, size_t first, const kmeans_rows *rows) {
    size_t row_bytes = table->column_count * table->npy.item_bytes;
    size_t batch_rows = sh_min(sh_max(BATCH_BYTES / row_bytes, 64), rows->count);
    unsigned char *batch = sh_reallocate(NULL, batch_rows, row_bytes);
    shoal_status status = SHOAL_OK;
    for (size_t done = 0; status == SHOAL_OK && done < rows->count; done += batch_rows) {
        kmeans_rows part = {(char *)rows->values + done * kmeans_row_bytes(rows),
                            sh_min(batch_rows, rows->count - done), rows->width, rows->single};
        status = fetch_batch(table, first + done, part.count, batch);
        if (status == SHOAL_OK) status = decode_batch(table, first + done, batch, &part);
    }
    free(batch);
    return status;
}

/* Version 1, padded to 128 bytes as NumPy does. */
void kmeans_npy_print_header(FILE *to, const char *type, size_t rows, size_t columns) {
    char second[24] = "", header[118];
    if (columns) snprintf(second, sizeof second, " %zu", columns);
    snprintf(header, sizeof header, "{'descr': '%c%s', 'fortran_order': False, 'shape': (%zu,%s), }",
             BYTE_ORDER == LITTLE_ENDIAN ? '<' : '>', type, rows, second);
    fprintf(to, "\x93NUMPY%c%c%c%c%-117s\n", 1, 0, (int)sizeof header, 0, header);
}
