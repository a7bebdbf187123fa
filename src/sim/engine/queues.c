#include "sim/engine/queues.h"

#include "base/memory.h"

#include <string.h>

/* Ranks that do the same as their neighbours get neighbouring buckets, which spares the cache in a large job. */
static sh_link *bucket_of(const sh_queues *queues, sh_key key) {
    const uint64_t odd = 0x9e3779b97f4a7c15U;
    uint64_t pattern = ((uint64_t)(uint32_t)(key.from - key.to) << 32 | (uint32_t)key.tag) * odd;
    pattern = (pattern ^ pattern >> 32 ^ (uint32_t)key.queue) * odd >> 32;
    return &queues->buckets[(2 * (pattern + (uint32_t)key.to) + (key.queue & 1)) & (queues->bucket_count - 1)];
}

void sh_queues_init(sh_queues *queues, size_t expected) {
    *queues = (sh_queues){.bucket_count = 64};
    while (queues->bucket_count < 2 * expected) queues->bucket_count *= 2;
    queues->buckets = sh_reallocate(NULL, queues->bucket_count, sizeof(sh_link));
    for (size_t i = 0; i < queues->bucket_count; i++) sh_list_init(&queues->buckets[i]);
}

void sh_queues_destroy(sh_queues *queues) { free(queues->buckets); }

static void grow(sh_queues *queues) {
    sh_queues old = *queues;
    sh_queues_init(queues, old.bucket_count);
    for (size_t i = 0; i < old.bucket_count; i++)
        SH_LIST_EACH (link, &old.buckets[i])
            sh_list_append(bucket_of(queues, SH_CONTAINER_OF(link, sh_queued, link)->key), link);
    queues->count = old.count;
    sh_queues_destroy(&old);
}

void sh_queues_append(sh_queues *queues, sh_queued *item) {
    if (++queues->count > queues->bucket_count) grow(queues);
    sh_list_append(bucket_of(queues, item->key), &item->link);
}

sh_queued *sh_queues_oldest(const sh_queues *queues, sh_key key) {
    sh_link *bucket = bucket_of(queues, key);
    for (sh_link *link = bucket->next; link != bucket; link = link->next) {
        sh_queued *item = SH_CONTAINER_OF(link, sh_queued, link);
        if (memcmp(&item->key, &key, sizeof key) == 0) return item;
    }
    return NULL;
}
