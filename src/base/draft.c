/* Drafts of files. */
#include "base/draft.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool sh_is_special_file(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && !S_ISREG(facts.st_mode);
}

shoal_status sh_draft_check(const char *path) {
    struct stat facts;
    bool exists = stat(path, &facts) == 0;
    if (!*path || (exists ? S_ISDIR(facts.st_mode) : path[strlen(path) - 1] == '/'))
        return sh_fail(SHOAL_INVALID, "cannot write \"%s\": it names no file", path);
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT) return sh_fail_system("cannot write %s", path);
    if (exists && !S_ISREG(facts.st_mode)) return SHOAL_OK;
    char *target = realpath(path, NULL) ?: sh_duplicate_text(path);
    shoal_status status = access(dirname(target), W_OK | X_OK) ? sh_fail_system("cannot write %s", path) : SHOAL_OK;
    free(target);
    return status;
}

bool sh_draft_open(sh_draft *draft, const char *path, const char *suffix) {
    *draft = (sh_draft){0};
    if (sh_is_special_file(path)) return (draft->file = fopen(path, "we")) != NULL;
    draft->target = realpath(path, NULL) ?: sh_duplicate_text(path);
    draft->name = sh_format("%s%s", draft->target, suffix);
    unlink(draft->name);
    draft->file = fopen(draft->name, "wxe");
    struct stat old;
    if (draft->file && stat(draft->target, &old) == 0) fchmod(fileno(draft->file), old.st_mode & ACCESSPERMS);
    return draft->file != NULL;
}

bool sh_draft_close(sh_draft *draft) {
    FILE *file = draft->file;
    bool is_written = fflush(file) == 0 && !ferror(file) && (!draft->name || fsync(fileno(file)) == 0);
    int cause = errno;
    draft->file = NULL;
    bool is_closed = fclose(file) == 0;
    if (!is_written) errno = cause;
    return is_written && is_closed;
}

/* Makes the renaming last. Some file systems cannot, and the file is in place either way. It spoils the path. */
static void sync_folder_of(char *path) {
    int folder = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return;
    fsync(folder);
    close(folder);
}

bool sh_draft_settle(sh_draft *draft, bool is_good) {
    if (draft->name && is_good) is_good = rename(draft->name, draft->target) == 0;
    int cause = errno;
    if (draft->file) fclose(draft->file);
    if (draft->name && is_good) sync_folder_of(draft->target);
    if (draft->name && !is_good) unlink(draft->name);
    free(draft->name);
    free(draft->target);
    errno = cause;
    return is_good;
}
