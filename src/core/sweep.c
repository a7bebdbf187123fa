/* Withdrawing many transfers at once. Each withdrawal runs its owner's callback, which may end and free any other, so
 * a transfer that ends during a sweep is struck off its list. */
#include "base/memory.h"
#include "core/post.h"

typedef struct transfers {
    sh_transfer **items;
    size_t count, capacity;
} transfers;

static void add(transfers *list, sh_transfer *transfer) {
    list->items = sh_grow(list->items, &list->capacity, list->count + 1, sizeof(sh_transfer *));
    list->items[list->count++] = transfer;
}

static transfers all_under_way(sh_post *post) {
    transfers all = {0};
    for (uint32_t number = post->posted.oldest; number; number = sh_queue_after(&post->posted, number))
        add(&all, post->posted.entries[number].receive);
    SH_LIST_EACH (link, &post->matched) add(&all, SH_CONTAINER_OF(link, sh_transfer, link));
    SH_LIST_EACH (link, &post->probes) add(&all, SH_CONTAINER_OF(link, sh_transfer, link));
    SH_LIST_EACH (backlog, &post->backlogs)
        SH_LIST_EACH (link, &SH_CONTAINER_OF(backlog, sh_backlog, link)->sends)
            add(&all, SH_CONTAINER_OF(link, sh_transfer, link));
    for (size_t index = 0; index < post->handles.count; index++) {
        sh_transfer *send = post->handles.entries[index].object;
        if (send && (send->stage == SH_STAGE_OFFERED || send->stage == SH_STAGE_RECALLING)) add(&all, send);
    }
    return all;
}

void sh_post_visit(sh_post *post, void (*visit)(void *context, sh_transfer *transfer), void *context) {
    transfers all = all_under_way(post);
    for (size_t at = 0; at < all.count; at++) visit(context, all.items[at]);
    free(all.items);
}

struct sh_sweep {
    sh_sweep *outer; /* a callback may begin another */
    transfers all;   /* by address */
    bool *ended;
};

static int compare_addresses(const void *left, const void *right) {
    uintptr_t a = (uintptr_t) * (sh_transfer *const *)left, b = (uintptr_t) * (sh_transfer *const *)right;
    return (a > b) - (a < b);
}

void sh_sweep_strike(sh_sweep *sweep, const sh_transfer *transfer) {
    for (; sweep; sweep = sweep->outer) {
        sh_transfer **found =
            bsearch(&transfer, sweep->all.items, sweep->all.count, sizeof(sh_transfer *), compare_addresses);
        if (found) sweep->ended[found - sweep->all.items] = true;
    }
}

void sh_post_withdraw_if(sh_post *post, bool (*condemned)(const sh_transfer *, const void *), const void *context,
                         shoal_status status) {
    transfers all = all_under_way(post);
    if (!all.items) return;
    qsort(all.items, all.count, sizeof(sh_transfer *), compare_addresses);
    char *cause = sh_duplicate_text(sh_error_text());
    sh_sweep sweep = {post->sweep, all, sh_allocate_zeroed(all.count, sizeof(bool))};
    post->sweep = &sweep;
    for (size_t at = 0; at < all.count; at++)
        if (!sweep.ended[at] && condemned(all.items[at], context))
            sh_request_withdraw(&all.items[at]->request, sh_fail(status, "%s", cause));
    post->sweep = sweep.outer;
    free(sweep.ended);
    free(all.items);
    free(cause);
}
