#include "p2p/match_queue.h"

#include "base/hash.h"
#include "base/memory.h"

enum { FIRST_CAPACITY = 64, KEPT_CAPACITY = 4096, LOOKED_AT_FIRST = 8, ENTRIES_A_BUCKET = 2 };

/* A list's links, wherever they lie: in the entries or in an index. */
typedef struct links {
    char *base;
    size_t stride;
} links;

SH_INLINE sh_match_chain *chain_of(links all, uint32_t number) {
    return (sh_match_chain *)(void *)(all.base + number * all.stride);
}
SH_INLINE links by_age(const sh_match_queue *queue) {
    return (links){(char *)&queue->entries->by_age, sizeof(sh_match_entry)};
}
SH_INLINE links by_bucket(const sh_match_index *index) {
    return (links){(char *)index->chains, sizeof(sh_match_chain)};
}

SH_INLINE void append(links all, uint32_t *oldest, uint32_t number) {
    if (!*oldest) {
        *oldest = number;
        *chain_of(all, number) = (sh_match_chain){number, number};
        return;
    }
    uint32_t newest = chain_of(all, *oldest)->previous;
    *chain_of(all, number) = (sh_match_chain){*oldest, newest};
    chain_of(all, newest)->next = chain_of(all, *oldest)->previous = number;
}

SH_INLINE void unlink_from(links all, uint32_t *oldest, uint32_t number) {
    sh_match_chain chain = *chain_of(all, number);
    chain_of(all, chain.previous)->next = chain.next;
    chain_of(all, chain.next)->previous = chain.previous;
    if (*oldest == number) *oldest = chain.next == number ? 0 : chain.next;
}

static uint32_t *bucket_of(const sh_match_queue *queue, sh_match_key key, sh_pattern pattern) {
    if (pattern & SH_WITHOUT_SOURCE) key.source = 0;
    if (pattern & SH_WITHOUT_TAG) key.tag = 0;
    return &queue->indexes[pattern].buckets[sh_hash(&key, sizeof key, 0) & (queue->capacity / ENTRIES_A_BUCKET - 1)];
}

static void index_entry(sh_match_queue *queue, sh_pattern pattern, uint32_t number) {
    append(by_bucket(&queue->indexes[pattern]), bucket_of(queue, queue->entries[number].key, pattern), number);
}

static void build_index(sh_match_queue *queue, sh_pattern pattern) {
    queue->indexes[pattern].buckets = sh_allocate_zeroed(queue->capacity / ENTRIES_A_BUCKET, sizeof(uint32_t));
    queue->indexes[pattern].chains = sh_allocate(queue->capacity * sizeof(sh_match_chain));
    queue->indexed |= 1U << pattern;
    for (uint32_t number = queue->oldest; number; number = sh_match_queue_after(queue, number))
        index_entry(queue, pattern, number);
}

static void drop_indexes(sh_match_queue *queue) {
    for (sh_pattern pattern = 0; pattern < SH_PATTERNS; pattern++) {
        free(queue->indexes[pattern].buckets);
        free(queue->indexes[pattern].chains);
        queue->indexes[pattern] = (sh_match_index){0};
    }
    queue->indexed = 0;
}

SH_NOINLINE static uint32_t fresh_entry(sh_match_queue *queue) {
    if (queue->used + 1 >= queue->capacity) {
        drop_indexes(queue);
        queue->capacity = queue->capacity ? 2 * queue->capacity : FIRST_CAPACITY;
        queue->entries = sh_reallocate(queue->entries, queue->capacity, sizeof *queue->entries);
    }
    return ++queue->used;
}

SH_NOINLINE static void add_to_indexes(sh_match_queue *queue, uint32_t number) {
    for (sh_pattern pattern = 0; pattern < SH_PATTERNS; pattern++)
        if (queue->indexed >> pattern & 1) index_entry(queue, pattern, number);
}

SH_NOINLINE static void remove_from_indexes(sh_match_queue *queue, uint32_t number) {
    for (sh_pattern pattern = 0; pattern < SH_PATTERNS; pattern++)
        if (queue->indexed >> pattern & 1)
            unlink_from(by_bucket(&queue->indexes[pattern]), bucket_of(queue, queue->entries[number].key, pattern),
                        number);
    if (queue->count == 1) drop_indexes(queue);
}

uint32_t sh_match_queue_add(sh_match_queue *queue, sh_match_key key) {
    uint32_t number = queue->first_free;
    if (SH_LIKELY(number))
        queue->first_free = queue->entries[number].by_age.next;
    else
        number = fresh_entry(queue);
    queue->entries[number].key = key;
    append(by_age(queue), &queue->oldest, number);
    queue->count++;
    if (SH_UNLIKELY(queue->indexed)) add_to_indexes(queue, number);
    return number;
}

void sh_match_queue_remove(sh_match_queue *queue, uint32_t number) {
    if (SH_UNLIKELY(queue->indexed)) remove_from_indexes(queue, number);
    unlink_from(by_age(queue), &queue->oldest, number);
    queue->entries[number].by_age.next = queue->first_free;
    queue->first_free = number;
    if (--queue->count == 0 && SH_UNLIKELY(queue->capacity > KEPT_CAPACITY)) sh_match_queue_destroy(queue);
}

SH_INLINE bool agrees(const sh_match_key *a, const sh_match_key *b, sh_pattern pattern) {
    return a->context == b->context && (pattern & SH_WITHOUT_SOURCE || a->source == b->source) &&
           (pattern & SH_WITHOUT_TAG || a->tag == b->tag);
}

SH_NOINLINE static uint32_t look_up(sh_match_queue *queue, sh_match_key key, sh_pattern pattern) {
    if (!(queue->indexed >> pattern & 1)) build_index(queue, pattern);
    uint32_t oldest = *bucket_of(queue, key, pattern), number = oldest;
    while (number && !agrees(&queue->entries[number].key, &key, pattern)) {
        number = queue->indexes[pattern].chains[number].next;
        if (number == oldest) return 0;
    }
    return number;
}

uint32_t sh_match_queue_find(sh_match_queue *queue, sh_match_key key, sh_pattern pattern) {
    uint32_t number = queue->oldest;
    for (int seen = 0; number && seen < LOOKED_AT_FIRST; seen++, number = sh_match_queue_after(queue, number))
        if (agrees(&queue->entries[number].key, &key, pattern)) return number;
    return number ? look_up(queue, key, pattern) : 0;
}

void sh_match_queue_destroy(sh_match_queue *queue) {
    drop_indexes(queue);
    free(queue->entries);
    *queue = (sh_match_queue){0};
}
