/* A growing list of strings that it owns. Once it has any, a null follows the last, as exec wants. */
#ifndef SH_CMD_WORDS_H
#define SH_CMD_WORDS_H

#include "base/memory.h"

#include <string.h>

typedef struct sh_words {
    char **items;
    size_t count, capacity;
} sh_words;

static inline void sh_words_take(sh_words *words, char *word) {
    words->items = sh_grow(words->items, &words->capacity, words->count + 2, sizeof *words->items);
    words->items[words->count++] = word;
    words->items[words->count] = NULL;
}

static inline void sh_words_add(sh_words *words, const char *word) { sh_words_take(words, sh_duplicate_text(word)); }

static inline bool sh_words_contain(const sh_words *words, const char *word) {
    for (size_t i = 0; i < words->count; i++)
        if (strcmp(words->items[i], word) == 0) return true;
    return false;
}

static inline void sh_words_free(sh_words *words) {
    for (size_t i = 0; i < words->count; i++) free(words->items[i]);
    free(words->items);
    *words = (sh_words){0};
}

#endif
