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

/* Whether `writer`, a rank in the job, could write there, and would replace nothing but a checkpoint. */
shoal_status sh_imru_checkpoint_prepare(const char *path, int writer);

/* Whatever happens, the path afterwards holds either what it held or the whole new checkpoint. */
shoal_status sh_imru_checkpoint_write(const char *path, int writer, const sh_imru_identity *identity, uint64_t round,
                                      const sh_imru_buffer *model);

/* Removes what a writer that died may have left half written. */
void sh_imru_checkpoint_tidy(const char *path, int writer);

/* Refuses one of another identity, but for `data`, which it stores for the caller to compare once it has loaded. */
shoal_status sh_imru_checkpoint_read(const char *path, sh_imru_identity *identity, uint64_t *round,
                                     sh_imru_buffer *model);

#endif
