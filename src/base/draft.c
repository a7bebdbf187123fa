/* Drafts of files. */
#include "base/draft.h"

#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUFFIX ".shoal-draft-"

static char *target_of(const char *path) { return realpath(path, NULL) ?: sh_duplicate_text(path); }

bool sh_is_special_file(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && !S_ISREG(facts.st_mode);
}

shoal_status sh_draft_check(const char *path) {
    struct stat facts;
    bool exists = stat(path, &facts) == 0;
    if (!*path || (exists ? S_ISDIR(facts.st_mode) : path[strlen(path) - 1] == '/')) {
        errno = EISDIR;
        return sh_fail(SHOAL_INVALID, "cannot write \"%s\": it names no file", path);
    }
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT) return sh_fail_system("cannot write %s", path);
    if (exists && !S_ISREG(facts.st_mode)) return SHOAL_OK;
    char *target = target_of(path);
    shoal_status status = access(dirname(target), W_OK | X_OK) ? sh_fail_system("cannot write %s", path) : SHOAL_OK;
    free(target);
    return status;
}

bool sh_draft_open(sh_draft *draft, const char *path) {
    *draft = (sh_draft){0};
    if (sh_is_special_file(path)) return (draft->file = fopen(path, "we")) != NULL;
    uint64_t number;
    if (getentropy(&number, sizeof number) != 0) return false;
    draft->target = target_of(path);
    char *name = sh_format("%s" SUFFIX "%016" PRIx64, draft->target, number);
    if (!(draft->file = fopen(name, "wxe"))) {
        free(name);
        return false;
    }
    draft->name = name;
    struct stat old;
    if (stat(draft->target, &old) == 0) fchmod(fileno(draft->file), old.st_mode & ACCESSPERMS);
    return true;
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
    draft->was_removed = draft->name && !is_good && unlink(draft->name) != 0 && errno == ENOENT;
    free(draft->name);
    free(draft->target);
    errno = cause;
    return is_good;
}

static const char *last_part(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

void sh_draft_remove_others(const char *path, const sh_draft *own) {
    if (own && (!own->name || access(own->name, F_OK) != 0)) return;
    char *target = target_of(path), *prefix = sh_format("%s" SUFFIX, last_part(target));
    DIR *folder = opendir(dirname(target));
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        bool is_own = own && strcmp(entry->d_name, last_part(own->name)) == 0;
        if (!is_own && strncmp(entry->d_name, prefix, strlen(prefix)) == 0) unlinkat(dirfd(folder), entry->d_name, 0);
    }
    if (folder) closedir(folder);
    free(prefix);
    free(target);
}
