/* Takes datatypes apart: into their constructors' arguments, and into the basic elements of their signatures. */
#include "mpi/datatype_recipe.h"
#include "mpi/status.h"

#include <limits.h>

/* Envelopes and contents */

typedef struct envelope {
    MPI_Count integers, addresses, large_counts, types;
    int combiner;
} envelope;

/* `large` says whether the call can give large counts back. */
static shoal_status open_envelope(sh_mpi_call *call, MPI_Datatype datatype, bool large, sh_mpi_type **type,
                                  envelope *found) {
    SH_TRY(sh_mpi_type_find(call, datatype, type));
    const sh_mpi_recipe *recipe = (*type)->recipe;
    *found = (envelope){.combiner = MPI_COMBINER_NAMED};
    if (!recipe) return SHOAL_OK;
    if (!large && (recipe->large || recipe->integer_count > INT_MAX))
        return sh_mpi_fail(call, MPI_ERR_TYPE, "the datatype has large counts, so only %s_c can decode it",
                           call->caller.name);
    MPI_Count wides = (MPI_Count)recipe->wide_count,
              types = sh_mpi_type_is_f90(*type) ? 0 : (MPI_Count)recipe->type_count;
    *found = (envelope){(MPI_Count)recipe->integer_count, recipe->large ? 0 : wides, recipe->large ? wides : 0, types,
                        recipe->combiner};
    return SHOAL_OK;
}

SH_MPI(MPI_Type_get_envelope,
       (MPI_Datatype datatype, int *num_integers, int *num_addresses, int *num_datatypes, int *combiner),
       (datatype, num_integers, num_addresses, num_datatypes, combiner)) {
    sh_mpi_type *type;
    envelope found;
    SH_TRY(open_envelope(call, datatype, false, &type, &found));
    SH_TRY(SH_MPI_GIVE(num_integers, (int)found.integers));
    SH_TRY(SH_MPI_GIVE(num_addresses, (int)found.addresses));
    SH_TRY(SH_MPI_GIVE(num_datatypes, (int)found.types));
    return SH_MPI_GIVE(combiner, found.combiner);
}

SH_MPI(MPI_Type_get_envelope_c,
       (MPI_Datatype datatype, MPI_Count *num_integers, MPI_Count *num_addresses, MPI_Count *num_large_counts,
        MPI_Count *num_datatypes, int *combiner),
       (datatype, num_integers, num_addresses, num_large_counts, num_datatypes, combiner)) {
    sh_mpi_type *type;
    envelope found;
    SH_TRY(open_envelope(call, datatype, true, &type, &found));
    SH_TRY(SH_MPI_GIVE(num_integers, found.integers));
    SH_TRY(SH_MPI_GIVE(num_addresses, found.addresses));
    SH_TRY(SH_MPI_GIVE(num_large_counts, found.large_counts));
    SH_TRY(SH_MPI_GIVE(num_datatypes, found.types));
    return SH_MPI_GIVE(combiner, found.combiner);
}

static shoal_status check_room(sh_mpi_call *call, const char *noun, MPI_Count needed, const void *array,
                               MPI_Count room) {
    if (needed == 0 || (array && room >= needed)) return SHOAL_OK;
    return sh_mpi_fail(call, MPI_ERR_ARG, "the datatype has %ld %s, but there is room for %ld", needed, noun,
                       array ? room : 0);
}

static shoal_status get_contents(sh_mpi_call *call, MPI_Datatype datatype, bool large, envelope room, int *integers,
                                 MPI_Aint *addresses, MPI_Count *large_counts, MPI_Datatype *datatypes) {
    sh_mpi_type *type;
    envelope found;
    SH_TRY(open_envelope(call, datatype, large, &type, &found));
    const sh_mpi_recipe *recipe = type->recipe;
    if (!recipe) return sh_mpi_fail(call, MPI_ERR_TYPE, "%s is a named type, and has no contents", type->name);
    SH_TRY(check_room(call, "integers", found.integers, integers, room.integers));
    SH_TRY(check_room(call, "addresses", found.addresses, addresses, room.addresses));
    SH_TRY(check_room(call, "large counts", found.large_counts, large_counts, room.large_counts));
    SH_TRY(check_room(call, "datatypes", found.types, datatypes, room.types));
    for (MPI_Count i = 0; i < found.integers; i++) integers[i] = recipe->integers[i];
    for (MPI_Count i = 0; i < found.addresses; i++) addresses[i] = recipe->wides[i];
    for (MPI_Count i = 0; i < found.large_counts; i++) large_counts[i] = recipe->wides[i];
    for (MPI_Count i = 0; i < found.types; i++)
        datatypes[i] = SH_MPI_HANDLE(MPI_Datatype, sh_mpi_hand_out(&recipe->types[i]->object));
    return SHOAL_OK;
}

SH_MPI_BIND(MPI_Type_get_contents,
            (MPI_Datatype datatype, int max_integers, int max_addresses, int max_datatypes, int integers[],
             MPI_Aint addresses[], MPI_Datatype datatypes[]),
            get_contents(call, datatype, false, (envelope){max_integers, max_addresses, 0, max_datatypes, 0}, integers,
                         addresses, NULL, datatypes));
SH_MPI_BIND(MPI_Type_get_contents_c,
            (MPI_Datatype datatype, MPI_Count max_integers, MPI_Count max_addresses, MPI_Count max_large_counts,
             MPI_Count max_datatypes, int integers[], MPI_Aint addresses[], MPI_Count large_counts[],
             MPI_Datatype datatypes[]),
            get_contents(call, datatype, true,
                         (envelope){max_integers, max_addresses, max_large_counts, max_datatypes, 0}, integers,
                         addresses, large_counts, datatypes));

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

SH_MPI(MPI_Type_get_value_index, (MPI_Datatype value_type, MPI_Datatype index_type, MPI_Datatype *pair_type),
       (value_type, index_type, pair_type)) {
    sh_mpi_type *type;
    SH_TRY(sh_mpi_type_find(call, value_type, &type));
    SH_TRY(sh_mpi_type_find(call, index_type, &type));
    for (size_t i = 0; i < SH_COUNT_OF(PAIRS); i++)
        if (PAIRS[i].parts[0] == value_type && PAIRS[i].parts[1] == index_type)
            return SH_MPI_GIVE(pair_type, PAIRS[i].pair);
    return SH_MPI_GIVE(pair_type, MPI_DATATYPE_NULL);
}

size_t sh_mpi_member_count(const sh_mpi_type *type) {
    if (type->recipe) return type->recipe->type_count;
    return type->layout->elements == 2 ? 2 : 0;
}

static sh_mpi_member part_of_pair(const sh_mpi_type *pair, size_t index) {
    size_t row = 0;
    while (SH_MPI_VALUE(PAIRS[row].pair) != pair->object.value) row++;
    return (sh_mpi_member){sh_mpi_type_find_slowly(SH_MPI_VALUE(PAIRS[row].parts[index])), 1};
}

sh_mpi_member sh_mpi_member_at(const sh_mpi_type *type, size_t index) {
    const sh_mpi_recipe *recipe = type->recipe;
    if (!recipe) return part_of_pair(type, index);
    const sh_mpi_type *old = recipe->types[index];
    if (old->layout->bytes == 0) return (sh_mpi_member){old, 0};
    if (recipe->combiner != MPI_COMBINER_STRUCT) return (sh_mpi_member){old, type->layout->bytes / old->layout->bytes};
    return (sh_mpi_member){old, (size_t)(recipe->large ? recipe->wides[1 + index] : recipe->integers[1 + index])};
}

/* Counting elements */

typedef struct amount {
    size_t bytes, elements;
} amount;

static void take(amount *taken, size_t count, const sh_layout *item) {
    taken->bytes += count * item->bytes;
    taken->elements += count * item->elements;
}

/* How many items fit between what has been taken and the limit. */
static size_t items_within(amount taken, amount limit, const sh_layout *item) {
    if (item->bytes == 0) return SIZE_MAX;
    return sh_min((limit.bytes - taken.bytes) / item->bytes, (limit.elements - taken.elements) / item->elements);
}

/* The most whole elements, from the start of a row of items, that stay within both limits. */
static amount longest_prefix(const sh_mpi_type *type, amount limit) {
    amount taken = {0, 0};
    take(&taken, items_within(taken, limit, type->layout), type->layout);
    for (size_t next = 0; next < sh_mpi_member_count(type);) {
        sh_mpi_member member = sh_mpi_member_at(type, next++);
        size_t count = sh_min(member.count, items_within(taken, limit, member.type->layout));
        take(&taken, count, member.type->layout);
        if (count < member.count) type = member.type, next = 0;
    }
    return taken;
}

static shoal_status get_elements(sh_mpi_call *call, const MPI_Status *status, MPI_Datatype datatype, MPI_Count *count) {
    sh_mpi_type *type;
    SH_TRY(sh_mpi_status_need(call, status));
    SH_TRY(sh_mpi_type_find(call, datatype, &type));
    size_t bytes = sh_mpi_status_bytes(status);
    amount found = longest_prefix(type, (amount){bytes, SIZE_MAX});
    return SH_MPI_GIVE(count, found.bytes == bytes ? (MPI_Count)found.elements : MPI_UNDEFINED);
}

SH_MPI(MPI_Get_elements, (const MPI_Status *status, MPI_Datatype datatype, int *count), (status, datatype, count)) {
    MPI_Count elements;
    SH_TRY(get_elements(call, status, datatype, &elements));
    return SH_MPI_GIVE(count, elements > INT_MAX ? MPI_UNDEFINED : (int)elements);
}

SH_MPI_BIND(MPI_Get_elements_c, (const MPI_Status *status, MPI_Datatype datatype, MPI_Count *count),
            get_elements(call, status, datatype, count));
SH_MPI_BIND(MPI_Get_elements_x, (const MPI_Status *status, MPI_Datatype datatype, MPI_Count *count),
            get_elements(call, status, datatype, count));

static shoal_status set_elements(sh_mpi_call *call, MPI_Status *status, MPI_Datatype datatype, MPI_Count count) {
    sh_mpi_type *type;
    SH_TRY(sh_mpi_status_need(call, status));
    SH_TRY(sh_mpi_type_find(call, datatype, &type));
    amount found = longest_prefix(type, (amount){PTRDIFF_MAX, (size_t)count});
    if (found.elements != (size_t)count)
        return sh_mpi_fail(call, MPI_ERR_COUNT, "no message holds %ld elements of this datatype", count);
    sh_mpi_status_store(status, found.bytes, sh_mpi_status_cancelled(status));
    return SHOAL_OK;
}

SH_MPI_BIND(MPI_Status_set_elements, (MPI_Status * status, MPI_Datatype datatype, int count),
            set_elements(call, status, datatype, count));
SH_MPI_BIND(MPI_Status_set_elements_c, (MPI_Status * status, MPI_Datatype datatype, MPI_Count count),
            set_elements(call, status, datatype, count));
SH_MPI_BIND(MPI_Status_set_elements_x, (MPI_Status * status, MPI_Datatype datatype, MPI_Count count),
            set_elements(call, status, datatype, count));
