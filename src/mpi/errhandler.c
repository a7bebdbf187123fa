/* Error handlers: making them, giving them to communicators and sessions, and running them. */
#include "mpi/comm.h"
#include "mpi/errors.h"
#include "mpi/session.h"

#include <stdlib.h>

struct sh_mpi_errhandler {
    sh_mpi_object object;
    MPI_Comm_errhandler_function *for_comm; /* at most one of these is not null */
    MPI_Session_errhandler_function *for_session;
};

static sh_mpi_errhandler are_fatal = {.object = SH_MPI_PREDEFINED(SH_MPI_ERRHANDLER, MPI_ERRORS_ARE_FATAL)};
static sh_mpi_errhandler aborting = {.object = SH_MPI_PREDEFINED(SH_MPI_ERRHANDLER, MPI_ERRORS_ABORT)};
static sh_mpi_errhandler returning = {.object = SH_MPI_PREDEFINED(SH_MPI_ERRHANDLER, MPI_ERRORS_RETURN)};

static shoal_status find(sh_mpi_call *call, MPI_Errhandler handle, sh_mpi_errhandler **found) {
    *found = handle == MPI_ERRORS_ARE_FATAL ? &are_fatal
             : handle == MPI_ERRORS_ABORT   ? &aborting
             : handle == MPI_ERRORS_RETURN  ? &returning
                                            : sh_mpi_object_find(SH_MPI_VALUE(handle), SH_MPI_ERRHANDLER);
    return sh_mpi_found(call, *found, SH_MPI_ERRHANDLER, handle);
}

/* A failure that belongs to no communicator goes to MPI_COMM_SELF. Before MPI 4 it went to MPI_COMM_WORLD, and it
 * still does for a program that has set no handler on the former. */
static sh_mpi_scope *default_scope(void) {
    if (!sh_mpi.world) return NULL;
    return sh_mpi.self->scope.errhandler ? &sh_mpi.self->scope : &sh_mpi.world->scope;
}

static bool is_fatal(const sh_mpi_scope *scope) {
    return !scope || !scope->errhandler || scope->errhandler == &are_fatal || scope->errhandler == &aborting;
}

bool sh_mpi_default_is_fatal(void) { return is_fatal(default_scope()); }

void sh_mpi_raise(sh_mpi_call *call, int code) {
    sh_mpi_note_failure(call->caller.name, code, call->is_in_status);
    const sh_mpi_scope *scope = call->scope ? call->scope : default_scope();
    if (is_fatal(scope))
        sh_mpi_die(EXIT_FAILURE, sh_process_prepare_report(code == MPI_ERR_NOT_SAME, call->caller.return_address)
                                     ? sh_error_text()
                                     : NULL);
    MPI_Comm_errhandler_function *for_comm = scope->errhandler->for_comm;
    MPI_Session_errhandler_function *for_session = scope->errhandler->for_session;
    bool has_handle = scope->object.holders; /* unless the program has freed it, or the call was to make it */
    MPI_Comm comm = has_handle ? SH_MPI_HANDLE(MPI_Comm, scope->object.value) : MPI_COMM_NULL;
    MPI_Session session = has_handle ? SH_MPI_HANDLE(MPI_Session, scope->object.value) : MPI_SESSION_NULL;
    sh_mpi_unlock(call);
    if (for_comm) for_comm(&comm, &code);
    if (for_session) for_session(&session, &code);
    sh_mpi_relock(call);
}

shoal_status sh_mpi_set_errhandler(sh_mpi_call *call, sh_mpi_scope *scope, MPI_Errhandler errhandler) {
    sh_mpi_errhandler *found;
    SH_TRY(find(call, errhandler, &found));
    if (scope->object.kind == SH_MPI_COMM ? found->for_session != NULL : found->for_comm != NULL)
        return sh_mpi_fail(call, MPI_ERR_ERRHANDLER, "the error handler was made for another kind of object");
    sh_mpi_retain(found);
    sh_mpi_release(scope->errhandler);
    scope->errhandler = found;
    return SHOAL_OK;
}

void sh_mpi_scope_free(sh_mpi_object *object) {
    sh_mpi_scope *scope = (sh_mpi_scope *)object;
    sh_mpi_release(scope->errhandler);
    free(scope->buffer);
    sh_mpi_object_free(object);
}

shoal_status sh_mpi_use_errhandler(sh_mpi_call *call, sh_mpi_kind kind, MPI_Errhandler errhandler) {
    sh_mpi_scope *scope = sh_mpi_object_create(sizeof *scope, kind, sh_mpi_scope_free);
    shoal_status status = sh_mpi_set_errhandler(call, scope, errhandler);
    if (status == SHOAL_OK) sh_mpi_hold(call, scope);
    sh_mpi_take_back(&scope->object);
    return status;
}

static MPI_Errhandler create(MPI_Comm_errhandler_function *for_comm, MPI_Session_errhandler_function *for_session) {
    sh_mpi_errhandler *made = sh_mpi_object_create(sizeof *made, SH_MPI_ERRHANDLER, sh_mpi_object_free);
    made->for_comm = for_comm;
    made->for_session = for_session;
    return SH_MPI_HANDLE(MPI_Errhandler, made->object.value);
}

SH_MPI_ANYTIME(MPI_Comm_create_errhandler, (MPI_Comm_errhandler_function * function, MPI_Errhandler *errhandler),
               (function, errhandler)) {
    SH_TRY(SH_MPI_NEED(function));
    return SH_MPI_GIVE(errhandler, create(function, NULL));
}

SH_MPI_ANYTIME(MPI_Session_create_errhandler, (MPI_Session_errhandler_function * function, MPI_Errhandler *errhandler),
               (function, errhandler)) {
    SH_TRY(SH_MPI_NEED(function));
    return SH_MPI_GIVE(errhandler, create(NULL, function));
}

SH_MPI_ANYTIME(MPI_Errhandler_free, (MPI_Errhandler * errhandler), (errhandler)) {
    sh_mpi_errhandler *found;
    SH_TRY(SH_MPI_NEED(errhandler));
    SH_TRY(find(call, *errhandler, &found));
    sh_mpi_take_back(&found->object);
    *errhandler = MPI_ERRHANDLER_NULL;
    return SHOAL_OK;
}

static shoal_status get(sh_mpi_call *call, MPI_Errhandler *errhandler) {
    sh_mpi_errhandler *handler = call->scope->errhandler ? call->scope->errhandler : &are_fatal;
    return SH_MPI_GIVE(errhandler, SH_MPI_HANDLE(MPI_Errhandler, sh_mpi_hand_out(&handler->object)));
}

static shoal_status run(sh_mpi_call *call, int code) {
    sh_set_error("the program raised error code %d", code);
    sh_mpi_raise(call, code);
    return SHOAL_OK;
}

SH_MPI_BIND(MPI_Comm_get_errhandler, (MPI_Comm comm, MPI_Errhandler *errhandler),
            sh_mpi_in_comm(call, comm) ?: get(call, errhandler));
SH_MPI_BIND(MPI_Comm_set_errhandler, (MPI_Comm comm, MPI_Errhandler errhandler),
            sh_mpi_in_comm(call, comm) ?: sh_mpi_set_errhandler(call, call->scope, errhandler));
SH_MPI_BIND(MPI_Comm_call_errhandler, (MPI_Comm comm, int errorcode),
            sh_mpi_in_comm(call, comm) ?: run(call, errorcode));
SH_MPI_BIND(MPI_Session_get_errhandler, (MPI_Session session, MPI_Errhandler *errhandler),
            sh_mpi_in_session(call, session) ?: get(call, errhandler));
SH_MPI_BIND(MPI_Session_set_errhandler, (MPI_Session session, MPI_Errhandler errhandler),
            sh_mpi_in_session(call, session) ?: sh_mpi_set_errhandler(call, call->scope, errhandler));
SH_MPI_BIND(MPI_Session_call_errhandler, (MPI_Session session, int errorcode),
            sh_mpi_in_session(call, session) ?: run(call, errorcode));

#ifdef SH_MPICH_INTERFACE
/* The names that MPI 3 removed. In the standard ABI, mpi.h has them. */
SH_MPI_DEFINE(sh_mpi_enter_anytime, MPI_Errhandler_create,
              (MPI_Comm_errhandler_function * function, MPI_Errhandler *errhandler),
              do_MPI_Comm_create_errhandler(call, function, errhandler));
SH_MPI_BIND(MPI_Errhandler_get, (MPI_Comm comm, MPI_Errhandler *errhandler),
            sh_mpi_in_comm(call, comm) ?: get(call, errhandler));
SH_MPI_BIND(MPI_Errhandler_set, (MPI_Comm comm, MPI_Errhandler errhandler),
            sh_mpi_in_comm(call, comm) ?: sh_mpi_set_errhandler(call, call->scope, errhandler));
#endif
