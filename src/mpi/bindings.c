/* One binary interface: its conversions, and its generated wrappers. This is the only file that is compiled for each.
 * ABI_X is that interface's MPI_X, and MPI_X is the standard ABI's, so for that one the conversions vanish.
 *
 * An interface is a folder with its mpi.h and rules.h, with a column in constants.txt and a name in generate.py and
 * CMakeLists.txt. */
#include "mpi/collective.h"
#include "mpi/completion.h"
#include "mpi/environment.h"
#include "mpi/errors.h"

#include "rules.h"

_Static_assert(sizeof(ABI_Status) <= sizeof(sh_mpi_status_room), "a status fits");
/* NOLINTNEXTLINE(misc-redundant-expression): it is, for the standard ABI. */
_Static_assert(ABI_UNDEFINED == MPI_UNDEFINED && ABI_SUCCESS == MPI_SUCCESS, "these are never converted");

const sh_mpi_abi_facts sh_mpi_abi = {
    .name = ABI_NAME,
    .major = ABI_MAJOR,
    .minor = ABI_MINOR,
    .in_place = ABI_IN_PLACE,
    .buffer_automatic = ABI_BUFFER_AUTOMATIC,
    .last_error_code = ABI_ERR_LASTCODE,
    .default_darg = ABI_DISTRIBUTE_DFLT_DARG,
    .processor_name_bytes = ABI_MAX_PROCESSOR_NAME,
    .object_name_bytes = ABI_MAX_OBJECT_NAME,
    .error_string_bytes = ABI_MAX_ERROR_STRING,
    .status_bytes = sizeof(ABI_Status),
    .error_offset = offsetof(ABI_Status, ABI_ERROR),
    .has_wide_handles = sizeof(abi_handle) > sizeof(uint32_t),
    .null_request = (abi_handle)ABI_REQUEST_NULL,
};

/* A constant or a predefined handle, in this interface and in the standard ABI. */
typedef struct value_pair {
    uint8_t family; /* an sh_mpi_kind or an sh_mpi_constants */
    bool is_handle;
    intptr_t abi, standard;
} value_pair;

static const value_pair PAIRS[] = {
#include "abi_values.inc"
};

static const value_pair *find_pair(unsigned family, bool is_handle, bool by_standard, intptr_t value) {
    for (const value_pair *pair = PAIRS; pair < PAIRS + SH_COUNT_OF(PAIRS); pair++)
        if (pair->family == family && pair->is_handle == is_handle &&
            (by_standard ? pair->standard : pair->abi) == value)
            return pair;
    return NULL;
}

/* Constants */

/* An integer that is a constant only on the other side trades places with it, until it is one no longer. */
SH_COLD static int translate(sh_mpi_constants constants, bool outward, int value) {
    const value_pair *pair = find_pair(constants, false, outward, value);
    if (pair) return (int)(outward ? pair->abi : pair->standard);
    while ((pair = find_pair(constants, false, !outward, value))) value = (int)(outward ? pair->standard : pair->abi);
    return value;
}

SH_INLINE int import(sh_mpi_constants constants, int value) {
    if (ABI_IS_STANDARD) return value;
    bool is_rank = constants == SH_MPI_RANK_CONSTANTS, is_tag = constants == SH_MPI_TAG_CONSTANTS;
    if ((is_rank || is_tag) && SH_LIKELY(value >= 0)) return value;
    if (is_rank && value == ABI_ANY_SOURCE) return MPI_ANY_SOURCE;
    if (is_rank && value == ABI_PROC_NULL) return MPI_PROC_NULL;
    return is_tag && value == ABI_ANY_TAG ? MPI_ANY_TAG : translate(constants, false, value);
}

SH_INLINE int export(sh_mpi_constants constants, int value) {
    if (ABI_IS_STANDARD) return value;
    bool is_rank = constants == SH_MPI_RANK_CONSTANTS, is_tag = constants == SH_MPI_TAG_CONSTANTS;
    if ((is_rank || is_tag) && SH_LIKELY(value >= 0)) return value;
    if (is_rank && value == MPI_ANY_SOURCE) return ABI_ANY_SOURCE;
    if (is_rank && value == MPI_PROC_NULL) return ABI_PROC_NULL;
    return is_tag && value == MPI_ANY_TAG ? ABI_ANY_TAG : translate(constants, true, value);
}

int sh_mpi_import(sh_mpi_constants constants, int value) { return import(constants, value); }
int sh_mpi_export(sh_mpi_constants constants, int value) { return export(constants, value); }

static inline int narrow(MPI_Count count) { return count > INT32_MAX ? MPI_UNDEFINED : (int)count; }

static inline int *import_weights(const int *weights) {
    return weights == ABI_UNWEIGHTED      ? MPI_UNWEIGHTED
           : weights == ABI_WEIGHTS_EMPTY ? MPI_WEIGHTS_EMPTY
                                          : (int *)weights;
}

/* Handles */

static const struct {
    char noun[16], null_name[20];
    int error_class;
    abi_handle null;
} KINDS[] = {
    [SH_MPI_COMM] = {"communicator", "MPI_COMM_NULL", MPI_ERR_COMM, (abi_handle)ABI_COMM_NULL},
    [SH_MPI_DATATYPE] = {"datatype", "MPI_DATATYPE_NULL", MPI_ERR_TYPE, (abi_handle)ABI_DATATYPE_NULL},
    [SH_MPI_ERRHANDLER] = {"error handler", "MPI_ERRHANDLER_NULL", MPI_ERR_ERRHANDLER, (abi_handle)ABI_ERRHANDLER_NULL},
    [SH_MPI_GROUP] = {"group", "MPI_GROUP_NULL", MPI_ERR_GROUP, (abi_handle)ABI_GROUP_NULL},
    [SH_MPI_INFO] = {"info object", "MPI_INFO_NULL", MPI_ERR_INFO, (abi_handle)ABI_INFO_NULL},
    [SH_MPI_KEYVAL] = {"attribute key", "MPI_KEYVAL_INVALID", MPI_ERR_KEYVAL, (abi_handle)ABI_KEYVAL_INVALID},
    [SH_MPI_MESSAGE] = {"message", "MPI_MESSAGE_NULL", MPI_ERR_REQUEST, (abi_handle)ABI_MESSAGE_NULL},
    [SH_MPI_OP] = {"operator", "MPI_OP_NULL", MPI_ERR_OP, (abi_handle)ABI_OP_NULL},
    [SH_MPI_REQUEST] = {"request", "MPI_REQUEST_NULL", MPI_ERR_REQUEST, (abi_handle)ABI_REQUEST_NULL},
    [SH_MPI_SESSION] = {"session", "MPI_SESSION_NULL", MPI_ERR_SESSION, (abi_handle)ABI_SESSION_NULL},
};

void sh_mpi_explain_bad_handle(sh_mpi_call *call, sh_mpi_kind kind, uintptr_t handle) {
    call->error_code = KINDS[kind].error_class;
    if (handle == KINDS[kind].null)
        sh_set_error("the %s is %s", KINDS[kind].noun, KINDS[kind].null_name);
    else if (kind == SH_MPI_COMM && find_pair(kind, true, false, (intptr_t)handle))
        sh_set_error("MPI_COMM_WORLD and MPI_COMM_SELF exist only between MPI_Init and MPI_Finalize");
    else if (handle >= SH_MPI_GUARDED_MARK && handle <= UINT32_MAX)
        sh_set_error("the %s (0x%lx) has been freed, or is a handle of another kind", KINDS[kind].noun, handle);
    else
        sh_set_error("0x%lx is not a valid %s", handle, KINDS[kind].noun);
}

/* The predefined datatypes and operators that have been used. One whose entry is taken gets that 128 away. An entry is
 * written once, its handle last and with release. The first has a handle that belongs elsewhere, so zero finds none. */
typedef struct cached_handle {
    _Atomic abi_handle handle;
    void *object;
} cached_handle;

static cached_handle cached_types[256] = {{1, NULL}}, cached_ops[256] = {{1, NULL}};

SH_INLINE bool has_cache(sh_mpi_kind kind) { return kind == SH_MPI_DATATYPE || kind == SH_MPI_OP; }

SH_INLINE cached_handle *cache_entry(sh_mpi_kind kind, abi_handle handle, bool is_second) {
    return &(kind == SH_MPI_OP ? cached_ops : cached_types)[cache_index(handle) ^ (is_second ? 128 : 0)];
}

SH_INLINE bool is_cached(const cached_handle *entry, abi_handle handle) {
    if (SH_UNLIKELY(atomic_load_explicit(&entry->handle, memory_order_acquire) != handle)) return false;
    if (!entry->object) __builtin_unreachable();
    return true;
}

static void *make_predefined(sh_mpi_kind kind, intptr_t value) {
    switch (kind) {
    case SH_MPI_DATATYPE: return sh_mpi_named_type((MPI_Datatype)value);
    case SH_MPI_ERRHANDLER: return sh_mpi_predefined_errhandler((MPI_Errhandler)value);
    case SH_MPI_GROUP: return sh_mpi_empty_group();
    case SH_MPI_INFO: return sh_mpi_environment_info();
    case SH_MPI_MESSAGE: return sh_mpi_no_proc_message();
    case SH_MPI_OP: return sh_mpi_predefined_op((MPI_Op)value);
    default: return NULL;
    }
}

static SH_NOINLINE void *find_slowly(sh_mpi_kind kind, abi_handle handle) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    void *object = sh_mpi_object_find(handle, kind);
    if (object || !handle || handle == KINDS[kind].null) return object;
    cached_handle *first = cache_entry(kind, handle, false), *second = cache_entry(kind, handle, true);
    if (has_cache(kind) && is_cached(second, handle)) return second->object;
    const value_pair *pair = find_pair(kind, true, false, (intptr_t)handle);
    if (!pair) return NULL;
    pthread_mutex_lock(&lock);
    object = make_predefined(kind, pair->standard);
    cached_handle *entry = first->object ? second : first;
    if (has_cache(kind) && !entry->object) {
        entry->object = object;
        atomic_store_explicit(&entry->handle, handle, memory_order_release);
    }
    pthread_mutex_unlock(&lock);
    return object;
}

/* Null for a bad handle, and for the kind's null one. */
SH_INLINE void *find(sh_mpi_kind kind, abi_handle handle) {
    if (kind == SH_MPI_COMM && SH_LIKELY(handle == (abi_handle)ABI_COMM_WORLD)) return sh_mpi.world;
    if (kind == SH_MPI_COMM && handle == (abi_handle)ABI_COMM_SELF) return sh_mpi.self;
    if (kind == SH_MPI_COMM || kind == SH_MPI_REQUEST) return sh_mpi_object_find(handle, kind);
    const cached_handle *entry = cache_entry(kind, handle, false);
    return has_cache(kind) && is_cached(entry, handle) ? entry->object : find_slowly(kind, handle);
}

/* Never null: see sh_mpi_null_type. */
SH_INLINE sh_mpi_datatype *find_datatype(abi_handle handle) {
    return find(SH_MPI_DATATYPE, handle)
               ?: handle == KINDS[SH_MPI_DATATYPE].null ? &sh_mpi_null_type
                                                        : &sh_mpi_invalid_type;
}

sh_mpi_datatype *sh_mpi_datatype_at(const sh_mpi_handles *handles, size_t index) {
    return find_datatype((abi_handle)sh_mpi_handle_at(handles, index));
}

/* Fails unless the handle found an object. The first communicator or session becomes the call's scope. */
SH_INLINE shoal_status require(sh_mpi_call *call, sh_mpi_kind kind, abi_handle handle, void *object) {
    if (SH_UNLIKELY(!object)) return sh_mpi_explain_bad_handle(call, kind, handle), SHOAL_INVALID;
    if (kind == SH_MPI_COMM || kind == SH_MPI_SESSION) sh_mpi_set_scope(call, object);
    return SHOAL_OK;
}

/* The same where the null handle will do. */
SH_INLINE shoal_status allow_null(sh_mpi_call *call, sh_mpi_kind kind, abi_handle handle, void *object) {
    return !object && handle == KINDS[kind].null ? SHOAL_OK : require(call, kind, handle, object);
}

SH_INLINE abi_handle handle_of(sh_mpi_kind kind, const void *object) {
    const sh_mpi_object *header = object;
    if (!header) return KINDS[kind].null;
    if (ABI_IS_STANDARD || kind == SH_MPI_REQUEST || !sh_mpi_is_predefined(header)) return header->value;
    const value_pair *pair = find_pair(kind, true, true, header->value);
    return pair ? (abi_handle)pair->abi : KINDS[kind].null;
}

uintptr_t sh_mpi_handle_of(sh_mpi_kind kind, const void *object) { return handle_of(kind, object); }

/* Statuses */

SH_INLINE sh_mpi_status *status_unless_ignored(const ABI_Status *status) {
    return status == ABI_STATUS_IGNORE ? NULL : (sh_mpi_status *)status;
}

SH_INLINE shoal_status require_status(sh_mpi_call *call, const ABI_Status *status) {
    return status_unless_ignored(status) ? SHOAL_OK
                                         : sh_mpi_fail(call, MPI_ERR_ARG, "the status is null or MPI_STATUS_IGNORE");
}

__attribute__((always_inline)) extern inline void sh_mpi_status_store(sh_mpi_status *status, int source, int tag,
                                                                      size_t bytes, bool cancelled) {
    ABI_Status *own = (ABI_Status *)status;
    store_private_fields(own, bytes, cancelled);
    own->ABI_SOURCE = export(SH_MPI_RANK_CONSTANTS, source);
    own->ABI_TAG = export(SH_MPI_TAG_CONSTANTS, tag);
}

sh_mpi_status_fields sh_mpi_status_load(const sh_mpi_status *status) {
    const ABI_Status *own = (const ABI_Status *)status;
    sh_mpi_status_fields fields = {.source = import(SH_MPI_RANK_CONSTANTS, own->ABI_SOURCE),
                                   .tag = import(SH_MPI_TAG_CONSTANTS, own->ABI_TAG)};
    load_private_fields(own, &fields.bytes, &fields.cancelled);
    return fields;
}

/* Callbacks */

int sh_mpi_run_copy_callback(sh_mpi_callback *function, const sh_mpi_object *owner, int keyval, void *state,
                             void *value, void **copy, int *is_copied) {
    abi_handle handle = handle_of(owner->kind, owner);
    if (owner->kind == SH_MPI_COMM)
        return ((ABI_Comm_copy_attr_function *)function)((ABI_Comm)handle, keyval, state, value, copy, is_copied);
    return ((ABI_Type_copy_attr_function *)function)((ABI_Datatype)handle, keyval, state, value, copy, is_copied);
}

int sh_mpi_run_delete_callback(sh_mpi_callback *function, const sh_mpi_object *owner, int keyval, void *value,
                               void *state) {
    abi_handle handle = handle_of(owner->kind, owner);
    if (owner->kind == SH_MPI_COMM)
        return ((ABI_Comm_delete_attr_function *)function)((ABI_Comm)handle, keyval, value, state);
    return ((ABI_Type_delete_attr_function *)function)((ABI_Datatype)handle, keyval, value, state);
}

void sh_mpi_run_errhandler(sh_mpi_callback *function, sh_mpi_kind kind, const sh_mpi_scope *scope, int code) {
    abi_handle handle = handle_of(kind, scope);
    int own_code = export(SH_MPI_ERROR_CONSTANTS, code);
    if (kind == SH_MPI_COMM)
        ((ABI_Comm_errhandler_function *)function)(&(ABI_Comm){(ABI_Comm)handle}, &own_code);
    else
        ((ABI_Session_errhandler_function *)function)(&(ABI_Session){(ABI_Session)handle}, &own_code);
}

void sh_mpi_run_operator(const sh_mpi_op *op, void *in, void *inout, MPI_Count count, const sh_mpi_datatype *type) {
    ABI_Datatype handle = (ABI_Datatype)handle_of(SH_MPI_DATATYPE, type);
    if (op->is_large)
        ((ABI_User_function_c *)op->function)(in, inout, &count, &handle);
    else
        ((ABI_User_function *)op->function)(in, inout, &(int){(int)count}, &handle);
}

#include "wrappers.inc"
