#include "trace/text.h"

#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MOST_RANGES = 8 };

void sh_text_add(sh_text *to, const char *format, ...) {
    va_list values;
    va_start(values, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, values);
    va_end(values);
    to->bytes = sh_grow(to->bytes, &to->capacity, to->length + length + 1, 1);
    va_start(values, format);
    to->length += (size_t)vsnprintf(to->bytes + to->length, length + 1, format, values);
    va_end(values);
}

static int compare_numbers(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

void sh_text_add_ranks(sh_text *to, int *ranks, size_t count) {
    qsort(ranks, count, sizeof *ranks, compare_numbers);
    sh_text_add(to, count == 1 ? "rank" : "ranks");
    size_t at = 0;
    for (int ranges = 0; at < count && ranges < MOST_RANGES; ranges++, at++) {
        size_t first = at;
        while (at + 1 < count && ranks[at + 1] == ranks[at] + 1) at++;
        sh_text_add(to, "%s %d", ranges ? "," : "", ranks[first]);
        if (at > first) sh_text_add(to, "-%d", ranks[at]);
    }
    if (at < count) sh_text_add(to, " and %zu more", count - at);
}

void sh_text_add_grouped(sh_text *to, char **phrases, size_t rank_count, size_t most_lines) {
    int *ranks = sh_allocate_zeroed(rank_count, sizeof *ranks);
    for (size_t first = 0, lines = 0; first < rank_count; first++) {
        char *phrase = phrases[first];
        if (!phrase) continue;
        bool is_rest = lines++ == most_lines, all_alike = true;
        size_t count = 0;
        ranks[count++] = (int)first;
        for (size_t rank = first + 1; rank < rank_count; rank++) {
            bool is_alike = phrases[rank] && strcmp(phrases[rank], phrase) == 0;
            if (!phrases[rank] || !(is_alike || is_rest)) continue;
            all_alike &= is_alike;
            ranks[count++] = (int)rank;
            free(phrases[rank]);
            phrases[rank] = NULL;
        }
        sh_text_add(to, "\n  ");
        sh_text_add_ranks(to, ranks, count);
        sh_text_add(to, ": %s", all_alike ? phrase : "various");
        free(phrase);
    }
    free(ranks);
}
