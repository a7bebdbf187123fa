/* The detector's messages have their subject, a rank, for a tag; their kind in the low half of the context, and a reach
 * in the high half; and a cause for a payload. The host table carries what is certain within a host. */
#include "core/deaths.h"

#include "base/memory.h"
#include "core/post.h"
#include "transport/carrier.h"

enum {
    NOBODY = -1,
    POLLS_OF_GRACE = 4096 /* for which a flood from the living may put off marking a peer failed */
};

typedef enum message_kind {
    HAS_DIED, /* is certain, and is passed on; of NOBODY, it only gets in touch */
    SUSPECT,  /* someone has lost the subject, so all watch it at once rather than one after another */
    LOST,     /* the sender has lost the subject; with the sender's reach, once it has counted that */
    RELAYED,  /* the subject has sent a LOST about the receiver */
    PING,
    PONG
} message_kind;

/* From LEFT on, a peer has been declared failed. */
typedef enum peer_state { ALIVE, SUSPECTED, LEFT, UNREACHABLE, DEAD } peer_state;

typedef struct peer_record {
    peer_state state;
    char *cause;
    size_t told; /* how much of the log it has been sent */
    bool in_touch;
    bool owes_pong;
    bool is_disputing;
    int own_reach, its_reach; /* in the dispute; zero until known, and then never changed */
} peer_record;

typedef struct state_change {
    int peer;
    peer_state state;
} state_change;

typedef struct accusation {
    int accuser, accused;
} accusation;

struct sh_deaths {
    peer_record *peers;
    int *failed; /* in the order in which they were declared */
    int count, marked;
    state_change *log; /* what those in touch are told */
    accusation *relayed;
    size_t failed_capacity, log_count, log_capacity, relayed_count, relayed_capacity;
    bool has_failures;      /* other than ranks that have left */
    uint64_t ping_until_ns; /* zero unless this rank is counting its reach */
    int pongs_owed;
    uint32_t departures; /* the host table's count, when it was last read */
    unsigned polls;      /* since a peer was due to be marked */
};

void sh_deaths_open(sh_rank *rank) {
    rank->deaths = sh_allocate_zeroed(1, sizeof *rank->deaths);
    rank->deaths->peers = sh_allocate_zeroed((size_t)rank->job.size, sizeof(peer_record));
    rank->post->survives = true;
}

void sh_deaths_close(sh_deaths *deaths) {
    if (!deaths) return;
    for (int at = 0; at < deaths->count; at++) free(deaths->peers[deaths->failed[at]].cause);
    free(deaths->failed);
    free(deaths->log);
    free(deaths->relayed);
    free(deaths->peers);
    free(deaths);
}

shoal_status sh_deaths_failure(const sh_rank *rank, int peer) {
    return sh_fail(SHOAL_PEER_FAILED, "rank %d of the job is dead: %s", peer, rank->deaths->peers[peer].cause);
}

bool sh_deaths_include(const sh_rank *rank, int peer) {
    return rank->deaths && rank->deaths->peers[peer].state >= LEFT;
}

/* ---- Telling others ---- */

static bool is_far(const sh_rank *rank, int peer) { return sh_job_seat_of(&rank->job, peer) == SH_ELSEWHERE; }

static void tell(sh_rank *rank, int peer, message_kind kind, int subject, int reach, const char *cause) {
    sh_frame frame = {.kind = SH_FRAME_DEATH, .tag = subject, .context = (uint64_t)reach << 32 | kind};
    sh_note_send(rank->post, peer, &frame, cause, strlen(cause) + 1);
}

static void bring_up_to_date(sh_rank *rank, int peer) {
    sh_deaths *deaths = rank->deaths;
    peer_record *record = &deaths->peers[peer];
    for (; deaths->has_failures && record->told < deaths->log_count && record->state < LEFT; record->told++) {
        state_change change = deaths->log[record->told];
        const peer_record *subject = &deaths->peers[change.peer];
        if (change.state != subject->state || change.peer == peer) continue;
        if (change.state == UNREACHABLE)
            tell(rank, peer, LOST, change.peer, 0, "");
        else if (is_far(rank, peer) || is_far(rank, change.peer))
            tell(rank, peer, change.state == DEAD ? HAS_DIED : SUSPECT, change.peer, 0, subject->cause ?: "");
    }
}

/* The end of the connection that this makes shows the peer's death. */
static void watch(sh_rank *rank, int peer) {
    peer_record *record = &rank->deaths->peers[peer];
    if (record->in_touch || record->state >= LEFT || !is_far(rank, peer)) return;
    record->in_touch = true;
    tell(rank, peer, HAS_DIED, NOBODY, 0, "");
    bring_up_to_date(rank, peer);
}

void sh_group_watch(sh_group *group) {
    if (group->watched || !group->rank->deaths) return;
    group->watched = true;
    for (int member = 0; member < group->team.size; member++) watch(group->rank, sh_members_at(group->members, member));
}

/* Those a power of two away are told too, so that it reaches ranks that wait for nobody. A host that is lost takes all
 * its ranks along, which are best found at once. */
static void spread(sh_rank *rank, int subject) {
    const sh_job *job = &rank->job;
    for (int distance = 1; distance < job->size; distance++) {
        int peer = (int)(((int64_t)job->rank + distance) % job->size);
        if ((distance & (distance - 1)) == 0 || sh_job_host_of(job, peer) == sh_job_host_of(job, subject))
            watch(rank, peer);
        if (rank->deaths->peers[peer].in_touch || !is_far(rank, peer)) bring_up_to_date(rank, peer);
    }
}

/* ---- Declaring peers failed ---- */

static void count_in(sh_group *group, int peer) {
    if (sh_members_find(group->members, peer) == SH_NOT_A_MEMBER) return;
    group->dead++;
    sh_group_mark_broken(group, sh_deaths_failure(group->rank, peer));
}

void sh_deaths_catch_up(sh_group *group) {
    const sh_deaths *deaths = group->rank->deaths;
    for (int at = 0; at < deaths->count; at++) count_in(group, deaths->failed[at]);
}

static void stop_awaiting(sh_deaths *deaths, int peer) {
    deaths->pongs_owed -= deaths->peers[peer].owes_pong;
    deaths->peers[peer].owes_pong = false;
}

static void declare(sh_rank *rank, int peer, const char *cause) {
    sh_deaths *deaths = rank->deaths;
    deaths->peers[peer].cause = sh_duplicate_text(cause);
    deaths->failed = sh_grow(deaths->failed, &deaths->failed_capacity, (size_t)deaths->count + 1, sizeof(int));
    deaths->failed[deaths->count++] = peer;
    stop_awaiting(deaths, peer);
    SH_LIST_EACH (link, &rank->groups) count_in(SH_CONTAINER_OF(link, sh_group, link), peer);
}

static void set_state(sh_rank *rank, int peer, peer_state state, const char *cause) {
    sh_deaths *deaths = rank->deaths;
    peer_state before = deaths->peers[peer].state;
    if (state <= before || before == LEFT || peer == rank->job.rank) return;
    deaths->peers[peer].state = state;
    if (before < LEFT && state >= LEFT) declare(rank, peer, cause);
    deaths->log = sh_grow(deaths->log, &deaths->log_capacity, deaths->log_count + 1, sizeof *deaths->log);
    deaths->log[deaths->log_count++] = (state_change){peer, state};
    deaths->has_failures |= state != LEFT;
    if (deaths->has_failures) spread(rank, peer);
}

/* Says whether it has changed. */
static bool read_host_table(sh_rank *rank) {
    const sh_roster *table = rank->job.roster;
    /* Sequentially consistent, so that either a rank that has armed its doorbell sees it, or that is seen armed. */
    uint32_t departures = atomic_load(&table->departures);
    if (SH_LIKELY(departures == rank->deaths->departures)) return false;
    rank->deaths->departures = departures;
    for (int local = 0; local < table->seat_count; local++) {
        sh_fate fate = atomic_load(&table->seats[local].fate);
        if (fate == SH_PRESENT) continue;
        rank->shm->neighbours[local].is_gone = true;
        set_state(rank, table->seats[local].rank, fate == SH_LEFT ? LEFT : DEAD,
                  fate == SH_LEFT ? "it has left" : "its process has ended");
    }
    return true;
}

void sh_deaths_declare(sh_rank *rank, int peer, const char *cause) {
    read_host_table(rank);
    /* One that is lost for a garbled frame can still hear, and may have no relay. */
    if (cause && !sh_deaths_include(rank, peer)) tell(rank, peer, LOST, peer, 0, "");
    set_state(rank, peer, cause ? UNREACHABLE : LEFT, cause ?: "it has left");
}

/* ---- Disputes ---- */

static bool gives_way(const sh_rank *rank, int peer) {
    const peer_record *record = &rank->deaths->peers[peer];
    if (record->state != UNREACHABLE || !record->own_reach || !record->its_reach) return false;
    if (record->own_reach != record->its_reach) return record->own_reach < record->its_reach;
    /* By host first, so that a cut between two hosts costs the ranks of one. */
    int own_host = sh_job_host_of(&rank->job, rank->job.rank), its_host = sh_job_host_of(&rank->job, peer);
    return own_host != its_host ? own_host > its_host : rank->job.rank > peer;
}

/* Were it to go on alone, it would be a second job that writes the same results. */
static void expel_self(sh_rank *rank, int winner) {
    const peer_record *record = &rank->deaths->peers[winner];
    sh_say("rank %d is expelled, and ends: it has lost rank %d (%s), which lives and reaches %d ranks to its %d",
           rank->job.rank, winner, record->cause, record->its_reach, record->own_reach);
    for (int peer = 0; peer < rank->job.size; peer++)
        if (rank->deaths->peers[peer].in_touch)
            tell(rank, peer, HAS_DIED, rank->job.rank, 0, "it was expelled after a connection broke");
    sh_kill_self();
}

static bool is_living_peer(const sh_rank *rank, int peer) {
    return peer != rank->job.rank && !sh_deaths_include(rank, peer);
}

/* A rank that computes does not answer. It counts as reached once its connection has had the time to fail. */
static void start_pinging(sh_rank *rank) {
    sh_deaths *deaths = rank->deaths;
    deaths->ping_until_ns = sh_now_ns() + sh_host_timeout_ns(&rank->settings) * 3 / 2 + SH_SECOND_NS;
    deaths->pongs_owed = 0;
    for (int peer = 0; peer < rank->job.size; peer++) {
        if (!is_living_peer(rank, peer)) continue;
        deaths->peers[peer].owes_pong = true;
        deaths->pongs_owed++;
        watch(rank, peer);
        tell(rank, peer, PING, NOBODY, 0, "");
    }
}

static void finish_pinging(sh_rank *rank) {
    sh_deaths *deaths = rank->deaths;
    deaths->ping_until_ns = 0;
    for (int at = 0; at < deaths->count; at++) {
        int rival = deaths->failed[at];
        peer_record *record = &deaths->peers[rival];
        if (!record->is_disputing || record->own_reach) continue;
        record->own_reach = rank->job.size - deaths->count;
        if (gives_way(rank, rival)) expel_self(rank, rival);
        for (int peer = 0; peer < rank->job.size; peer++)
            if (is_living_peer(rank, peer)) tell(rank, peer, LOST, rival, record->own_reach, "");
    }
}

static void on_dispute(sh_rank *rank, int rival, int its_reach) {
    peer_record *record = &rank->deaths->peers[rival];
    set_state(rank, rival, UNREACHABLE, "it has lost its connection to this rank");
    if (record->state != UNREACHABLE) return;
    if (!record->is_disputing && !rank->deaths->ping_until_ns) start_pinging(rank);
    record->is_disputing = true;
    if (!record->its_reach) record->its_reach = its_reach;
    if (gives_way(rank, rival)) expel_self(rank, rival);
}

static void relay(sh_rank *rank, int accuser, int accused, int reach) {
    sh_deaths *deaths = rank->deaths;
    if (sh_deaths_include(rank, accused)) return;
    deaths->relayed =
        sh_grow(deaths->relayed, &deaths->relayed_capacity, deaths->relayed_count + 1, sizeof *deaths->relayed);
    deaths->relayed[deaths->relayed_count++] = (accusation){accuser, accused};
    set_state(rank, accused, SUSPECTED, NULL);
    tell(rank, accused, RELAYED, accuser, reach, "");
}

bool sh_deaths_are_pending(const sh_rank *rank) {
    const sh_deaths *deaths = rank->deaths;
    if (!deaths) return false;
    for (size_t at = 0; at < deaths->relayed_count; at++)
        if (is_living_peer(rank, deaths->relayed[at].accuser) && is_living_peer(rank, deaths->relayed[at].accused))
            return true;
    return deaths->ping_until_ns != 0;
}

void sh_deaths_on_news(sh_rank *rank, int peer, const sh_frame *frame, const char *cause) {
    if (!rank->deaths) {
        sh_say("rank %d survives deaths and rank %d does not: set SHOAL_SURVIVE for all or none", peer, rank->job.rank);
        sh_job_abort(&rank->job, EXIT_FAILURE);
    }
    if (sh_deaths_include(rank, peer)) return;
    uint32_t kind = (uint32_t)frame->context;
    int subject = frame->tag, reach = (int)sh_min(frame->context >> 32, (size_t)rank->job.size);
    watch(rank, peer);
    if (kind == PING) tell(rank, peer, PONG, NOBODY, 0, "");
    if (kind == PONG) stop_awaiting(rank->deaths, peer);
    if (subject == NOBODY) return;
    if (subject == rank->job.rank)
        set_state(rank, peer, UNREACHABLE, "it has given this rank up");
    else if (kind == HAS_DIED || kind == SUSPECT)
        set_state(rank, subject, kind == SUSPECT ? SUSPECTED : DEAD, cause);
    else if (kind == LOST)
        relay(rank, peer, subject, reach);
    else if (kind == RELAYED)
        on_dispute(rank, subject, reach);
}

/* A far peer whose host closed or refused the connection has most likely died. A near one closes its connections a
 * moment before its host sees it end. */
static bool may_have_gone_on(const sh_rank *rank, int peer, uint64_t until_ns) {
    const peer_record *record = &rank->deaths->peers[peer];
    if (record->state != UNREACHABLE) return false;
    if (is_far(rank, peer)) return strcasestr(record->cause, "timeout") || strstr(record->cause, "timed out");
    const sh_seat *entry = &rank->job.roster->seats[sh_job_seat_of(&rank->job, peer)];
    while (atomic_load(&entry->fate) == SH_PRESENT && sh_now_ns() < until_ns) sh_pause_ns(SH_MILLISECOND_NS);
    return atomic_load(&entry->fate) != SH_DIED;
}

void sh_deaths_report_split(const sh_rank *rank) {
    uint64_t until_ns = sh_now_ns() + SH_SECOND_NS / 2;
    int own_side = 0, other_side = 0;
    for (int peer = 0; peer < rank->job.size; peer++) {
        bool is_on_own_side = rank->deaths->peers[peer].state <= LEFT;
        if (is_on_own_side && peer < rank->job.rank) return; /* the lowest speaks for the side */
        own_side += is_on_own_side;
        other_side += may_have_gone_on(rank, peer, until_ns);
    }
    if (own_side <= other_side)
        sh_say(
            "rank %d has finished on a side of %d that holds no majority: %d more were cut off, and may have gone on",
            rank->job.rank, own_side, other_side);
}

/* ---- What a failure does to groups and transfers ---- */

int sh_group_list_dead(sh_group *group, int *members, int capacity) {
    const sh_deaths *deaths = group->rank->deaths;
    if (!deaths) return 0;
    read_host_table(group->rank);
    for (int at = 0, stored = 0; at < deaths->count && stored < capacity; at++) {
        int member = sh_members_find(group->members, deaths->failed[at]);
        if (member != SH_NOT_A_MEMBER) members[stored++] = member;
    }
    return group->dead;
}

bool sh_group_has_buried(const sh_group *group, int member) {
    return group->rank->post->peers[sh_members_at(group->members, member)].buried;
}

/* The peer is a rank of the job. A wildcard fails for the first marked member that has not been acknowledged. */
static shoal_status check_peer(const sh_group *group, int peer) {
    const sh_rank *rank = group->rank;
    if (peer != SH_ANY_SOURCE) return rank->post->peers[peer].buried ? sh_deaths_failure(rank, peer) : SHOAL_OK;
    for (int at = 0, seen = 0; group->dead > group->acknowledged && at < rank->deaths->marked; at++) {
        int dead = rank->deaths->failed[at];
        if (sh_members_find(group->members, dead) != SH_NOT_A_MEMBER && ++seen > group->acknowledged)
            return sh_deaths_failure(rank, dead);
    }
    return SHOAL_OK;
}

static void watch_peer(sh_group *group, int peer) {
    if (peer == SH_ANY_SOURCE)
        sh_group_watch(group);
    else
        watch(group->rank, peer);
}

shoal_status sh_group_check_source(sh_group *group, int member) {
    if (group->revoked) return sh_group_failure(group);
    if (!group->rank->deaths) return SHOAL_OK;
    int peer = sh_key_of(group, member, 0).source;
    watch_peer(group, peer);
    return check_peer(group, peer);
}

shoal_status sh_request_check_wildcard(const sh_request *request) {
    if (!request || request->done || request->kind != SH_REQUEST_RECEIVE) return SHOAL_OK;
    bool is_wildcard = SH_CONTAINER_OF(request, sh_transfer, request)->peer == SH_ANY_SOURCE;
    return is_wildcard ? check_peer(request->group, SH_ANY_SOURCE) : SHOAL_OK;
}

static shoal_status check_transfer(const sh_transfer *transfer) {
    const sh_group *group = transfer->request.group;
    return transfer->peer == SH_ANY_SOURCE && group->keeps_wildcards ? SHOAL_OK : check_peer(group, transfer->peer);
}

bool sh_deaths_admit(sh_transfer *transfer) {
    watch_peer(transfer->request.group, transfer->peer);
    shoal_status status = check_transfer(transfer);
    if (status != SHOAL_OK) sh_request_note(&transfer->request, status);
    return status == SHOAL_OK;
}

static bool is_doomed(const sh_transfer *transfer, const void *unused) {
    return (void)unused, check_transfer(transfer) != SHOAL_OK;
}

static sh_group *next_to_notify(const sh_rank *rank) {
    SH_LIST_EACH (link, &rank->groups)
        if (SH_CONTAINER_OF(link, sh_group, link)->must_mourn) return SH_CONTAINER_OF(link, sh_group, link);
    return NULL;
}

/* A callback may free any group, so no place in the list is held across one. */
static void notify_groups(sh_rank *rank, int peer) {
    SH_LIST_EACH (link, &rank->groups) {
        sh_group *group = SH_CONTAINER_OF(link, sh_group, link);
        if (sh_members_find(group->members, peer) == SH_NOT_A_MEMBER) continue;
        group->must_mourn = group->on_broken != NULL;
        sh_group_purge(group);
        if (group->revoked && group->notified) sh_group_mend_revocation(group);
    }
    for (sh_group *group; (group = next_to_notify(rank));) {
        group->must_mourn = false;
        group->on_broken(group->listener);
    }
}

static void mark_next_failed(sh_rank *rank) {
    sh_post *post = rank->post;
    int peer = rank->deaths->failed[rank->deaths->marked++], local = sh_job_seat_of(&rank->job, peer);
    post->peers[peer].buried = true;
    /* These two keep the fast paths away from it, with no test of their own. */
    post->peers[peer].throttles_us = true;
    if (local != SH_ELSEWHERE) post->shm->neighbours[local].reader = NULL;
    sh_unexpected_on_abort(post, peer);
    sh_post_withdraw_if(post, is_doomed, NULL, sh_deaths_failure(rank, peer));
    sh_outbox_forget(post, peer);
    notify_groups(rank, peer);
}

bool sh_deaths_poll(sh_rank *rank, bool moved) {
    sh_deaths *deaths = rank->deaths;
    if (read_host_table(rank)) return true;
    if (SH_UNLIKELY(deaths->ping_until_ns) && (!deaths->pongs_owed || (!moved && sh_now_ns() > deaths->ping_until_ns)))
        finish_pinging(rank);
    if (SH_LIKELY(deaths->marked == deaths->count)) return moved;
    if (moved && ++deaths->polls < POLLS_OF_GRACE) return true;
    deaths->polls = 0;
    for (int due = deaths->count; deaths->marked < due;) mark_next_failed(rank);
    return true;
}
