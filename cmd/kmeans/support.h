/* Messages and small allocations. The tool sees only Shoal's public headers, as any user's program does.
 * A function that returns false has worded the cause with kmeans_fail. */
#ifndef KMEANS_SUPPORT_H
#define KMEANS_SUPPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

/* A macro, so that the compiler and the analyser see the false. */
#define kmeans_fail(...) (kmeans_set_error(__VA_ARGS__), false)

/* kmeans_error() may be among the values. */
__attribute__((format(printf, 1, 2))) void kmeans_set_error(const char *format, ...);
const char *kmeans_error(void);

/* Writes a line to standard error, over the line of progress if there is one. */
__attribute__((format(printf, 1, 2))) void kmeans_say(const char *format, ...);
__attribute__((format(printf, 1, 2))) void kmeans_show_progress(const char *format, ...);
void kmeans_clear_progress(void);

/* These end the process where there is no memory, so they are not for the rows. kmeans_allocate zeroes. */
__attribute__((returns_nonnull)) void *kmeans_allocate(size_t count, size_t item_bytes);
__attribute__((returns_nonnull)) void *kmeans_reallocate(void *items, size_t count, size_t item_bytes);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *kmeans_format(const char *format, ...);

static inline size_t kmeans_least(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t kmeans_most(size_t a, size_t b) { return a > b ? a : b; }

/* Where part `part` starts, when `total` is cut into `parts` that differ by one at most. */
static inline size_t kmeans_cut(size_t total, size_t part, size_t parts) {
    return total / parts * part + total % parts * part / parts;
}

/* How many partitions to cut `total` into: a power of two, with `least_each` in each where there are several. */
static inline size_t kmeans_partitions(size_t total, size_t least_each) {
    size_t parts = 256;
    while (parts > 1 && total / parts < least_each) parts /= 2;
    return parts;
}

#endif
