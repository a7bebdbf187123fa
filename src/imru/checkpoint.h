/* Checkpoint files. docs/imru.md gives the format. */
#ifndef SH_IMRU_CHECKPOINT_H
#define SH_IMRU_CHECKPOINT_H

#include "imru/buffer.h"

/* What makes a job the same job. */
typedef struct sh_imru_identity {
    const char *options;
    uint64_t partitions;
    uint64_t first_model; /* its hash */
    uint64_t data;        /* the fingerprint; zero until all partitions have been loaded once */
} sh_imru_identity;

/* Fails unless the path can be written, and holds nothing, a damaged checkpoint or one of this job. The data is
 * compared only where both know it. `round` is the job's, and becomes the checkpoint's if that is later, else zero. */
shoal_status sh_imru_checkpoint_check(const char *path, const sh_imru_identity *identity, uint64_t *round);

/* Fails as sh_imru_checkpoint_check does, and leaves a checkpoint that is further on as it is. Whatever happens, and
 * whoever else is writing, the path afterwards holds a whole checkpoint or what it held. */
shoal_status sh_imru_checkpoint_write(const char *path, const sh_imru_identity *identity, uint64_t round,
                                      const sh_imru_buffer *model);

/* Refuses one of another identity, but for `data`, which it stores for the caller to compare once it has loaded. */
shoal_status sh_imru_checkpoint_read(const char *path, sh_imru_identity *identity, uint64_t *round,
                                     sh_imru_buffer *model);

#endif
