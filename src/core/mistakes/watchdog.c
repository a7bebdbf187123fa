/* The watchdog: what a rank does now and then in a long wait. It keeps its wait state and its status record up to date,
 * answers other ranks' deadlock detectors, and runs one itself if no lower rank does. */
#include "base/memory.h"
#include "core/mistakes/internal.h"
#include "core/mistakes/status_record.h"
#include "core/post.h"
#include "core/runner.h"

#include <stdio.h>
#include <unistd.h>

/* A rank runs the detector once it has waited this long, and one on a later host a few turns longer, by when it has
 * usually been probed. It then defers until probes have been missing for a while. */
static const uint64_t DETECT_AFTER_NS = 350 * SH_MILLISECOND_NS, HOST_TURN_NS = 150 * SH_MILLISECOND_NS;
static const uint64_t DEFERENCE_NS = 600 * SH_MILLISECOND_NS;
enum { MOST_HOST_TURNS = 6 };

/* A wait ends this long after its verdict, so that the others have theirs before they see what it does next. */
static const uint64_t VERDICT_PAUSE_NS = 100 * SH_MILLISECOND_NS;

/* A look at the other threads reads a file for each, and a pool may have hundreds. */
static const uint64_t THREADS_PERIOD_NS = 500 * SH_MILLISECOND_NS, DORMANT_AFTER_NS = 4 * SH_SECOND_NS;

static sh_status_record *own_record(const sh_rank *rank) {
    return sh_roster_status_record(rank->job.roster, rank->job.seat);
}

static sh_long_wait *wait_at(sh_link *link) { return SH_CONTAINER_OF(link, sh_long_wait, link); }
static sh_long_wait *oldest_wait(const sh_rank *rank) { return wait_at(rank->checker->waits.next); }

void sh_checker_open(sh_rank *rank) {
    sh_checker *checker = rank->checker = sh_allocate_zeroed(1, sizeof *checker);
    sh_list_init(&checker->sending);
    sh_list_init(&checker->arriving);
    sh_list_init(&checker->deferred);
    sh_list_init(&checker->waits);
}

void sh_checker_close(sh_rank *rank) {
    sh_checker *checker = rank->checker;
    sh_link *queues[] = {&checker->sending, &checker->arriving, &checker->deferred};
    for (size_t at = 0; at < SH_COUNT_OF(queues); at++)
        SH_LIST_EACH (link, queues[at]) free(SH_CONTAINER_OF(link, sh_check_message, link));
    sh_detector_destroy(checker->detector);
    free(checker->retired);
    free(checker);
}

static void forget_state(sh_checker *checker) {
    free(checker->state);
    checker->state = NULL;
    checker->due_ns = checker->threads_due_ns = 0;
    checker->threads_busy_ns = sh_now_ns();
}

sh_long_wait *sh_watchdog_enter(sh_rank *rank, sh_long_wait wait) {
    wait.serial = ++rank->checker->serials;
    wait.thread = gettid();
    sh_long_wait *entered = sh_duplicate(&wait, sizeof wait);
    sh_list_append(&rank->checker->waits, &entered->link);
    forget_state(rank->checker);
    return entered;
}

void sh_watchdog_leave(sh_rank *rank, sh_long_wait *wait) {
    sh_list_remove(&wait->link);
    free(wait->report);
    free(wait);
    forget_state(rank->checker);
    atomic_store_explicit(&own_record(rank)->updated_ns, 0, memory_order_relaxed);
}

/* The wait state */

/* That there are no other threads is never remembered, since a verdict may rest on it. */
static sh_other_threads look_at_threads(sh_checker *checker, uint64_t now_ns) {
    if (checker->threads != SH_THREADS_NONE && now_ns < checker->threads_due_ns) return checker->threads;
    pid_t *waiting = NULL;
    size_t count = 0, capacity = 0;
    SH_LIST_EACH (link, &checker->waits) {
        waiting = sh_grow(waiting, &capacity, count + 1, sizeof *waiting);
        waiting[count++] = wait_at(link)->thread;
    }
    sh_other_threads threads = sh_threads_besides(waiting, count);
    free(waiting);
    if (threads == SH_THREADS_BUSY) checker->threads_busy_ns = now_ns;
    if (threads == SH_THREADS_ASLEEP && now_ns >= checker->threads_busy_ns + DORMANT_AFTER_NS)
        threads = SH_THREADS_DORMANT;
    checker->threads_due_ns = now_ns + THREADS_PERIOD_NS;
    return checker->threads = threads;
}

static void write_status_record(const sh_rank *rank, const sh_wait_state *state) {
    const sh_item *wait = sh_wait_state_find(state, SH_ITEM_WAIT);
    const sh_caller *caller = oldest_wait(rank)->caller;
    size_t count = state->is_leaving ? 0 : wait->needs;
    sh_need *needs = sh_allocate_zeroed(count + 1, sizeof *needs);
    for (size_t at = 0; at < count; at++) needs[at] = sh_wait_state_need(state, wait + 1 + at);
    char *words = sh_waits_word(&(sh_waiter){.any = wait->any, .needs = needs, .need_count = count});
    const char *limit = caller->deadline_ns ? ", with a deadline" : caller->cancelled ? ", with a token" : "";
    sh_status_record *record = own_record(rank);
    atomic_fetch_add(&record->sequence, 1);
    sh_keep_order();
    record->since_ns = oldest_wait(rank)->since_ns;
    record->place = *(const sh_place *)sh_wait_state_pool(state, wait->label);
    snprintf(record->needs, sizeof record->needs, "%s%s", words, limit);
    atomic_fetch_add(&record->sequence, 1);
    free(words);
    free(needs);
}

static bool reads_the_same(const sh_wait_state *old, const sh_wait_state *state) {
    size_t skipped = offsetof(sh_wait_state, bytes);
    return old && old->bytes == state->bytes &&
           memcmp((const char *)old + skipped, (const char *)state + skipped, old->bytes - skipped) == 0;
}

static bool may_be_stuck(const sh_wait_state *state) {
    SH_EACH_HEAD (head, state)
        if (head->kind == SH_ITEM_WAIT && !head->may_end) return true;
    return false;
}

/* Moves all that can be moved, and gives the state a new version unless that was nothing and it reads the same. */
static void update_state(sh_rank *rank, uint64_t now_ns) {
    sh_checker *checker = rank->checker;
    sh_progress(rank);
    sh_operations_cross_check(rank);
    sh_other_threads threads = rank->threaded ? look_at_threads(checker, now_ns) : SH_THREADS_NONE;
    sh_wait_state *old = checker->state, *state = checker->state = sh_wait_state_make(rank, &checker->waits, threads);
    uint64_t strays, moves = sh_moves_of(rank, &strays);
    bool is_same = reads_the_same(old, state), holds = is_same && moves == checker->moves;
    state->version = holds ? old->version : ++checker->versions;
    state->exact_version = holds && strays == checker->strays ? old->exact_version : ++checker->versions;
    if (!is_same) write_status_record(rank, state);
    bool may_detect = may_be_stuck(state) && (!old || moves == checker->moves);
    atomic_store_explicit(&own_record(rank)->may_detect, may_detect, memory_order_relaxed);
    atomic_store_explicit(&own_record(rank)->updated_ns, now_ns, memory_order_relaxed);
    checker->moves = moves;
    checker->strays = strays;
    free(old);
}

/* Answers to a detector */

void sh_watchdog_on_probe(sh_rank *rank, const sh_check_message *message) {
    sh_checker *checker = rank->checker;
    if (message->peer < rank->job.rank)
        checker->defers_until_ns = sh_now_ns() + sh_probe_period_ns(rank) + DEFERENCE_NS;
    sh_check_send(rank, message->peer, SH_CHECK_WAIT_STATE, checker->state, checker->state->bytes);
}

/* What still waits for room will move as soon as its receiver looks, or some third rank does. */
void sh_watchdog_on_confirm(sh_rank *rank, const sh_check_message *message) {
    const sh_confirm *confirm = (const void *)message->body;
    const sh_wait_state *state = rank->checker->state;
    sh_acknowledge answer;
    memset(&answer, 0, sizeof answer);
    answer.round = confirm->round;
    answer.still_holds = confirm->version == state->version || confirm->version == state->exact_version;
    for (int peer = 0; peer < rank->job.size; peer++)
        if (confirm->involved[peer / 8] >> peer % 8 & 1)
            answer.still_holds &= sh_add_balance(rank, peer, &answer.balance);
    sh_history_copy_make(rank, confirm->group, &answer.history);
    sh_check_send(rank, message->peer, SH_CHECK_ACKNOWLEDGE, &answer, sizeof answer);
}

void sh_watchdog_on_verdict(sh_rank *rank, const sh_check_message *message) {
    const sh_finding *finding = (const void *)message->body;
    sh_checker *checker = rank->checker;
    SH_LIST_EACH (link, &checker->waits) {
        sh_long_wait *wait = wait_at(link);
        if (wait->serial != finding->serial || wait->verdict) continue;
        wait->verdict = finding->status;
        wait->report = sh_duplicate_text(finding->report);
        checker->failed_call = wait->caller->return_address;
        checker->another_reports = finding->reporter != rank->job.rank;
        checker->flushes_until_ns = sh_now_ns() + SH_SECOND_NS;
        sh_wake_threads(rank);
    }
}

void sh_watchdog_on_warning(sh_rank *rank, const sh_check_message *message) {
    const sh_finding *finding = (const void *)message->body;
    if (finding->reporter == rank->job.rank && !rank->checker->has_warned) sh_say("%s", finding->report);
    rank->checker->has_warned = true;
}

/* Detecting */

static bool may_detect(const sh_rank *rank, int seat, uint64_t now_ns) {
    const sh_status_record *record = sh_roster_status_record(rank->job.roster, seat);
    return sh_status_record_is_current(record, now_ns) &&
           atomic_load_explicit(&record->may_detect, memory_order_relaxed);
}

static bool should_detect(const sh_rank *rank, uint64_t now_ns) {
    const sh_job *job = &rank->job;
    uint64_t turns = 0;
    for (int host = sh_job_host_of(job, job->rank); host && turns < MOST_HOST_TURNS; host /= 2) turns++;
    if (now_ns < rank->checker->defers_until_ns ||
        now_ns < oldest_wait(rank)->since_ns + DETECT_AFTER_NS + turns * HOST_TURN_NS)
        return false;
    int first = 0;
    while (first <= job->seat && !may_detect(rank, first, now_ns)) first++;
    return first == job->seat;
}

static bool nothing_is_in_flight(const sh_rank *rank) {
    uint64_t balance = 0;
    const sh_rank *each = rank;
    do {
        for (int peer = 0; peer < rank->job.size; peer++)
            if (!sh_add_balance(each, peer, &balance)) return false;
    } while ((each = each->sibling) != rank);
    return balance == 0;
}

/* The thread that drives every rank is here, so no other can make a call. Only data in flight can end the wait. */
static void detect_among_siblings(sh_rank *rank) {
    const sh_wait_state *state = rank->checker->state;
    if (state->may_give_up || oldest_wait(rank)->verdict || rank->threaded || sh_progress(rank)) return;
    if (rank->checker->moves != sh_moves_of(rank, &(uint64_t){0}) || !nothing_is_in_flight(rank)) return;
    if (sh_wait_state_find(state, SH_ITEM_THROTTLED) && sh_budget_fits(state->budget_raises + 1U)) {
        sh_rank *each = rank;
        do sh_budget_raise(each->post, state->budget_raises + 1U);
        while ((each = each->sibling) != rank);
        return;
    }
    oldest_wait(rank)->verdict = SHOAL_DEADLOCK;
    oldest_wait(rank)->report =
        sh_format("deadlock: rank %d waits%s, but one thread drives every rank, so no other can make a call",
                  rank->job.rank, own_record(rank)->needs);
}

static void run(sh_rank *rank, uint64_t now_ns) {
    sh_checker *checker = rank->checker;
    update_state(rank, now_ns);
    checker->due_ns = now_ns + SH_WATCHDOG_PERIOD_NS;
    sh_check_handle_deferred(rank);
    if (rank->sibling)
        detect_among_siblings(rank);
    else if (should_detect(rank, now_ns))
        checker->due_ns = sh_min(checker->due_ns, sh_detector_run(rank, now_ns));
}

shoal_status sh_watchdog_poll(sh_rank *rank, sh_long_wait *wait, uint64_t *due_ns) {
    sh_checker *checker = rank->checker;
    uint64_t now_ns = sh_now_ns();
    if (now_ns >= checker->due_ns || !sh_list_is_empty(&checker->deferred)) run(rank, now_ns);
    bool all_have_left = sh_check_flush(rank);
    *due_ns = checker->due_ns;
    if (!wait->verdict || (!all_have_left && now_ns < checker->flushes_until_ns)) return SHOAL_OK;
    sh_pause_ns(VERDICT_PAUSE_NS);
    return sh_fail(wait->verdict, "%s", wait->report);
}
