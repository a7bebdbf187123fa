/* PMIx, through the library that the machine has, loaded when a job first needs it and never unloaded. It uses only
 * calls and structures that have been the same since PMIx 2, so one build serves every release. */
#include "boot/launcher.h"

#define REMEDY "or start the job through PMI-1: srun --mpi=pmi2, or mpiexec.hydra"

#ifdef SH_HAVE_PMIX

#include "base/memory.h"
#include "base/threads.h"

#include <dlfcn.h>
#include <errno.h>
#include <pmix.h>
#include <semaphore.h>
#include <string.h>

typedef struct pmix {
    sh_launcher launcher;
    pmix_proc_t process;
    __typeof__(PMIx_Init) *init;
    __typeof__(PMIx_Put) *put;
    __typeof__(PMIx_Commit) *commit;
    __typeof__(PMIx_Fence) *fence;
    __typeof__(PMIx_Get) *get;
    __typeof__(PMIx_Get_nb) *get_nb;
    __typeof__(PMIx_Abort) *abort;
    __typeof__(PMIx_Finalize) *finalize;
    __typeof__(PMIx_Error_string) *error_string;
} pmix;

static pmix *pmix_of(sh_launcher *launcher) { return SH_CONTAINER_OF(launcher, pmix, launcher); }

static shoal_status check(const pmix *self, const char *call, pmix_status_t status) {
    return status == PMIX_SUCCESS ? SHOAL_OK : sh_fail(SHOAL_SYSTEM, "%s failed: %s", call, self->error_string(status));
}

static shoal_status put(sh_launcher *launcher, const char *name, const void *value, size_t bytes) {
    pmix *self = pmix_of(launcher);
    pmix_value_t object = {.type = PMIX_BYTE_OBJECT, .data.bo = {(char *)value, bytes}};
    SH_TRY(check(self, "PMIx_Put", self->put(PMIX_GLOBAL, name, &object)));
    return check(self, "PMIx_Commit", self->commit());
}

static shoal_status fence(sh_launcher *launcher) {
    /* The servers exchange the values now. Left to fetch on demand, one that has seen a rank's earlier values may
     * answer from those. */
    pmix_info_t collect = {.key = PMIX_COLLECT_DATA, .value = {.type = PMIX_BOOL, .data.flag = true}};
    pmix *self = pmix_of(launcher);
    return check(self, "PMIx_Fence", self->fence(NULL, 0, &collect, 1));
}

typedef struct answer {
    sem_t has_come;
    pmix_proc_t owner;
    pmix_status_t status;
    pmix_byte_object_t object;
} answer;

static void on_answer(pmix_status_t status, pmix_value_t *value, void *context) {
    answer *self = context;
    self->status =
        status == PMIX_SUCCESS && (!value || value->type != PMIX_BYTE_OBJECT) ? PMIX_ERR_TYPE_MISMATCH : status;
    if (self->status == PMIX_SUCCESS)
        self->object =
            (pmix_byte_object_t){sh_duplicate(value->data.bo.bytes, value->data.bo.size), value->data.bo.size};
    sem_post(&self->has_come);
}

static bool comes_in_time(answer *awaited, int timeout_seconds) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += timeout_seconds ?: INT_MAX;
    while (sem_timedwait(&awaited->has_come, &until) != 0)
        if (errno != EINTR) return false;
    return true;
}

/* PRRTE asks the owner's host, which never answers once all its ranks have exited, and it ignores PMIX_TIMEOUT. An
 * answer that is given up stays PMIx's. */
static shoal_status get(sh_launcher *launcher, int rank, const char *name, void *value, size_t *bytes) {
    pmix *self = pmix_of(launcher);
    answer *found = sh_duplicate(&(answer){.owner = self->process}, sizeof *found);
    found->owner.rank = (pmix_rank_t)rank;
    sem_init(&found->has_come, 0, 0);
    pmix_status_t asked = self->get_nb(&found->owner, name, NULL, 0, on_answer, found);
    if (asked == PMIX_SUCCESS && !comes_in_time(found, launcher->timeout_seconds))
        return sh_fail(SHOAL_PEER_FAILED, "the launcher has not given its address in %d s (SHOAL_HOST_TIMEOUT)",
                       launcher->timeout_seconds);
    shoal_status status = check(self, "PMIx_Get", asked ?: found->status);
    pmix_byte_object_t object = found->object;
    if (object.size > *bytes)
        status = sh_fail(SHOAL_SYSTEM, "%s of rank %d is too long: %zu bytes", name, rank, object.size);
    if (status == SHOAL_OK) memcpy(value, object.bytes, *bytes = object.size);
    free(object.bytes);
    free(found);
    return status;
}

/* `directive` may be null. */
static shoal_status get_number(pmix *self, pmix_rank_t rank, const char *name, const pmix_info_t *directive,
                               int *number) {
    pmix_value_t *found;
    pmix_proc_t owner = self->process;
    owner.rank = rank;
    SH_TRY(check(self, "PMIx_Get", self->get(&owner, name, directive, directive != NULL, &found)));
    bool is_number = found->type == PMIX_UINT32;
    if (is_number) *number = (int)found->data.uint32;
    free(found);
    return is_number ? SHOAL_OK : sh_fail(SHOAL_SYSTEM, "PMIx_Get gave %s another type than it should have", name);
}

static void abort_job(sh_launcher *launcher, int exit_code) { pmix_of(launcher)->abort(exit_code, "", NULL, 0); }

static void finalize(sh_launcher *launcher) { pmix_of(launcher)->finalize(NULL, 0); }

static shoal_status initialize(sh_launcher *launcher) {
    pmix *self = pmix_of(launcher);
    sigset_t before = sh_own_threads_begin();
    pmix_status_t status = self->init(&self->process, NULL, 0);
    sh_own_threads_end(&before);
    return check(self, "PMIx_Init", status);
}

static shoal_status load(pmix *self) {
    const struct {
        const char *name;
        void *pointer;
    } calls[] = {
        {"PMIx_Init", &self->init},   {"PMIx_Put", &self->put},           {"PMIx_Commit", &self->commit},
        {"PMIx_Fence", &self->fence}, {"PMIx_Get", &self->get},           {"PMIx_Get_nb", &self->get_nb},
        {"PMIx_Abort", &self->abort}, {"PMIx_Finalize", &self->finalize}, {"PMIx_Error_string", &self->error_string},
    };
    void *library = dlopen("libpmix.so.2", RTLD_LAZY | RTLD_GLOBAL); /* its plug-ins look for its symbols */
    for (size_t i = 0; i < SH_COUNT_OF(calls); i++) {
        void *function = library ? dlsym(library, calls[i].name) : NULL;
        if (!function)
            return sh_fail(SHOAL_SYSTEM,
                           "the launcher speaks PMIx, whose library cannot be loaded (%s): install it (libpmix2 on "
                           "Debian), " REMEDY,
                           dlerror());
        memcpy(calls[i].pointer, &function, sizeof function);
    }
    return SHOAL_OK;
}

shoal_status sh_pmix_open(sh_launcher **launcher) {
    static const sh_launcher_calls CALLS = {put, fence, get, abort_job, finalize, initialize};
    pmix self = {.launcher.calls = &CALLS};
    SH_TRY(load(&self) ?: initialize(&self.launcher));
    self.launcher.rank = (int)self.process.rank;
    SH_TRY(get_number(&self, PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, NULL, &self.launcher.size));
    /* A launcher that starts a single program need not say which, and its server is not to be asked to find out. */
    pmix_info_t optional = {.key = PMIX_OPTIONAL, .value = {.type = PMIX_BOOL, .data.flag = true}};
    (void)get_number(&self, self.process.rank, PMIX_APPNUM, &optional, &self.launcher.program);
    *launcher = sh_duplicate(&self, sizeof self);
    return SHOAL_OK;
}

#else

shoal_status sh_pmix_open(sh_launcher **launcher) {
    (void)launcher;
    return sh_fail(SHOAL_UNSUPPORTED, "the launcher speaks PMIx, and this Shoal was built without it: rebuild it with "
                                      "PMIx's header (libpmix-dev on Debian), " REMEDY);
}

#endif
