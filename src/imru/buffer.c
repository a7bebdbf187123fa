/* Memory for models and outputs. */
#include "imru/buffer.h"

#include <stdlib.h>
#include <string.h>

shoal_status sh_imru_buffer_grow(sh_imru_buffer *buffer, size_t bytes) {
    /* Doubling keeps appending linear, and pages that are never touched cost nothing. */
    size_t capacity = sh_round_up(sh_max(sh_max(bytes, 1), 2 * buffer->capacity), SH_IMRU_ALIGNMENT);
    char *room = bytes < PTRDIFF_MAX / 2 ? aligned_alloc(SH_IMRU_ALIGNMENT, SH_IMRU_ALIGNMENT + capacity) : NULL;
    if (!room) return sh_fail(SHOAL_NO_MEMORY, "there is no memory for %zu bytes", bytes);
    if (buffer->data) memcpy(room, buffer->data - SH_IMRU_ALIGNMENT, SH_IMRU_ALIGNMENT + buffer->bytes);
    sh_imru_buffer grown = {room + SH_IMRU_ALIGNMENT, buffer->bytes, capacity};
    sh_imru_buffer_free(buffer);
    *buffer = grown;
    return SHOAL_OK;
}

shoal_status sh_imru_buffer_assign(sh_imru_buffer *buffer, const void *data, size_t bytes) {
    buffer->bytes = 0;
    SH_TRY(sh_imru_buffer_resize(buffer, bytes));
    if (bytes) memcpy(buffer->data, data, bytes);
    return SHOAL_OK;
}

void sh_imru_buffer_free(sh_imru_buffer *buffer) {
    if (buffer->capacity) free(buffer->data - SH_IMRU_ALIGNMENT);
    *buffer = (sh_imru_buffer){0};
}
