/* Takes datatypes apart: into their constructors' arguments, and into the members and basic elements of their
 * signatures. And statuses, which count in those. */
#include "mpi/datatype_contents.h"

#include <limits.h>

/* Constructors' arguments */

shoal_status sh_mpi_type_get_envelope_c(sh_mpi_call *call, sh_mpi_datatype *type, MPI_Count *integers,
                                        MPI_Count *addresses, MPI_Count *large_counts, MPI_Count *datatypes,
                                        int *combiner) {
    static const sh_mpi_contents NAMED = {.combiner = MPI_COMBINER_NAMED};
    const sh_mpi_contents *contents = type->contents ?: &NAMED;
    if (!call->is_large && (contents->large || contents->integer_count > INT_MAX))
        return sh_mpi_fail(call, MPI_ERR_TYPE, "the datatype has large counts, so only %s_c can decode it",
                           call->caller.name);
    *integers = (MPI_Count)contents->integer_count;
    *addresses = contents->large ? 0 : (MPI_Count)contents->wide_count;
    *large_counts = contents->large ? (MPI_Count)contents->wide_count : 0;
    *datatypes = sh_mpi_type_is_f90(type) ? 0 : (MPI_Count)contents->type_count;
    *combiner = contents->combiner;
    return SHOAL_OK;
}

shoal_status sh_mpi_type_get_envelope(sh_mpi_call *call, sh_mpi_datatype *type, int *integers, int *addresses,
                                      int *datatypes, int *combiner) {
    MPI_Count counts[4];
    SH_TRY(sh_mpi_type_get_envelope_c(call, type, &counts[0], &counts[1], &counts[2], &counts[3], combiner));
    *integers = (int)counts[0];
    *addresses = (int)counts[1];
    *datatypes = (int)counts[3];
    return SHOAL_OK;
}

static shoal_status check_room(sh_mpi_call *call, const char *noun, MPI_Count needed, const void *array,
                               MPI_Count room) {
    if (needed == 0 || (array && room >= needed)) return SHOAL_OK;
    return sh_mpi_fail(call, MPI_ERR_ARG, "the datatype has %ld %s, but there is room for %ld", needed, noun,
                       array ? room : 0);
}

shoal_status sh_mpi_type_get_contents(sh_mpi_call *call, sh_mpi_datatype *type, MPI_Count max_integers,
                                      MPI_Count max_addresses, MPI_Count max_large_counts, MPI_Count max_datatypes,
                                      int *integers, MPI_Aint *addresses, MPI_Count *large_counts,
                                      sh_mpi_handles *datatypes) {
    MPI_Count integer_count, address_count, large_count, type_count;
    SH_TRY(
        sh_mpi_type_get_envelope_c(call, type, &integer_count, &address_count, &large_count, &type_count, &(int){0}));
    const sh_mpi_contents *contents = type->contents;
    if (!contents) return sh_mpi_fail(call, MPI_ERR_TYPE, "%s is a named type, and has no contents", type->name);
    SH_TRY(check_room(call, "integers", integer_count, integers, max_integers));
    SH_TRY(check_room(call, "addresses", address_count, addresses, max_addresses));
    SH_TRY(check_room(call, "large counts", large_count, large_counts, max_large_counts));
    SH_TRY(check_room(call, "datatypes", type_count, datatypes, max_datatypes));
    for (MPI_Count i = 0; i < integer_count; i++) integers[i] = contents->integers[i];
    for (MPI_Count i = 0; i < address_count; i++) addresses[i] = contents->wides[i];
    for (MPI_Count i = 0; i < large_count; i++) large_counts[i] = contents->wides[i];
    for (size_t i = 0; i < (size_t)type_count; i++)
        sh_mpi_handle_put(datatypes, i,
                          sh_mpi_handle_of(SH_MPI_DATATYPE, sh_mpi_hand_out(&contents->types[i]->object)));
    return SHOAL_OK;
}

/* Members */

static const struct {
    MPI_Datatype pair, parts[2];
} PAIRS[] = {
    {MPI_2INT, {MPI_INT, MPI_INT}},
    {MPI_SHORT_INT, {MPI_SHORT, MPI_INT}},
    {MPI_LONG_INT, {MPI_LONG, MPI_INT}},
    {MPI_FLOAT_INT, {MPI_FLOAT, MPI_INT}},
    {MPI_DOUBLE_INT, {MPI_DOUBLE, MPI_INT}},
    {MPI_LONG_DOUBLE_INT, {MPI_LONG_DOUBLE, MPI_INT}},
    {MPI_2INTEGER, {MPI_INTEGER, MPI_INTEGER}},
    {MPI_2REAL, {MPI_REAL, MPI_REAL}},
    {MPI_2DOUBLE_PRECISION, {MPI_DOUBLE_PRECISION, MPI_DOUBLE_PRECISION}},
};

void sh_mpi_type_get_value_index(sh_mpi_datatype *value_type, sh_mpi_datatype *index_type,
                                 sh_mpi_datatype **pair_type) {
    for (size_t i = 0; i < SH_COUNT_OF(PAIRS); i++)
        if (sh_mpi_type_is(value_type, PAIRS[i].parts[0]) && sh_mpi_type_is(index_type, PAIRS[i].parts[1]))
            *pair_type = sh_mpi_named_type(PAIRS[i].pair);
}

size_t sh_mpi_member_count(const sh_mpi_datatype *type) {
    if (type->contents) return type->contents->type_count;
    return type->layout->elements == 2 ? 2 : 0;
}

static sh_mpi_member part_of_pair(const sh_mpi_datatype *pair, size_t index) {
    size_t row = 0;
    while (!sh_mpi_type_is(pair, PAIRS[row].pair)) row++;
    return (sh_mpi_member){sh_mpi_named_type(PAIRS[row].parts[index]), 1};
}

sh_mpi_member sh_mpi_member_at(const sh_mpi_datatype *type, size_t index) {
    const sh_mpi_contents *contents = type->contents;
    if (!contents) return part_of_pair(type, index);
    const sh_mpi_datatype *old = contents->types[index];
    if (old->layout->bytes == 0) return (sh_mpi_member){old, 0};
    if (contents->combiner != MPI_COMBINER_STRUCT)
        return (sh_mpi_member){old, type->layout->bytes / old->layout->bytes};
    return (sh_mpi_member){old, (size_t)(contents->large ? contents->wides[1 + index] : contents->integers[1 + index])};
}

/* Counting elements */

typedef struct signature_prefix {
    size_t bytes, elements;
} signature_prefix;

static void take(signature_prefix *taken, size_t count, const sh_layout *item) {
    taken->bytes += count * item->bytes;
    taken->elements += count * item->elements;
}

/* How many items fit between what has been taken and the limit. */
static size_t items_within(signature_prefix taken, signature_prefix limit, const sh_layout *item) {
    if (item->bytes == 0) return SIZE_MAX;
    return sh_min((limit.bytes - taken.bytes) / item->bytes, (limit.elements - taken.elements) / item->elements);
}

/* The most whole elements, from the start of a row of items, that stay within both limits. */
static signature_prefix longest_prefix(const sh_mpi_datatype *type, signature_prefix limit) {
    signature_prefix taken = {0, 0};
    take(&taken, items_within(taken, limit, type->layout), type->layout);
    for (size_t next = 0; next < sh_mpi_member_count(type);) {
        sh_mpi_member member = sh_mpi_member_at(type, next++);
        size_t count = sh_min(member.count, items_within(taken, limit, member.type->layout));
        take(&taken, count, member.type->layout);
        if (count < member.count) type = member.type, next = 0;
    }
    return taken;
}

/* Statuses */

void sh_mpi_get_count(const sh_mpi_status *status, sh_mpi_datatype *type, MPI_Count *count) {
    size_t bytes = sh_mpi_status_load(status).bytes, item_bytes = type->layout->bytes;
    if (item_bytes == 0)
        *count = bytes ? MPI_UNDEFINED : 0;
    else
        *count = bytes % item_bytes ? MPI_UNDEFINED : (MPI_Count)(bytes / item_bytes);
}

void sh_mpi_get_elements(const sh_mpi_status *status, sh_mpi_datatype *type, MPI_Count *count) {
    size_t bytes = sh_mpi_status_load(status).bytes;
    signature_prefix found = longest_prefix(type, (signature_prefix){bytes, SIZE_MAX});
    *count = found.bytes == bytes ? (MPI_Count)found.elements : MPI_UNDEFINED;
}

shoal_status sh_mpi_status_set_elements(sh_mpi_call *call, sh_mpi_status *status, sh_mpi_datatype *type,
                                        MPI_Count count) {
    signature_prefix found = longest_prefix(type, (signature_prefix){PTRDIFF_MAX, (size_t)count});
    if (found.elements != (size_t)count)
        return sh_mpi_fail(call, MPI_ERR_COUNT, "no message holds %ld elements of this datatype", count);
    sh_mpi_status_fields old = sh_mpi_status_load(status);
    sh_mpi_status_store(status, old.source, old.tag, found.bytes, old.cancelled);
    return SHOAL_OK;
}
