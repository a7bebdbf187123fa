/* What a process holds, for tests that it holds no more after much work than after a little. */
#ifndef SH_TESTS_STRESS_FOOTPRINT_H
#define SH_TESTS_STRESS_FOOTPRINT_H

#include <stddef.h>

typedef struct footprint {
    size_t heap_bytes; /* allocated and not freed */
    size_t mappings;   /* of files; an allocator's own come and go */
    size_t segments;   /* of the host's shared memory, each of which doubles it */
    size_t descriptors;
} footprint;

footprint footprint_now(void);

/* Fails the test if there are more mappings or descriptors, or if the heap has grown by more than the slack. The shared
 * heap may still double twice, as more collectives happen to be under way at once. */
void assert_flat(footprint before, footprint after, size_t slack_bytes);

#endif
