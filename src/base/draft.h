/* Replacing a file so that, whatever happens, it holds either what it held or all that is new. The new text goes into
 * a draft beside it, which is synced and renamed. A link to the file and its permissions are kept. A pipe or a device
 * is written to directly. Each draft has a name of its own, FILE.shoal-draft-RANDOM, so writers on any hosts cannot
 * tear the file. Failures leave their cause in errno, for the caller to word. */
#ifndef SH_BASE_DRAFT_H
#define SH_BASE_DRAFT_H

#include "base/status.h"

#include <stdio.h>

typedef struct sh_draft {
    FILE *file;
    char *target, *name; /* null for a pipe or a device */
    bool was_removed;    /* by another writer, which is why it failed to settle: write it again */
} sh_draft;

bool sh_is_special_file(const char *path);

/* Says ahead of long work whether a draft could take the file's place. It changes nothing, and words its failure
 * besides setting errno. */
shoal_status sh_draft_check(const char *path);

/* Whether or not this succeeds, sh_draft_settle follows. */
bool sh_draft_open(sh_draft *draft, const char *path);

/* Closes the file, and says whether all that was written to it is on the disk. */
bool sh_draft_close(sh_draft *draft);

/* Puts a closed draft in its place if `is_good`, and otherwise removes it; says whether it is in place. A zeroed draft
 * counts as one that is. */
bool sh_draft_settle(sh_draft *draft, bool is_good);

/* Removes the file's drafts but for `own`, which may be null: those that dead writers left, and those of living ones,
 * which then cannot settle. A writer whose own draft has been removed removes none. */
void sh_draft_remove_others(const char *path, const sh_draft *own);

#endif
