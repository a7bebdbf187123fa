/* The queue in which receives wait for messages, and messages for receives: oldest first, searched by key in O(1).
 *
 * A search looks at the first few entries, which is where nearly all programs find their match. Only one that has to go
 * further builds a hash index, for the fields that it compares, and that is kept until the queue is next empty.
 * Entries are small and name each other by number, since a flooded receiver holds a million. A zeroed queue is empty.
 */
#ifndef SH_CORE_QUEUE_H
#define SH_CORE_QUEUE_H

#include "base/handles.h"

typedef struct sh_key {
    uint64_t context;
    int32_t source, tag;
} sh_key;

/* Which fields a search leaves out. */
typedef enum sh_pattern { SH_EXACT, SH_WITHOUT_SOURCE = 1, SH_WITHOUT_TAG = 2, SH_PATTERNS = 4 } sh_pattern;

/* What has arrived of a message that no receive has taken. */
typedef struct sh_arrival {
    size_t bytes;
    sh_handle handle; /* of a send that only offered it; otherwise zero */
    uint64_t loan;
    struct sh_held *held; /* its bytes and fingerprint; null for an offer without one */
} sh_arrival;

/* Entry numbers start at one; zero is none. Lists are circular. */
typedef struct sh_chain {
    uint32_t next, previous;
} sh_chain;

typedef struct sh_entry {
    sh_chain by_age;
    sh_key key;
    union {
        struct sh_transfer *receive;
        sh_arrival arrival;
    };
} sh_entry;

typedef struct sh_index {
    uint32_t *buckets; /* the oldest entry in each */
    sh_chain *chains;  /* by entry */
} sh_index;

typedef struct sh_queue {
    sh_entry *entries;
    uint32_t oldest, first_free;
    uint32_t count, used, capacity;
    unsigned indexed; /* a bit for each pattern */
    sh_index indexes[SH_PATTERNS];
} sh_queue;

/* Adds an entry as the newest, for the caller to fill in. Adding or removing may move all entries. */
uint32_t sh_queue_add(sh_queue *queue, sh_key key);
void sh_queue_remove(sh_queue *queue, uint32_t number);

/* The oldest entry whose key equals this one in the pattern's fields. */
uint32_t sh_queue_find(sh_queue *queue, sh_key key, sh_pattern pattern);

void sh_queue_destroy(sh_queue *queue);

static inline uint32_t sh_queue_after(const sh_queue *queue, uint32_t number) {
    uint32_t next = queue->entries[number].by_age.next;
    return next == queue->oldest ? 0 : next;
}

#endif
