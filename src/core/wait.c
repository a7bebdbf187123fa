/* Progress, and the one loop that blocks. A rank that finds nothing to do first spins, then gives up its turn between
 * looks, and then sleeps until a peer rings its bell. Where ranks share cores it seldom spins. */
#include "core/wait.h"

#include "core/mistakes/checker.h"
#include "core/post.h"
#include "core/runner.h"
#include "transport/shm/board.h"
#include "transport/shm/turns.h"

enum {
    SPINS = 512,               /* some 20 us */
    SPINS_A_NETWORK_LOOK = 16, /* which is a system call */
    LOOKS_A_CLOCK = 16,        /* reading the clock costs as much as a look */
    TURNS = 1500,              /* a millisecond on a core of one's own; waking from sleep costs 2 to 5% of that */
    CROWDED_TURNS = 500,       /* each costs a switch of context */
    TURNS_A_WATCHDOG = 8,      /* which, in a short wait, only reads the clock */
    ARMED_LOOKS = 16,          /* between arming the bell and sleeping: see bell.h */
    STEPS_A_PROGRESS = 4096    /* so that a flood cannot keep a call that only polls */
};

/* The first sleep after arming is short, in case a waker missed the bell. A token has no bell to ring, so it is looked
 * at. */
static const uint64_t FIRST_SLEEP_NS = SH_MILLISECOND_NS, SLEEP_NS = 200 * SH_MILLISECOND_NS;
static const uint64_t TOKEN_SLEEP_NS = 3 * SH_MILLISECOND_NS;

/* A wait that has lasted this long is looked into: see checker.h. */
static const uint64_t LONG_WAIT_NS = 150 * SH_MILLISECOND_NS;

typedef struct wait {
    sh_rank *rank;
    const sh_caller *caller;
    sh_request *const *requests; /* those before it that are done are dropped */
    size_t count;
    bool any, is_private;
    unsigned looks, all_turns;
    unsigned spins, turns;   /* since anything moved */
    uint64_t since_ns;       /* when it was first timed */
    sh_long_wait *long_wait; /* once it is a long one */
} wait;

/* Collectives come first: a rank that is leaving one need not queue the messages of those who have left already. */
SH_INLINE bool step(sh_rank *rank) {
    sh_post *post = rank->post;
    post->progressing = true;
    bool moved = !sh_list_is_empty(&rank->busy_groups) && sh_operations_advance(rank);
    if (moved) {
        post->moves++;
    } else {
        if (!sh_list_is_empty(&post->backlogs)) post->moves += moved = sh_outbox_flush(post);
        moved |= SH_UNLIKELY(rank->network) ? sh_network_poll(rank->network) : sh_shm_poll(rank->shm);
        if (SH_UNLIKELY(rank->deaths)) moved = sh_deaths_poll(rank, moved);
    }
    post->progressing = false;
    if (moved) sh_wake_threads(rank);
    return moved;
}

SH_NOINLINE static bool step_siblings(const sh_rank *rank) {
    bool moved = false;
    for (sh_rank *other = rank->sibling; other != rank; other = other->sibling) moved |= step(other);
    return moved;
}

SH_INLINE bool step_all(sh_rank *rank) { return step(rank) || (SH_UNLIKELY(rank->sibling) && step_siblings(rank)); }

static bool pull(sh_rank *rank) {
    sh_post *post = rank->post;
    if (sh_list_is_empty(&post->matched)) return false;
    post->progressing = true;
    bool moved = sh_pull(post, sh_now_ns());
    post->moves += moved;
    post->progressing = false;
    if (moved) sh_wake_threads(rank);
    return moved;
}

bool sh_progress(sh_rank *rank) {
    if (SH_UNLIKELY(rank->is_recorded)) sh_record_poll(rank);
    int steps = 0;
    while (steps < STEPS_A_PROGRESS && step_all(rank)) steps++;
    return steps > 0 || pull(rank);
}

static bool give_up_turn(sh_rank *rank, bool may_sleep) {
    sh_rank_unlock(rank);
    bool did = sh_turns_pass(rank->shm, may_sleep);
    sh_rank_lock(rank);
    return did;
}

void sh_poll(sh_rank *rank) {
    if (!sh_progress(rank) && (rank->crowded || rank->threaded)) give_up_turn(rank, false);
}

void sh_wake_threads(sh_rank *rank) {
    if (SH_UNLIKELY(rank->threaded)) sh_bell_ring(rank->shm, rank->job.seat);
}

SH_INLINE bool is_over(wait *wait) {
    if (wait->any) {
        for (size_t at = 0; at < wait->count; at++)
            if (wait->requests[at] && wait->requests[at]->done) return true;
        return false;
    }
    for (; wait->count > 0; wait->requests++, wait->count--)
        if (*wait->requests && !(*wait->requests)->done) return false;
    return true;
}

static shoal_status check_caller(const sh_caller *caller) {
    if (caller->cancelled && atomic_load_explicit(caller->cancelled, memory_order_acquire))
        return sh_fail(SHOAL_CANCELLED, "cancelled");
    if (caller->deadline_ns && sh_now_ns() >= caller->deadline_ns)
        return sh_fail(SHOAL_TIMED_OUT, "the deadline passed");
    return SHOAL_OK;
}

static uint64_t sleep_ns(const wait *wait, uint64_t longest_ns) {
    const sh_post *post = wait->rank->post;
    /* A sibling's network rings only that sibling's bell. */
    if (wait->rank->sibling && wait->rank->network) longest_ns = sh_min(longest_ns, TOKEN_SLEEP_NS);
    uint64_t now = sh_now_ns(),
             until = now + (wait->caller->cancelled ? sh_min(longest_ns, TOKEN_SLEEP_NS) : longest_ns);
    if (wait->caller->deadline_ns) until = sh_min(until, wait->caller->deadline_ns);
    if (!sh_list_is_empty(&post->matched)) until = sh_min(until, post->pull_due_ns);
    return until > now ? until - now : 0;
}

/* Sleeps once, unless something moves first, and says whether anything did. */
static bool doze(wait *wait, uint64_t longest_ns, bool *rung) {
    sh_rank *rank = wait->rank;
    uint32_t armed = sh_bell_arm(rank->shm);
    bool moved = false;
    for (int look = 0; look < ARMED_LOOKS && !moved; look++, sh_cpu_relax()) moved = step_all(rank) || pull(rank);
    if (!moved && !is_over(wait)) {
        uint64_t timeout_ns = sleep_ns(wait, longest_ns);
        if (rank->network) sh_network_set_asleep(rank->network, true);
        sh_rank_unlock(rank);
        *rung = sh_bell_sleep(rank->shm, armed, timeout_ns);
        sh_rank_lock(rank);
        if (rank->network) sh_network_set_asleep(rank->network, false);
    }
    sh_bell_disarm(rank->shm);
    return moved;
}

/* May shorten the next sleep. */
static shoal_status poll_watchdog(wait *wait, uint64_t *longest_ns) {
    uint64_t now = sh_now_ns();
    if (!wait->since_ns) wait->since_ns = now;
    uint64_t due_ns = wait->since_ns + LONG_WAIT_NS;
    if (now >= due_ns && !wait->long_wait)
        wait->long_wait = sh_watchdog_enter(wait->rank, (sh_long_wait){.caller = wait->caller,
                                                                       .requests = wait->requests,
                                                                       .count = wait->count,
                                                                       .any = wait->any,
                                                                       .is_private = wait->is_private,
                                                                       .since_ns = wait->since_ns});
    if (wait->long_wait) SH_TRY(sh_watchdog_poll(wait->rank, wait->long_wait, &due_ns));
    *longest_ns = sh_min(*longest_ns, due_ns - sh_min(due_ns, now));
    return SHOAL_OK;
}

/* The checker's messages are no reason to spin again. */
SH_NOINLINE static shoal_status sleep_until_moved(wait *wait) {
    sh_rank *rank = wait->rank;
    uint64_t moves = rank->post->moves;
    if (rank->is_recorded) sh_record_sleep(rank);
    for (uint64_t longest_ns = FIRST_SLEEP_NS;;) {
        SH_TRY(poll_watchdog(wait, &longest_ns));
        bool rung = false, woke = doze(wait, longest_ns, &rung) || step_all(rank);
        if (is_over(wait) || rank->post->moves != moves || (woke && (rank->sibling || rank->deaths))) return SHOAL_OK;
        SH_TRY(check_caller(wait->caller));
        if (longest_ns > FIRST_SLEEP_NS && !rank->deaths) sh_job_check_neighbours(&rank->job);
        if (longest_ns > FIRST_SLEEP_NS && !wait->any) SH_TRY(sh_process_check_departed(rank, wait->requests[0]));
        longest_ns = woke || rung ? FIRST_SLEEP_NS : SLEEP_NS;
    }
}

/* The last of a core's ranks to reach a short collective keeps its turn, since the others there could do nothing but
 * wait in it. With four ranks to a core that saves one switch of context in four. */
static bool collective_ends_soon(const sh_operation *operation) {
    const sh_group *group = operation->request.group;
    const sh_collective *shape = &operation->arguments.shape;
    if (!group->board || group->team.host_of) return false;
    if (shape->kind == SH_BROADCAST || shape->kind == SH_SCATTER)
        return sh_turns_runs_elsewhere(group->rank->shm, group->board->members[shape->root].seat);
    return operation->progress >= SH_PROGRESS_SHORT_CUT && sh_board_core_has_published(group->board);
}

/* On a shared core a rank keeps its turn only while what it waits for is being done on another. */
static bool is_worth_spinning(const wait *wait) {
    sh_rank *rank = wait->rank;
    if (rank->threaded) return false;
    if (!rank->crowded) return true;
    const sh_request *request = wait->requests[0];
    if (!request || request->kind == SH_REQUEST_FOREIGN) return false;
    if (request->kind == SH_REQUEST_COLLECTIVE)
        return collective_ends_soon(SH_CONTAINER_OF(request, sh_operation, request));
    int peer = SH_CONTAINER_OF(request, sh_transfer, request)->peer;
    int seat = peer == SH_ANY_SOURCE ? SH_ELSEWHERE : sh_rank_seat_of(rank, peer);
    return seat != SH_ELSEWHERE && sh_turns_runs_elsewhere(rank->shm, seat);
}

static shoal_status idle(wait *wait) {
    sh_rank *rank = wait->rank;
    if (wait->spins < SPINS && is_worth_spinning(wait)) {
        wait->spins += rank->network ? SPINS_A_NETWORK_LOOK : 1;
        sh_cpu_relax();
        return SHOAL_OK;
    }
    for (size_t at = 0; SH_UNLIKELY(rank->deaths) && at < wait->count; at++)
        SH_TRY(sh_request_check_wildcard(wait->requests[at]));
    if (pull(rank)) {
        wait->turns = 0;
    } else if (wait->turns++ < (rank->crowded ? CROWDED_TURNS : TURNS) && give_up_turn(rank, true)) {
        /* Beside a rank that computes each turn takes milliseconds, and sleep is seconds away. */
        if (++wait->all_turns % TURNS_A_WATCHDOG == 0) SH_TRY(poll_watchdog(wait, &(uint64_t){0}));
    } else {
        wait->spins = wait->turns = 0;
        return sleep_until_moved(wait);
    }
    return check_caller(wait->caller);
}

SH_INLINE shoal_status end_wait(const wait *wait, shoal_status status) {
    if (SH_UNLIKELY(wait->long_wait)) sh_watchdog_leave(wait->rank, wait->long_wait);
    return status;
}

static shoal_status block(wait *wait) {
    if (SH_UNLIKELY(wait->rank->is_recorded)) sh_record_wait(wait->rank, wait->caller);
    while (!is_over(wait)) {
        shoal_status status = SHOAL_OK;
        if (step_all(wait->rank))
            wait->spins = wait->turns = 0;
        else
            status = idle(wait);
        if (status == SHOAL_OK && ++wait->looks % LOOKS_A_CLOCK == 0) status = check_caller(wait->caller);
        if (SH_UNLIKELY(status != SHOAL_OK)) return end_wait(wait, is_over(wait) ? SHOAL_OK : status);
    }
    return end_wait(wait, SHOAL_OK);
}

shoal_status sh_wait_all(sh_rank *rank, const sh_caller *caller, sh_request *const *requests, size_t count) {
    return block(&(wait){.rank = rank, .caller = caller, .requests = requests, .count = count});
}

shoal_status sh_wait_any(sh_rank *rank, const sh_caller *caller, sh_request *const *requests, size_t count) {
    return block(&(wait){.rank = rank, .caller = caller, .requests = requests, .count = count, .any = true});
}

shoal_status sh_wait_and_finish(sh_rank *rank, const sh_caller *caller, sh_request *request) {
    shoal_status status =
        request->done
            ? SHOAL_OK
            : block(&(wait){.rank = rank, .caller = caller, .requests = &request, .count = 1, .is_private = true});
    if (SH_UNLIKELY(status != SHOAL_OK)) sh_request_withdraw(request, status);
    return sh_request_finish(request);
}
