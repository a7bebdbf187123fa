/* The tables of types and reductions, and users' combine functions as reducers. */
#include "api/types.h"

#include "data/exact.h"

#include <stdio.h>
#include <string.h>

#define TYPE(name) [SHOAL_##name] = {"SHOAL_" #name, SH_ELEMENT_##name}
static const struct {
    const char *name;
    sh_element element;
} TYPES[SH_TYPES] = {TYPE(BYTE),  TYPE(BOOL),   TYPE(INT8),          TYPE(INT16),         TYPE(INT32),
                     TYPE(INT64), TYPE(UINT8),  TYPE(UINT16),        TYPE(UINT32),        TYPE(UINT64),
                     TYPE(FLOAT), TYPE(DOUBLE), TYPE(FLOAT_COMPLEX), TYPE(DOUBLE_COMPLEX)};

#define REDUCTION(name) [SHOAL_##name] = {"SHOAL_" #name, SH_OPERATOR_##name}
static const struct {
    const char *name;
    sh_operator operator_kind;
} REDUCTIONS[SH_REDUCTIONS] = {[SHOAL_CUSTOM] = {"SHOAL_CUSTOM", SH_OPERATOR_USER},
                               REDUCTION(SUM),
                               REDUCTION(PRODUCT),
                               REDUCTION(MIN),
                               REDUCTION(MAX),
                               REDUCTION(AND),
                               REDUCTION(OR),
                               REDUCTION(BIT_AND),
                               REDUCTION(BIT_OR),
                               REDUCTION(BIT_XOR),
                               REDUCTION(EXACT_SUM)};

void sh_types_look_up(sh_type_facts facts[SH_TYPES]) {
    for (int type = SHOAL_BYTE; type < SH_TYPES; type++) {
        sh_element element = TYPES[type].element;
        facts[type] = (sh_type_facts){.bytes = sh_element_bytes(element), .signature = sh_element_signature(element)};
        for (int reduction = SHOAL_SUM; reduction < SHOAL_EXACT_SUM; reduction++)
            facts[type].reducers[reduction] = sh_reducer_find(REDUCTIONS[reduction].operator_kind, element);
    }
    facts[SHOAL_DOUBLE].reducers[SHOAL_EXACT_SUM] = &sh_exact_reducer;
}

const char *sh_type_name(shoal_type type, char room[48]) {
    if (type < SH_TYPES) return TYPES[type].name;
    snprintf(room, 48, "a struct of %zu bytes", (size_t)(type >> SH_STRUCT_SHIFT));
    return room;
}

const char *sh_reduction_name(shoal_reduction reduction) { return REDUCTIONS[reduction].name; }

static shoal_status find_reducer(const sh_member *member, shoal_type type, shoal_reduction reduction,
                                 sh_elements *elements) {
    if ((unsigned)reduction >= SH_REDUCTIONS) return sh_fail(SHOAL_INVALID, "%d is not a reduction", (int)reduction);
    if (reduction == SHOAL_CUSTOM)
        return elements->combine ? SHOAL_OK
                                 : sh_fail(SHOAL_INVALID, "it needs a reduction such as SHOAL_SUM, or SHOAL_CUSTOM "
                                                          "with a .combine function");
    if (elements->combine)
        return sh_fail(SHOAL_INVALID, ".combine goes with SHOAL_CUSTOM, not %s", sh_reduction_name(reduction));
    elements->reducer = type < SH_TYPES ? member->types[type].reducers[reduction] : NULL;
    if (elements->reducer) return SHOAL_OK;
    char room[48];
    return sh_fail(SHOAL_INVALID, "%s does not apply to %s", sh_reduction_name(reduction), sh_type_name(type, room));
}

shoal_status sh_elements_find_unusual(const sh_member *member, shoal_type type, bool reduces, shoal_reduction reduction,
                                      sh_elements *elements) {
    bool is_struct = type >= SH_TYPES && type % (1 << SH_STRUCT_SHIFT) == 0;
    if (!is_struct && (type == 0 || type >= SH_TYPES))
        return sh_fail(SHOAL_INVALID, "%zu is not a type, such as SHOAL_INT or SHOAL_STRUCT(...)", (size_t)type);
    elements->bytes = is_struct ? type >> SH_STRUCT_SHIFT : member->types[type].bytes;
    elements->signature = member->types[is_struct ? SHOAL_BYTE : type].signature;
    elements->reducer = NULL;
    if (reduces) return find_reducer(member, type, reduction, elements);
    return elements->combine ? sh_fail(SHOAL_INVALID, ".combine is only for reductions") : SHOAL_OK;
}

/* The user's function overwrites its left operand and expects aligned elements; a reducer promises neither. */
static void apply_custom(const sh_reducer *reducer, void *out, const void *left, const void *right, size_t bytes) {
    const sh_custom_reducer *custom = (const sh_custom_reducer *)reducer;
    size_t each = reducer->element_bytes, alignment = sh_min(each & -each, _Alignof(max_align_t));
    if (out != right && ((uintptr_t)out | (uintptr_t)right) % alignment == 0) {
        if (out != left) memcpy(out, left, bytes);
        custom->combine(out, right, bytes / each, custom->context);
        return;
    }
    _Alignas(max_align_t) char room[2 * SH_STAGING_BYTES];
    size_t batch = custom->staging ? each : SH_STAGING_BYTES / each * each;
    char *first = custom->staging ? custom->staging : room, *second = first + batch;
    for (size_t done = 0; done < bytes; done += batch) {
        size_t length = sh_min(batch, bytes - done);
        memcpy(first, (const char *)left + done, length);
        memcpy(second, (const char *)right + done, length);
        custom->combine(first, second, length / each, custom->context);
        memcpy((char *)out + done, first, length);
    }
}

sh_custom_reducer sh_custom_reducer_of(const sh_elements *elements, char *staging) {
    sh_reducer reducer = {.apply = apply_custom, .element_bytes = elements->bytes, .operator_kind = SH_OPERATOR_USER};
    return (sh_custom_reducer){reducer, elements->combine, elements->context, staging};
}
