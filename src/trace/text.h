/* A report's text as it grows. A zeroed one is empty; its owner frees `bytes`. */
#ifndef SH_TRACE_TEXT_H
#define SH_TRACE_TEXT_H

#include "base/compiler.h"

typedef struct sh_text {
    char *bytes;
    size_t length, capacity;
} sh_text;

SH_PRINTF(2, 3) void sh_text_add(sh_text *to, const char *format, ...);

/* "rank 3" or "ranks 0, 2-5", cut short after a few ranges. Sorts them. */
void sh_text_add_ranks(sh_text *to, int *ranks, size_t count);

/* Adds a line for each distinct phrase, up to `most_lines`, which starts with the ranks that have it, as in
 * "\n  ranks 0-2: PHRASE". Ranks whose phrase is null are left out. Frees the phrases. */
void sh_text_add_grouped(sh_text *to, char **phrases, size_t rank_count, size_t most_lines);

#endif
