/* The queue in which receives wait for messages, and messages for receives: oldest first, searched by key in O(1).
 *
 * A search looks at the first few entries, which is where nearly all programs find their match. Only one that has to go
 * further builds a hash index, for the fields that it compares, and that is kept until the queue is next empty.
 * Entries are small and name each other by number, since a flooded receiver holds a million, which is also why
 * the index is not an sh_map. A zeroed queue is empty. */
#ifndef SH_P2P_MATCH_QUEUE_H
#define SH_P2P_MATCH_QUEUE_H

#include "base/handles.h"

typedef struct sh_match_key {
    uint64_t context;
    int32_t source, tag;
} sh_match_key;

/* Which fields a search leaves out. */
typedef enum sh_pattern { SH_EXACT, SH_WITHOUT_SOURCE = 1, SH_WITHOUT_TAG = 2, SH_PATTERNS = 4 } sh_pattern;

/* What has arrived of a message that no receive has taken. */
typedef struct sh_arrival {
    size_t bytes;
    sh_handle handle;                /* of the send, in a rendezvous; otherwise zero */
    uint64_t source_address;         /* see single_copy.c */
    struct sh_unexpected_data *data; /* its bytes and label; null for a rendezvous without a label */
} sh_arrival;

/* Entry numbers start at one; zero is none. Lists are circular. */
typedef struct sh_match_chain {
    uint32_t next, previous;
} sh_match_chain;

typedef struct sh_match_entry {
    sh_match_chain by_age;
    sh_match_key key;
    union {
        struct sh_transfer *receive;
        sh_arrival arrival;
    };
} sh_match_entry;

typedef struct sh_match_index {
    uint32_t *buckets;      /* the oldest entry in each */
    sh_match_chain *chains; /* by entry */
} sh_match_index;

typedef struct sh_match_queue {
    sh_match_entry *entries;
    uint32_t oldest, first_free;
    uint32_t count, used, capacity;
    unsigned indexed; /* a bit for each pattern */
    sh_match_index indexes[SH_PATTERNS];
} sh_match_queue;

/* Adds an entry as the newest, for the caller to fill in. Adding or removing may move all entries. */
uint32_t sh_match_queue_add(sh_match_queue *queue, sh_match_key key);
void sh_match_queue_remove(sh_match_queue *queue, uint32_t number);

/* The oldest entry whose key equals this one in the pattern's fields. */
uint32_t sh_match_queue_find(sh_match_queue *queue, sh_match_key key, sh_pattern pattern);

void sh_match_queue_destroy(sh_match_queue *queue);

static inline uint32_t sh_match_queue_after(const sh_match_queue *queue, uint32_t number) {
    uint32_t next = queue->entries[number].by_age.next;
    return next == queue->oldest ? 0 : next;
}

#endif
