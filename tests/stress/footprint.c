/* Reads a footprint from the allocator and /proc. */
#include "stress/footprint.h"

#include "support/test.h"

#include <dirent.h>
#include <malloc.h>
#include <stdio.h>

/* Null unless a sanitizer has replaced the allocator. */
__attribute__((weak)) size_t __sanitizer_get_current_allocated_bytes(void);

static size_t heap_bytes(void) {
    if (__sanitizer_get_current_allocated_bytes) return __sanitizer_get_current_allocated_bytes();
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static size_t count_mappings(const char *named) {
    FILE *maps = fopen("/proc/self/maps", "r");
    assert_non_null(maps);
    size_t count = 0;
    for (char line[4096]; fgets(line, sizeof line, maps);) count += strstr(line, named) != NULL;
    fclose(maps);
    return count;
}

static size_t count_descriptors(void) {
    DIR *folder = opendir("/proc/self/fd");
    assert_non_null(folder);
    size_t count = 0;
    for (struct dirent *entry; (entry = readdir(folder));) count += entry->d_name[0] != '.';
    closedir(folder);
    return count - 1;
}

footprint footprint_now(void) {
    size_t segments = count_mappings("/memfd:shoal");
    return (footprint){heap_bytes(), count_mappings("/") - segments, segments, count_descriptors()};
}

void assert_flat(footprint before, footprint after, size_t slack_bytes) {
    if (after.heap_bytes > before.heap_bytes + slack_bytes)
        fail_msg("the heap grew from %zu to %zu bytes", before.heap_bytes, after.heap_bytes);
    if (after.mappings > before.mappings) fail_msg("%zu mappings became %zu", before.mappings, after.mappings);
    if (after.segments > before.segments + 2)
        fail_msg("%zu shared segments became %zu", before.segments, after.segments);
    if (after.descriptors > before.descriptors)
        fail_msg("%zu descriptors became %zu", before.descriptors, after.descriptors);
}
