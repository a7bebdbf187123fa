/* The native API's types and reductions, in the core's terms. */
#ifndef SH_API_TYPES_H
#define SH_API_TYPES_H

#include "api/member.h"

enum { SH_STRUCT_SHIFT = 8 }; /* as in SHOAL_STRUCT */

/* The elements of a call, and how they combine. */
typedef struct sh_elements {
    size_t bytes; /* of one, in the user's buffers */
    sh_signature signature;
    const sh_reducer *reducer; /* null for a custom reduction, or none */
    shoal_combine *combine;
    void *context;
} sh_elements;

/* A user's combine function as a reducer. */
typedef struct sh_custom_reducer {
    sh_reducer reducer;
    shoal_combine *combine;
    void *context;
    char *staging; /* room for two elements where they are longer than SH_STAGING_BYTES; otherwise null */
} sh_custom_reducer;

enum { SH_STAGING_BYTES = 2048 };

void sh_types_look_up(sh_type_facts facts[SH_TYPES]);

/* Without `reduces`, the reduction and elements->combine are not looked at. */
shoal_status sh_elements_find_unusual(const sh_member *member, shoal_type type, bool reduces, shoal_reduction reduction,
                                      sh_elements *elements);

SH_INLINE shoal_status sh_elements_find(const sh_member *member, shoal_type type, bool reduces,
                                        shoal_reduction reduction, sh_elements *elements) {
    if (SH_LIKELY(type - 1 < SH_TYPES - 1 && (unsigned)reduction < SH_REDUCTIONS && !elements->combine)) {
        const sh_type_facts *facts = &member->types[type];
        elements->bytes = facts->bytes;
        elements->signature = facts->signature;
        elements->reducer = reduces ? facts->reducers[reduction] : NULL;
        if (SH_LIKELY(!reduces || elements->reducer)) return SHOAL_OK;
    }
    sh_elements found = {.combine = elements->combine,
                         .context = elements->context}; /* a copy, to keep the usual case in registers */
    SH_TRY(sh_elements_find_unusual(member, type, reduces, reduction, &found));
    *elements = found;
    return SHOAL_OK;
}

sh_custom_reducer sh_custom_reducer_of(const sh_elements *elements, char *staging);

/* For messages; `type` is a valid one. The text is in `room` or is static. */
const char *sh_type_name(shoal_type type, char room[48]);
const char *sh_reduction_name(shoal_reduction reduction);

#endif
