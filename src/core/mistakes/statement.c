/* Makes a rank's statement from its requests. Its size is bounded by the job's, however many requests there are. */
#include "core/mistakes/statement.h"

#include "base/memory.h"
#include "core/post.h"
#include "core/runner.h"
#include "trace/text.h"

#include <sys/stat.h>

/* After the first few needs of a head, one is kept only if it names a new peer. The other limits are on items. */
enum { PLAIN_NEEDS = 8, MOST_OTHER_NEEDS = 64, MOST_COUNTS = 64 };

typedef struct draft {
    sh_rank *rank;
    sh_item *items;
    size_t count, capacity;
    char *pool;
    size_t pool_bytes, pool_capacity;
    size_t head;
    bool is_incomplete; /* the head has a need that is left out */
    size_t *named_by;   /* by peer: the last head that named it, plus one */
    size_t other_needs; /* of the head, that name no single peer */
    bool is_parting;
} draft;

static uint32_t add_to_pool(draft *draft, const void *data, size_t bytes) {
    size_t start = draft->pool_bytes, room = sh_round_up(bytes, sizeof(uint64_t));
    draft->pool = sh_grow(draft->pool, &draft->pool_capacity, draft->pool_bytes += room, 1);
    memset(draft->pool + start, 0, room);
    memcpy(draft->pool + start, data, bytes);
    return (uint32_t)start;
}

/* Statements are compared as bytes, so padding is cleared too. */
static sh_item *add_item(draft *draft, sh_item_kind kind, const sh_group *group) {
    draft->items = sh_grow(draft->items, &draft->capacity, draft->count + 1, sizeof(sh_item));
    sh_item *item = memset(&draft->items[draft->count], 0, sizeof *item);
    item->kind = (uint8_t)kind;
    if (group) item->group = sh_group_id_of(group);
    if (kind > SH_ITEM_COUNT) {
        draft->items[draft->head].needs++;
    } else {
        draft->head = draft->count;
        draft->is_incomplete = false;
        draft->other_needs = 0;
    }
    draft->count++;
    return item;
}

static uint32_t add_name(draft *draft, const sh_group *group) {
    sh_text name = {0};
    if (group->name && group->noun)
        sh_text_add(&name, "%s \"%s\" of %s", group->noun, group->name, sh_group_name(group->owner));
    else
        sh_text_add(&name, "%s", sh_group_name(group));
    uint32_t start = add_to_pool(draft, name.bytes, name.length + 1);
    free(name.bytes);
    return start;
}

static sh_item_set add_set(draft *draft, const sh_members *members, int start, int count) {
    sh_item_set set = {sh_members_at(members, start), members->stride, count, 0};
    if (members->ranks) set.list = add_to_pool(draft, members->ranks + start, (size_t)count * sizeof(int));
    return set;
}

static bool is_news(draft *draft, int peer) {
    bool is_named = draft->named_by[peer] == draft->head + 1;
    draft->named_by[peer] = draft->head + 1;
    return !is_named || draft->items[draft->head].needs < PLAIN_NEEDS;
}

static void add_member(void *context, int peer) {
    draft *draft = context;
    if (is_news(draft, peer)) add_item(draft, SH_ITEM_MEMBER, NULL)->peer = peer;
}

static void add_collective_work(draft *draft, const sh_group *group) {
    const sh_operation *operation = SH_CONTAINER_OF(group->operations.next, sh_operation, link);
    const sh_collective *shape = &operation->arguments.shape;
    sh_item *work = add_item(draft, SH_ITEM_WORK, group);
    bool is_root = shape->root == group->team.rank, has_data = shape->bytes && !shape->order;
    bool joins_all = shape->kind == SH_ALLREDUCE || shape->kind == SH_ALLGATHER || shape->kind == SH_ALLTOALL ||
                     (is_root && (shape->kind == SH_REDUCE || shape->kind == SH_GATHER));
    work->leads_on = group->leads_on;
    work->needs_all =
        !group->team.first_side && !shape->coordinator && (shape->kind == SH_BARRIER || (joins_all && has_data));
    if (work->needs_all) work->set = add_set(draft, group->members, 0, group->team.size);
    work->number = group->ledger.count - sh_operation_is_noted(operation);
    memcpy(work->words, sh_operation_summary(operation).words, sizeof work->words);
    work->tag = operation->progress; /* so that a short cut's step changes the statement */
    sh_operation_list_needs(operation, add_member, draft);
}

static void add_relay(void *context, sh_transfer *transfer) {
    draft *draft = context;
    const sh_group *group = transfer->request.group;
    if (!group->relays || transfer->context != group->context) return;
    sh_item *work = add_item(draft, SH_ITEM_WORK, group);
    work->leads_on = group->leads_on;
    work->number = UINT64_MAX;
    if (sh_transfer_needs_peer(transfer)) add_member(draft, transfer->peer);
}

static void add_transfer(draft *draft, const sh_transfer *transfer) {
    const sh_group *group = transfer->request.group;
    const sh_team *team = &group->team;
    bool is_wild = transfer->peer == SH_ANY_SOURCE;
    if (!is_wild && !group->relays && !is_news(draft, transfer->peer)) return;
    sh_item *item = add_item(draft, transfer->request.kind == SH_REQUEST_SEND ? SH_ITEM_SEND : SH_ITEM_RECEIVE, group);
    item->name = add_name(draft, group);
    item->relayed = group->relays;
    item->peer = is_wild ? SH_WAITS_ANY : transfer->peer;
    item->tag = group->noun || group->relays  ? SH_WAITS_NONE
                : transfer->tag == SH_ANY_TAG ? SH_WAITS_ANY
                                              : transfer->tag;
    /* With two sides, the other one. */
    int start = team->rank < team->first_side ? team->first_side : 0;
    int end = team->first_side && team->rank >= team->first_side ? team->first_side : team->size;
    if (is_wild)
        item->set = add_set(draft, group->members, start, end - start);
    else
        item->member = sh_members_find(group->members, transfer->peer) - start;
}

static bool repeats_last(const draft *draft, const sh_group *group, sh_item_kind kind) {
    const sh_item *last = &draft->items[draft->count - 1];
    return draft->items[draft->head].needs >= PLAIN_NEEDS && last->kind == kind &&
           last->group.context == group->context && (kind == SH_ITEM_COLLECTIVE || last->peer == SH_WAITS_ANY);
}

/* Whether a need that names no single peer is to be added. */
static bool admits(draft *draft, const sh_group *group, sh_item_kind kind) {
    if (repeats_last(draft, group, kind)) return false;
    draft->is_incomplete |= draft->other_needs == MOST_OTHER_NEEDS;
    return draft->other_needs < MOST_OTHER_NEEDS && ++draft->other_needs;
}

static void add_request(void *context, const sh_request *request) {
    draft *draft = context;
    const sh_group *group = request ? request->group : NULL;
    if (!group || request->done || (request->kind == SH_REQUEST_FOREIGN && !group->explain)) {
        draft->is_incomplete = true;
    } else if (request->kind == SH_REQUEST_FOREIGN) {
        bool any = group->explain(group, request, add_request, draft);
        draft->items[draft->head].any |= any;
    } else if (request->kind == SH_REQUEST_COLLECTIVE) {
        draft->is_parting |= group->is_farewell;
        if (!admits(draft, group, SH_ITEM_COLLECTIVE)) return;
        sh_item *item = add_item(draft, SH_ITEM_COLLECTIVE, group);
        item->name = add_name(draft, group);
        memcpy(item->words, sh_operation_summary(SH_CONTAINER_OF(request, sh_operation, request)).words,
               sizeof item->words);
    } else {
        const sh_transfer *transfer = SH_CONTAINER_OF(request, sh_transfer, request);
        if (!sh_transfer_needs_peer(transfer))
            draft->is_incomplete = true;
        else if (transfer->peer != SH_ANY_SOURCE || admits(draft, group, SH_ITEM_RECEIVE))
            add_transfer(draft, transfer);
    }
}

/* Says whether the thread can go on by itself. */
static bool add_wait(draft *draft, const sh_sleeper *sleeper) {
    const sh_caller *caller = sleeper->caller;
    add_item(draft, SH_ITEM_WAIT, NULL)->any = sleeper->any;
    for (size_t at = 0; at < sleeper->count; at++)
        if (sleeper->requests[at]) add_request(draft, sleeper->requests[at]);
    return caller->deadline_ns || caller->cancelled || sleeper->verdict || draft->items[draft->head].needs == 0 ||
           (draft->items[draft->head].any && draft->is_incomplete);
}

/* Threads of other libraries count too, which errs on the safe side. */
static bool has_other_threads(const sh_rank *rank, size_t waiting) {
    struct stat tasks;
    size_t own = rank->network != NULL, dots = 2;
    return rank->threaded && (stat("/proc/self/task", &tasks) != 0 || tasks.st_nlink != dots + own + waiting);
}

static void add_counts(draft *draft) {
    size_t counts = 0;
    SH_LIST_EACH (link, &draft->rank->groups) {
        const sh_group *group = SH_CONTAINER_OF(link, sh_group, link);
        if (group->broken || !sh_list_is_empty(&group->operations) || group->team.size == 1) continue;
        if (counts++ == MOST_COUNTS) return;
        add_item(draft, SH_ITEM_COUNT, group)->number = group->ledger.count;
    }
}

static sh_statement *seal(draft *draft) {
    size_t item_bytes = draft->count * sizeof(sh_item), bytes = sizeof(sh_statement) + item_bytes + draft->pool_bytes;
    sh_statement *statement = sh_allocate_zeroed(1, bytes);
    statement->bytes = (uint32_t)bytes;
    statement->item_count = (uint32_t)draft->count;
    memcpy(statement->items, draft->items, item_bytes);
    memcpy(statement->items + draft->count, draft->pool, draft->pool_bytes);
    free(draft->items);
    free(draft->pool);
    free(draft->named_by);
    return statement;
}

sh_statement *sh_statement_make(sh_rank *rank, const sh_link *sleepers) {
    draft draft = {.rank = rank, .named_by = sh_allocate_zeroed((size_t)rank->job.size, sizeof(size_t))};
    add_to_pool(&draft, "", 1); /* so that nothing else is at zero */
    SH_LIST_EACH (link, &rank->busy_groups) add_collective_work(&draft, SH_CONTAINER_OF(link, sh_group, busy_link));
    sh_post_visit(rank->post, add_relay, &draft);
    bool is_free = sh_deaths_are_pending(rank);
    size_t waiting = 0;
    SH_LIST_EACH (link, sleepers) {
        is_free |= add_wait(&draft, SH_CONTAINER_OF(link, sh_sleeper, link));
        waiting++;
    }
    add_counts(&draft);
    sh_statement *statement = seal(&draft);
    const sh_caller *caller = SH_CONTAINER_OF(sleepers->next, sh_sleeper, link)->caller;
    statement->place = sh_place_of_site(sh_site_of(caller));
    statement->is_final = rank->finalizing;
    statement->is_parting = draft.is_parting && waiting == 1;
    statement->is_free = !rank->finalizing && (is_free || has_other_threads(rank, waiting));
    return statement;
}

sh_need sh_statement_need(const sh_statement *statement, const sh_item *item) {
    sh_need need = {.kind = item->kind == SH_ITEM_SEND ? SH_NEED_SEND : SH_NEED_RECEIVE,
                    .group = sh_statement_pool(statement) + item->name,
                    .peer = item->peer,
                    .member = item->member,
                    .tag = item->tag};
    if (item->kind != SH_ITEM_COLLECTIVE) return need;
    sh_fingerprint_fields call = sh_fingerprint_unpack(item->words);
    need.kind = SH_NEED_COLLECTIVE;
    need.collective = sh_kind_name(call.kind);
    need.root = sh_kind_has_root(call.kind) && call.root >= 0 ? call.root : SH_WAITS_NONE;
    need.bytes = call.bytes == SH_BYTES_VARY ? 0 : call.bytes;
    return need;
}
