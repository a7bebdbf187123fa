/* Replacing a file so that, whatever happens, it holds either what it held or all that is new. The new text goes into
 * a draft beside it, which is synced and renamed. A link to the file and its permissions are kept. A pipe or a device
 * is written to directly. Failures leave their cause in errno, for the caller to word. */
#ifndef SH_BASE_DRAFT_H
#define SH_BASE_DRAFT_H

#include "base/status.h"

#include <stdio.h>

typedef struct sh_draft {
    FILE *file;
    char *target, *name; /* null for a pipe or a device */
} sh_draft;

bool sh_is_special_file(const char *path);

/* Says ahead of long work whether a draft could take the file's place. It changes nothing, and words its failure. */
shoal_status sh_draft_check(const char *path);

/* The draft is named after the file with this suffix, and takes the place of an earlier one. Whether or not this
 * succeeds, sh_draft_settle follows. */
bool sh_draft_open(sh_draft *draft, const char *path, const char *suffix);

/* Closes the file, and says whether all that was written to it is on the disk. */
bool sh_draft_close(sh_draft *draft);

/* Puts a closed draft in its place if `is_good`, and otherwise removes it; says whether it is in place. A zeroed draft
 * counts as one that is. */
bool sh_draft_settle(sh_draft *draft, bool is_good);

#endif
