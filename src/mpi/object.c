/* The table of objects, and what is said of a handle that is not in it. */
#include "base/memory.h"
#include "mpi/call.h"

sh_handles sh_mpi_objects;

void *sh_mpi_object_create(size_t bytes, sh_mpi_kind kind, void (*destroy)(sh_mpi_object *object)) {
    sh_mpi_object *object = sh_allocate_zeroed(1, bytes);
    sh_handle place = sh_handles_add(&sh_mpi_objects, object);
    uint32_t index = (uint32_t)place, generation = (uint32_t)(place >> 32) * (SH_MPI_INDEX_BITS + 1);
    if (index > SH_MPI_INDEX_BITS)
        sh_mpi_die(EXIT_FAILURE,
                   sh_format("the program holds %u requests and other handles, which is the limit", index));
    *object = (sh_mpi_object){SH_MPI_MARK_BITS | generation | index, kind, 1, 1, destroy};
    return object;
}

void sh_mpi_object_free(sh_mpi_object *object) {
    if (!sh_mpi_is_predefined(object)) sh_handles_remove(&sh_mpi_objects, object->value & SH_MPI_INDEX_BITS);
    free(object);
}

void sh_mpi_object_predefine(sh_mpi_object *object, uint32_t value) {
    sh_handles_remove(&sh_mpi_objects, object->value & SH_MPI_INDEX_BITS);
    object->value = value;
}

#define KIND(noun, error_class, null) \
    { noun, #null, error_class, SH_MPI_VALUE(null) }

static const struct {
    char noun[16], null_name[20];
    int error_class;
    uint32_t null;
} KINDS[] = {
    [SH_MPI_COMM] = KIND("communicator", MPI_ERR_COMM, MPI_COMM_NULL),
    [SH_MPI_DATATYPE] = KIND("datatype", MPI_ERR_TYPE, MPI_DATATYPE_NULL),
    [SH_MPI_ERRHANDLER] = KIND("error handler", MPI_ERR_ERRHANDLER, MPI_ERRHANDLER_NULL),
    [SH_MPI_GROUP] = KIND("group", MPI_ERR_GROUP, MPI_GROUP_NULL),
    [SH_MPI_INFO] = KIND("info object", MPI_ERR_INFO, MPI_INFO_NULL),
    [SH_MPI_KEYVAL] = KIND("attribute key", MPI_ERR_KEYVAL, MPI_KEYVAL_INVALID),
    [SH_MPI_MESSAGE] = KIND("message", MPI_ERR_REQUEST, MPI_MESSAGE_NULL),
    [SH_MPI_OP] = KIND("operator", MPI_ERR_OP, MPI_OP_NULL),
    [SH_MPI_REQUEST] = KIND("request", MPI_ERR_REQUEST, MPI_REQUEST_NULL),
    [SH_MPI_SESSION] = KIND("session", MPI_ERR_SESSION, MPI_SESSION_NULL),
};

void sh_mpi_word_bad_handle(sh_mpi_call *call, sh_mpi_kind kind, uint32_t value) {
    const char *noun = KINDS[kind].noun;
    call->error_code = KINDS[kind].error_class;
    if (value == KINDS[kind].null)
        sh_set_error("the %s is %s", noun, KINDS[kind].null_name);
    else if (kind == SH_MPI_COMM && (value == SH_MPI_VALUE(MPI_COMM_WORLD) || value == SH_MPI_VALUE(MPI_COMM_SELF)))
        sh_set_error("MPI_COMM_WORLD and MPI_COMM_SELF exist only between MPI_Init and MPI_Finalize");
    else if (value >= SH_MPI_MARK_BITS)
        sh_set_error("the %s (0x%x) has been freed, or is a handle of another kind", noun, value);
    else
        sh_set_error("0x%x is not a valid %s", value, noun);
}
