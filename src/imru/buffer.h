/* Memory for models and outputs. A zeroed buffer is empty. One with data but no capacity is a view of another's. */
#ifndef SH_IMRU_BUFFER_H
#define SH_IMRU_BUFFER_H

#include "base/status.h"

/* The alignment of the data, and the room before it, where a header goes so that the two travel as one. */
enum { SH_IMRU_ALIGNMENT = 64 };

typedef struct sh_imru_buffer {
    char *data;
    size_t bytes, capacity;
} sh_imru_buffer;

SH_COLD shoal_status sh_imru_buffer_grow(sh_imru_buffer *buffer, size_t bytes);

/* Keeps the header and the data, and leaves new bytes undefined. Afterwards the data is never null. */
static inline shoal_status sh_imru_buffer_resize(sh_imru_buffer *buffer, size_t bytes) {
    if (SH_UNLIKELY(bytes > buffer->capacity || !buffer->data)) SH_TRY(sh_imru_buffer_grow(buffer, bytes));
    buffer->bytes = bytes;
    return SHOAL_OK;
}

shoal_status sh_imru_buffer_assign(sh_imru_buffer *buffer, const void *data, size_t bytes);
void sh_imru_buffer_free(sh_imru_buffer *buffer);

#endif
