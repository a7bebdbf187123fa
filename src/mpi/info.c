/* Info objects. All their calls work at any time. */
#include "mpi/info.h"

#include "base/memory.h"
#include "mpi/session.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

enum { LONGEST_KEY = 255 }; /* MPI_MAX_INFO_KEY counts the final null in one interface and not in the other */

typedef struct pair {
    char *key, *value;
} pair;

struct sh_mpi_info {
    sh_mpi_object object;
    pair *pairs;
    size_t count, capacity;
};

static pair *look_up(const sh_mpi_info *info, const char *key) {
    for (size_t i = 0; info && i < info->count; i++)
        if (strcmp(info->pairs[i].key, key) == 0) return &info->pairs[i];
    return NULL;
}

const char *sh_mpi_info_get(const sh_mpi_info *info, const char *key) {
    const pair *found = look_up(info, key);
    return found ? found->value : NULL;
}

void sh_mpi_info_set(sh_mpi_info *info, const char *key, const char *format, ...) {
    char value[MPI_MAX_INFO_VAL + 1];
    va_list values;
    va_start(values, format);
    vsnprintf(value, sizeof value, format, values);
    va_end(values);
    pair *found = look_up(info, key);
    if (!found) {
        info->pairs = sh_grow(info->pairs, &info->capacity, info->count + 1, sizeof *info->pairs);
        found = &info->pairs[info->count++];
        *found = (pair){sh_duplicate_text(key), NULL};
    }
    free(found->value);
    found->value = sh_duplicate_text(value);
}

static void erase(sh_mpi_info *info, pair *gone) {
    free(gone->key);
    free(gone->value);
    memmove(gone, gone + 1, (size_t)(info->pairs + --info->count - gone) * sizeof *gone);
}

static void destroy(sh_mpi_object *object) {
    sh_mpi_info *info = (sh_mpi_info *)object;
    while (info->count) erase(info, &info->pairs[info->count - 1]);
    free(info->pairs);
    sh_mpi_object_free(object);
}

shoal_status sh_mpi_info_give(sh_mpi_call *call, MPI_Info *info, sh_mpi_info **made) {
    SH_TRY(SH_MPI_NEED(info));
    *made = sh_mpi_object_create(sizeof **made, SH_MPI_INFO, destroy);
    *info = SH_MPI_HANDLE(MPI_Info, (*made)->object.value);
    return SHOAL_OK;
}

static void describe_environment(sh_mpi_info *info) {
    struct utsname machine;
    sh_mpi_info_set(info, "command", "%s", program_invocation_name);
    if (uname(&machine) == 0) {
        sh_mpi_info_set(info, "host", "%s", machine.nodename);
        sh_mpi_info_set(info, "arch", "%s", machine.machine);
    }
    sh_mpi_info_set(info, "mpi_initial_errhandler", "mpi_errors_are_fatal");
    sh_mpi_info_set(info, "mpi_memory_alloc_kinds", SH_MPI_MEMORY_KINDS);
}

/* MPI_INFO_ENV knows of the job too. MPI_Info_create_env does not, so that it says the same at any time. */
static sh_mpi_info *environment(void) {
    static sh_mpi_info info = {.object = SH_MPI_PREDEFINED(SH_MPI_INFO, MPI_INFO_ENV)};
    describe_environment(&info);
    if (sh_mpi.rank) sh_mpi_info_set(&info, "maxprocs", "%d", sh_mpi.rank->job.size);
    if (sh_mpi.initialized) sh_mpi_info_set(&info, "thread_level", "%s", sh_mpi_thread_level_name(sh_mpi.thread_level));
    return &info;
}

static shoal_status find(sh_mpi_call *call, MPI_Info info, sh_mpi_info **found) {
    *found = info == MPI_INFO_ENV ? environment() : sh_mpi_object_find(SH_MPI_VALUE(info), SH_MPI_INFO);
    return sh_mpi_found(call, *found, SH_MPI_INFO, info);
}

shoal_status sh_mpi_hints_find(sh_mpi_call *call, MPI_Info info, sh_mpi_info **found) {
    *found = NULL;
    return info == MPI_INFO_NULL ? SHOAL_OK : find(call, info, found);
}

shoal_status sh_mpi_hints_check(sh_mpi_call *call, MPI_Info info) {
    sh_mpi_info *found;
    return sh_mpi_hints_find(call, info, &found);
}

static shoal_status find_with_key(sh_mpi_call *call, MPI_Info info, const char *key, sh_mpi_info **found) {
    SH_TRY(find(call, info, found));
    if (key && *key && strlen(key) <= LONGEST_KEY) return SHOAL_OK;
    return sh_mpi_fail(call, MPI_ERR_INFO_KEY, "a key has 1 to %d characters, not %zu", LONGEST_KEY,
                       key ? strlen(key) : 0);
}

/* Null where the key is not set, which `*flag` says too. */
static shoal_status find_value(sh_mpi_call *call, MPI_Info info, const char *key, int *flag, const char **value) {
    sh_mpi_info *found;
    SH_TRY(find_with_key(call, info, key, &found));
    *value = sh_mpi_info_get(found, key);
    return SH_MPI_GIVE(flag, *value != NULL);
}

SH_MPI_ANYTIME(MPI_Info_create, (MPI_Info * info), (info)) {
    sh_mpi_info *made;
    return sh_mpi_info_give(call, info, &made);
}

SH_MPI_ANYTIME(MPI_Info_create_env, (int argc, char *argv[], MPI_Info *info), (argc, argv, info)) {
    sh_mpi_info *made;
    SH_TRY(sh_mpi_info_give(call, info, &made));
    describe_environment(made);
    if (argv && argc > 0) sh_mpi_info_set(made, "command", "%s", argv[0]);
    for (int i = 1; argv && i < argc; i++)
        sh_mpi_info_set(made, "argv", "%s%s%s", sh_mpi_info_get(made, "argv") ?: "", i > 1 ? " " : "", argv[i]);
    return SHOAL_OK;
}

SH_MPI_ANYTIME(MPI_Info_dup, (MPI_Info info, MPI_Info *newinfo), (info, newinfo)) {
    sh_mpi_info *found, *made;
    SH_TRY(find(call, info, &found) ?: sh_mpi_info_give(call, newinfo, &made));
    made->pairs = sh_grow(NULL, &made->capacity, found->count, sizeof *made->pairs);
    for (const pair *each = found->pairs; made->count < found->count; each++)
        made->pairs[made->count++] = (pair){sh_duplicate_text(each->key), sh_duplicate_text(each->value)};
    return SHOAL_OK;
}

SH_MPI_ANYTIME(MPI_Info_free, (MPI_Info * info), (info)) {
    sh_mpi_info *found;
    SH_TRY(SH_MPI_NEED(info) ?: find(call, *info, &found));
    if (*info == MPI_INFO_ENV) return sh_mpi_fail(call, MPI_ERR_INFO, "MPI_INFO_ENV cannot be freed");
    sh_mpi_take_back(&found->object);
    *info = MPI_INFO_NULL;
    return SHOAL_OK;
}

SH_MPI_ANYTIME(MPI_Info_set, (MPI_Info info, const char *key, const char *value), (info, key, value)) {
    sh_mpi_info *found;
    SH_TRY(find_with_key(call, info, key, &found));
    if (!value || strlen(value) > MPI_MAX_INFO_VAL)
        return sh_mpi_fail(call, MPI_ERR_INFO_VALUE, "the value of \"%s\" is null or longer than %d characters", key,
                           MPI_MAX_INFO_VAL);
    sh_mpi_info_set(found, key, "%s", value);
    return SHOAL_OK;
}

SH_MPI_ANYTIME(MPI_Info_delete, (MPI_Info info, const char *key), (info, key)) {
    sh_mpi_info *found;
    SH_TRY(find_with_key(call, info, key, &found));
    pair *gone = look_up(found, key);
    if (!gone) return sh_mpi_fail(call, MPI_ERR_INFO_NOKEY, "the info object has no key \"%s\"", key);
    erase(found, gone);
    return SHOAL_OK;
}

SH_MPI_ANYTIME(MPI_Info_get, (MPI_Info info, const char *key, int valuelen, char *value, int *flag),
               (info, key, valuelen, value, flag)) {
    const char *text;
    SH_TRY(SH_MPI_NEED_ARRAY(value, valuelen) ?: find_value(call, info, key, flag, &text));
    return text ? sh_mpi_give_text(call, text, value, (size_t)valuelen + 1, &(int){0}) : SHOAL_OK;
}

SH_MPI_ANYTIME(MPI_Info_get_valuelen, (MPI_Info info, const char *key, int *valuelen, int *flag),
               (info, key, valuelen, flag)) {
    const char *text;
    SH_TRY(find_value(call, info, key, flag, &text));
    return text ? SH_MPI_GIVE(valuelen, (int)strlen(text)) : SHOAL_OK;
}

SH_MPI_ANYTIME(MPI_Info_get_string, (MPI_Info info, const char *key, int *buflen, char *value, int *flag),
               (info, key, buflen, value, flag)) {
    const char *text;
    SH_TRY(SH_MPI_NEED(buflen) ?: SH_MPI_NEED_ARRAY(value, *buflen) ?: find_value(call, info, key, flag, &text));
    if (!text) return SHOAL_OK;
    if (*buflen) SH_TRY(sh_mpi_give_text(call, text, value, (size_t)*buflen, buflen));
    return SH_MPI_GIVE(buflen, (int)strlen(text) + 1);
}

SH_MPI_ANYTIME(MPI_Info_get_nkeys, (MPI_Info info, int *nkeys), (info, nkeys)) {
    sh_mpi_info *found;
    return find(call, info, &found) ?: SH_MPI_GIVE(nkeys, (int)found->count);
}

SH_MPI_ANYTIME(MPI_Info_get_nthkey, (MPI_Info info, int n, char *key), (info, n, key)) {
    sh_mpi_info *found;
    SH_TRY(find(call, info, &found));
    if (n < 0 || (size_t)n >= found->count)
        return sh_mpi_fail(call, MPI_ERR_ARG, "there is no key %d among %zu", n, found->count);
    return sh_mpi_give_text(call, found->pairs[n].key, key, LONGEST_KEY + 1, &(int){0});
}
