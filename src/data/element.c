/* The elements, their names and their layouts. All is constant, so start-up has nothing to do. */
#include "data/layout.h"
#include "data/sequence.h"

/* X(element, name, bytes, alignment) */
#define SCALARS(X)                                                                                \
    X(BYTE, "byte", 1, 1)                                                                         \
    X(PACKED, "packed", 1, 1)                                                                     \
    X(BOOL, "bool", 1, 1)                                                                         \
    X(INT8, "int8_t", 1, 1)                                                                       \
    X(INT16, "int16_t", 2, 2)                                                                     \
    X(INT32, "int32_t", 4, 4)                                                                     \
    X(INT64, "int64_t", 8, 8)                                                                     \
    X(INT128, "__int128", 16, 16)                                                                 \
    X(UINT8, "uint8_t", 1, 1)                                                                     \
    X(UINT16, "uint16_t", 2, 2)                                                                   \
    X(UINT32, "uint32_t", 4, 4)                                                                   \
    X(UINT64, "uint64_t", 8, 8)                                                                   \
    X(HALF, "_Float16", 2, 2)                                                                     \
    X(FLOAT, "float", 4, 4)                                                                       \
    X(DOUBLE, "double", 8, 8)                                                                     \
    X(LONG_DOUBLE, "long double", sizeof(long double), _Alignof(long double))                     \
    X(QUAD, "_Float128", 16, 16)                                                                  \
    X(HALF_COMPLEX, "_Float16 complex", 4, 2)                                                     \
    X(FLOAT_COMPLEX, "float complex", 8, 4)                                                       \
    X(DOUBLE_COMPLEX, "double complex", 16, 8)                                                    \
    X(LONG_DOUBLE_COMPLEX, "long double complex", 2 * sizeof(long double), _Alignof(long double)) \
    X(QUAD_COMPLEX, "_Float128 complex", 32, 16)

/* X(element, the value's element and type, the index's element and type) */
#define PAIRS(X)                                                   \
    X(INT16_INDEX, INT16, int16_t, INT32, int32_t)                 \
    X(INT32_INDEX, INT32, int32_t, INT32, int32_t)                 \
    X(INT64_INDEX, INT64, int64_t, INT32, int32_t)                 \
    X(FLOAT_INDEX, FLOAT, float, INT32, int32_t)                   \
    X(DOUBLE_INDEX, DOUBLE, double, INT32, int32_t)                \
    X(LONG_DOUBLE_INDEX, LONG_DOUBLE, long double, INT32, int32_t) \
    X(FLOAT_PAIR, FLOAT, float, FLOAT, float)                      \
    X(DOUBLE_PAIR, DOUBLE, double, DOUBLE, double)

#define IDENTITY(kind, first, second)                                                                         \
    .element = SH_ELEMENT_##kind, .sequence_hash = SH_SEQUENCE_HASH(SH_ELEMENT_##first, SH_ELEMENT_##second), \
    .signature = {(uint32_t)SH_SEQUENCE_HASH(SH_ELEMENT_##first, SH_ELEMENT_##second), SH_ELEMENT_##kind}

#define SCALAR_LAYOUT(kind, name, size, aligned)                          \
    [SH_ELEMENT_##kind] = {IDENTITY(kind, kind, kind),                    \
                           .bytes = (size),                               \
                           .contiguous = true,                            \
                           .dense = true,                                 \
                           .alignment = (aligned),                        \
                           .extent = (size),                              \
                           .true_extent = (size),                         \
                           .elements = 1,                                 \
                           .parts = (const sh_part[]){{0, (size), NULL}}, \
                           .part_count = 1,                               \
                           .rounds = 1},

/* Sizes are powers of two, and each part is aligned to its size: a pair is two slots of the wider one. */
#define SLOT(Value, Index) (sizeof(Value) > sizeof(Index) ? sizeof(Value) : sizeof(Index))
#define PAIR_LAYOUT(kind, value, Value, index, Index)                                                           \
    [SH_ELEMENT_##kind] = {                                                                                     \
        IDENTITY(kind, value, index),                                                                           \
        .bytes = sizeof(Value) + sizeof(Index),                                                                 \
        .contiguous = sizeof(Value) == sizeof(Index),                                                           \
        .dense = sizeof(Value) >= sizeof(Index),                                                                \
        .alignment = SLOT(Value, Index),                                                                        \
        .extent = 2 * SLOT(Value, Index),                                                                       \
        .true_extent = SLOT(Value, Index) + sizeof(Index),                                                      \
        .elements = 2,                                                                                          \
        .parts = (const sh_part[]){{0, sizeof(Value) + (sizeof(Value) >= sizeof(Index)) * sizeof(Index), NULL}, \
                                   {SLOT(Value, Index), sizeof(Value) + sizeof(Index), NULL}},                  \
        .part_count = 1 + (sizeof(Value) < sizeof(Index)),                                                      \
        .rounds = 1},

#define EMPTY .contiguous = true, .dense = true, .alignment = 1

/* NOLINTNEXTLINE(misc-redundant-expression,bugprone-branch-clone): the parts of some pairs are of one type */
const sh_layout sh_element_layouts[SH_ELEMENT_KINDS] = {{EMPTY}, SCALARS(SCALAR_LAYOUT) PAIRS(PAIR_LAYOUT)};
const sh_layout sh_lower_mark_layout = {EMPTY, .lower_marked = true};
const sh_layout sh_upper_mark_layout = {EMPTY, .upper_marked = true};

#define SCALAR_NAME(kind, name, size, aligned) [SH_ELEMENT_##kind] = {name},
#define PAIR_NAME(kind, value, Value, index, Index) [SH_ELEMENT_##kind] = {"{" #Value ", " #Index "}"},

const char *sh_element_name(sh_element element) {
    static const char names[SH_ELEMENT_KINDS][24] = {"mixed", SCALARS(SCALAR_NAME) PAIRS(PAIR_NAME)};
    return element < SH_ELEMENT_KINDS ? names[element] : "unknown";
}

size_t sh_element_bytes(sh_element element) { return sh_element_layouts[element].bytes; }
sh_signature sh_element_signature(sh_element element) { return sh_element_layouts[element].signature; }
