/* Many first-in, first-out queues in one hash table, so that a match costs the same however many requests wait. */
#ifndef SH_SIM_ENGINE_QUEUES_H
#define SH_SIM_ENGINE_QUEUES_H

#include "base/list.h"

typedef struct sh_key {
    int from, to, tag;
    int queue; /* even and odd queues never share a bucket, so a long one is not searched for its opposite */
} sh_key;

typedef struct sh_queued {
    sh_link link;
    sh_key key;
} sh_queued;

typedef struct sh_queues {
    sh_link *buckets;
    size_t count, bucket_count;
} sh_queues;

void sh_queues_init(sh_queues *queues, size_t expected);
void sh_queues_destroy(sh_queues *queues);

void sh_queues_append(sh_queues *queues, sh_queued *item);

/* Null if that queue is empty. */
sh_queued *sh_queues_oldest(const sh_queues *queues, sh_key key);

static inline void sh_queues_remove(sh_queues *queues, sh_queued *item) {
    sh_list_remove(&item->link);
    queues->count--;
}

#endif
