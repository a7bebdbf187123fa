#include "sim/readers/census.h"

#include "base/hash.h"
#include "base/memory.h"

/* In the place of a source or a tag: sums over all of them, over sendRecv, and a rank's calls of Startall. */
enum { EVERY = INT32_MIN, IN_EXCHANGES, IN_STARTALL };

typedef struct message_count {
    int64_t sends, receives;
    int64_t doubtful; /* receives from any process or from none, which are not among the others */
} message_count;

static uint64_t key_of(int from, int to, int tag) { return sh_hash((int[]){from, to, tag}, 3 * sizeof(int), 0); }

static message_count count_of(const sh_census *census, int from, int to, int tag) {
    const message_count *count = sh_map_find(&census->counts, key_of(from, to, tag));
    return count ? *count : (message_count){0};
}

static void add(sh_census *census, int from, int to, int tag, message_count more) {
    uint64_t key = key_of(from, to, tag);
    message_count *count = sh_map_find(&census->counts, key);
    if (!count) sh_map_put(&census->counts, key, count = sh_allocate_zeroed(1, sizeof *count));
    *count =
        (message_count){count->sends + more.sends, count->receives + more.receives, count->doubtful + more.doubtful};
}

static void add_message(sh_census *census, const sh_sim_task *task, int from, int to, message_count one) {
    if (from == SH_NOBODY || to == SH_NOBODY || task->tag < SH_ANY_TAG) return;
    if (task->type == SH_TASK_EXCHANGE) add(census, from, to, IN_EXCHANGES, one);
    add(census, from, to, task->tag, one);
    add(census, from, to, EVERY, one);
    add(census, EVERY, to, task->tag, one);
    add(census, EVERY, to, EVERY, one);
}

static bool sends(const sh_sim_task *task) { return task->type == SH_TASK_SEND || task->type == SH_TASK_EXCHANGE; }
static bool receives(const sh_sim_task *task) {
    return task->type == SH_TASK_RECEIVE || task->type == SH_TASK_EXCHANGE;
}

/* A cheap look, after which most traces need no counting. */
static void preview(sh_census *census, int rank, const sh_parsed_action *parsed) {
    const sh_sim_task *task = &parsed->task;
    census->has_doubts |= parsed->any_or_none || parsed->starts_all || task->type == SH_TASK_EXCHANGE;
    if (sends(task) && task->to != SH_NOBODY) census->imbalance += key_of(rank, task->to, task->tag);
    if (receives(task) && task->from != SH_NOBODY) census->imbalance -= key_of(task->from, rank, task->tag);
}

static void count_action(sh_census *census, int rank, const sh_parsed_action *parsed) {
    const sh_sim_task *task = &parsed->task;
    if (parsed->starts_all) add(census, rank, rank, IN_STARTALL, (message_count){.sends = 1});
    if (sends(task)) add_message(census, task, rank, task->to, (message_count){.sends = 1});
    if (receives(task))
        add_message(census, task, task->from, rank, (message_count){0, !parsed->any_or_none, parsed->any_or_none});
}

static int64_t surplus(message_count count) { return count.sends - count.receives; }

static unsigned choose_any_or_none(const sh_census *census, int rank, sh_sim_task *task) {
    message_count all = count_of(census, EVERY, rank, EVERY);
    message_count tagged = task->tag == SH_ANY_TAG ? all : count_of(census, EVERY, rank, task->tag);
    if (surplus(all) > 0 && surplus(tagged) > 0) return surplus(tagged) < tagged.doubtful ? SH_GAP_ANY_OR_NONE : 0;
    task->from = SH_NOBODY;
    return 0;
}

/* Whether the two ends disagree about how many messages have this tag, with no wildcard to explain it. */
static bool is_unmatched(const sh_census *census, int from, int to, int tag) {
    if (from < 0 || to < 0 || tag < 0 || surplus(count_of(census, from, to, tag)) == 0) return false;
    message_count wild = count_of(census, SH_ANY_RANK, to, EVERY);
    if (wild.doubtful && surplus(count_of(census, EVERY, to, EVERY)) >= wild.doubtful) return false;
    return !wild.receives && !count_of(census, from, to, SH_ANY_TAG).receives;
}

static bool has_lost_tag(const sh_census *census, int from, int to) {
    message_count exchanged = count_of(census, from, to, IN_EXCHANGES);
    return (exchanged.sends || exchanged.receives) && surplus(count_of(census, from, to, EVERY)) == 0;
}

/* Whether the other end of the task's send, or receive, is missing. */
static bool is_alone(const sh_census *census, const sh_sim_task *task, int from, int to, bool is_send) {
    int peer = is_send ? to : from;
    message_count tagged = count_of(census, from, to, task->tag), exchanged = count_of(census, from, to, IN_EXCHANGES);
    if (count_of(census, peer, peer, IN_STARTALL).sends && !(is_send ? tagged.receives : tagged.sends)) return true;
    return task->type == SH_TASK_EXCHANGE && task->from != task->to &&
           surplus(count_of(census, from, to, EVERY)) == (is_send ? exchanged.sends : -exchanged.receives);
}

static bool complete_end(const sh_census *census, sh_sim_task *task, int from, int to, bool is_send) {
    if (!is_unmatched(census, from, to, task->tag)) return false;
    if (!has_lost_tag(census, from, to)) return !task->probes && is_alone(census, task, from, to, is_send);
    task->tag = 0;
    return false;
}

static unsigned complete_action(const sh_census *census, int rank, sh_parsed_action *parsed) {
    sh_sim_task *task = &parsed->task;
    if (parsed->any_or_none) return choose_any_or_none(census, rank, task);
    if (task->tag < SH_ANY_TAG) return 0;
    if (task->type == SH_TASK_WAIT || task->type == SH_TASK_TEST)
        complete_end(census, task, task->from, task->to, false);
    task->sends_alone = sends(task) && complete_end(census, task, rank, task->to, true);
    task->receives_alone = receives(task) && complete_end(census, task, task->from, rank, false);
    return task->sends_alone || task->receives_alone ? SH_GAP_PEER_CALLS : 0;
}

unsigned sh_census_see(sh_census *census, int rank, sh_parsed_action *parsed) {
    if (census->stage == SH_CENSUS_PREVIEWING) preview(census, rank, parsed);
    if (census->stage == SH_CENSUS_COUNTING) count_action(census, rank, parsed);
    return census->stage == SH_CENSUS_TAKEN ? complete_action(census, rank, parsed) : 0;
}

bool sh_census_end_pass(sh_census *census) {
    if (census->stage == SH_CENSUS_COUNTING)
        census->stage = SH_CENSUS_TAKEN;
    else
        census->stage = census->has_doubts && census->imbalance ? SH_CENSUS_COUNTING : SH_CENSUS_UNNEEDED;
    return census->stage == SH_CENSUS_COUNTING;
}
