#include "environment.h"

#include "home.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define MPICH_FOLDER "lib/shoal/mpich"
#define MPICH_LIBRARY MPICH_FOLDER "/libmpi.so.12"

/* The last assignment to the name with which `text` begins. */
static char **find(const sh_words *variables, const char *text) {
    size_t length = strcspn(text, "=");
    for (size_t i = variables->count; i-- > 0;)
        if (strncmp(variables->items[i], text, length) == 0 && variables->items[i][length] == '=')
            return &variables->items[i];
    return NULL;
}

void sh_variables_set(sh_words *variables, char *assignment) {
    char **earlier = find(variables, assignment);
    if (earlier) {
        free(*earlier);
        *earlier = assignment;
    } else {
        sh_words_take(variables, assignment);
    }
}

const char *sh_program_variable(const sh_launch *launch, const sh_program *program, const char *name) {
    char **assignment = find(&program->variables, name);
    if (!assignment) assignment = find(&launch->variables, name);
    return assignment ? *assignment + strlen(name) + 1 : getenv(name);
}

static char *search_path(const char *name, const char *first, const char *rest, const char *last) {
    bool has_rest = rest && *rest;
    return sh_format("%s=%s%s%s%s%s", name, first ? first : "", first && has_rest ? ":" : "", has_rest ? rest : "",
                     last && has_rest ? ":" : "", last ? last : "");
}

/* A packaged binary's RPATH beats LD_LIBRARY_PATH, so the library is also preloaded: last, after any profiler. */
static shoal_status use_mpich_abi(const sh_launch *launch, const sh_program *program, sh_words *variables) {
    char *folder = sh_home_path(MPICH_FOLDER), *library = sh_home_path(MPICH_LIBRARY);
    shoal_status status = access(library, R_OK) == 0 ? SHOAL_OK : sh_fail_system("--abi mpich needs %s", library);
    if (status == SHOAL_OK && strpbrk(library, " :")) {
        /* LD_PRELOAD has no way to quote these, so the library goes by a descriptor that this process keeps open. */
        char *alias = sh_format("/proc/%d/fd/%d", getpid(), open(library, O_RDONLY));
        free(library);
        library = alias;
    }
    const char *path = sh_program_variable(launch, program, "LD_LIBRARY_PATH");
    const char *preloaded = sh_program_variable(launch, program, "LD_PRELOAD");
    sh_variables_set(variables, search_path("LD_LIBRARY_PATH", folder, path, NULL));
    sh_variables_set(variables, search_path("LD_PRELOAD", NULL, preloaded, library));
    free(folder);
    free(library);
    return status;
}

static void set_all(sh_words *variables, const sh_words *more) {
    for (size_t i = 0; i < more->count; i++) sh_variables_set(variables, sh_duplicate_text(more->items[i]));
}

shoal_status sh_program_variables(const sh_launch *launch, const sh_program *program, sh_words *variables) {
    set_all(variables, &launch->variables);
    set_all(variables, &program->variables);
    return launch->mpich_abi ? use_mpich_abi(launch, program, variables) : SHOAL_OK;
}

char **sh_variables_over_inherited(const sh_words *variables) {
    size_t inherited = 0, count = 0;
    while (environ[inherited]) inherited++;
    char **all = sh_allocate_zeroed(variables->count + inherited + 1, sizeof *all);
    for (; count < variables->count; count++) all[count] = variables->items[count];
    for (size_t i = 0; i < inherited; i++)
        if (!find(variables, environ[i])) all[count++] = environ[i];
    return all;
}

void sh_program_execute(const sh_program *program, char **environment) {
    char **command = program->command.items;
    execvpe(command[0], command, environment);
    if (errno == ENOENT) execve(command[0], command, environment);
}
