/* News is a frame with the dead rank for a tag and the cause for a payload. A greeting is news of nobody. */
#include "core/deaths.h"

#include "base/memory.h"
#include "core/post.h"

enum {
    NOBODY = -1,
    POLLS_OF_GRACE = 4096 /* for which a flood from the living may put a burial off */
};

typedef struct death {
    int peer;
    char *cause; /* null for one that has left in good order */
} death;

typedef struct acquaintance {
    int told;  /* how many of the list it has been sent */
    int place; /* in the list, plus one; zero while it lives */
    bool in_touch;
} acquaintance;

struct sh_deaths {
    death *list;
    size_t capacity;
    int count, buried;
    acquaintance *peers;
    uint32_t departures; /* the roster's count, when it was last read */
    unsigned polls;      /* since a burial fell due */
    bool is_outcast;     /* the others have declared this rank dead, so its word of them counts for nothing */
};

void sh_deaths_open(sh_rank *rank) {
    rank->deaths = sh_allocate_zeroed(1, sizeof *rank->deaths);
    rank->deaths->peers = sh_allocate_zeroed((size_t)rank->job.size, sizeof(acquaintance));
    rank->post->survives = true;
}

void sh_deaths_close(sh_deaths *deaths) {
    if (!deaths) return;
    for (int at = 0; at < deaths->count; at++) free(deaths->list[at].cause);
    free(deaths->list);
    free(deaths->peers);
    free(deaths);
}

shoal_status sh_deaths_failure(const sh_rank *rank, int peer) {
    const char *cause = rank->deaths->list[rank->deaths->peers[peer].place - 1].cause;
    return sh_fail(SHOAL_PEER_FAILED, "rank %d of the job is dead: %s", peer, cause ? cause : "it has left");
}

bool sh_deaths_include(const sh_rank *rank, int peer) { return rank->deaths && rank->deaths->peers[peer].place; }

static bool is_far(const sh_rank *rank, int peer) { return sh_job_seat_of(&rank->job, peer) == SH_ELSEWHERE; }

static void send_news(sh_rank *rank, int peer, int dead, const char *cause) {
    sh_note_send(rank->post, peer, &(sh_frame){.kind = SH_FRAME_DEATH, .tag = dead}, cause, strlen(cause) + 1);
}

static void bring_up_to_date(sh_rank *rank, int peer) {
    sh_deaths *deaths = rank->deaths;
    acquaintance *known = &deaths->peers[peer];
    for (; known->told < deaths->count && !known->place && !deaths->is_outcast; known->told++) {
        const death *next = &deaths->list[known->told];
        if (next->cause && (is_far(rank, peer) || is_far(rank, next->peer)))
            send_news(rank, peer, next->peer, next->cause);
    }
}

static void watch(sh_rank *rank, int peer) {
    acquaintance *known = &rank->deaths->peers[peer];
    if (known->in_touch || known->place || !is_far(rank, peer)) return;
    known->in_touch = true;
    send_news(rank, peer, NOBODY, "");
    bring_up_to_date(rank, peer);
}

void sh_group_watch(sh_group *group) {
    if (group->watched || !group->rank->deaths) return;
    group->watched = true;
    for (int member = 0; member < group->team.size; member++) watch(group->rank, sh_members_at(group->members, member));
}

/* Those a power of two away are told too, so that the news reaches ranks that wait for nobody. A host that is lost
 * takes all its ranks along, which are best found at once. */
static void spread(sh_rank *rank, int dead) {
    const sh_job *job = &rank->job;
    for (int distance = 1; distance < job->size; distance++) {
        int peer = (int)(((int64_t)job->rank + distance) % job->size);
        if ((distance & (distance - 1)) == 0 || sh_job_host_of(job, peer) == sh_job_host_of(job, dead))
            watch(rank, peer);
        if (rank->deaths->peers[peer].in_touch || !is_far(rank, peer)) bring_up_to_date(rank, peer);
    }
}

static void expel_from_host(sh_rank *rank, int peer) {
    if (!is_far(rank, peer) && sh_roster_depart(rank->job.roster, sh_job_seat_of(&rank->job, peer), SH_EXPELLED))
        sh_bell_wake_all(rank->shm);
}

static void count_in(sh_group *group, int peer) {
    if (sh_members_find(group->members, peer) == SH_NOT_A_MEMBER) return;
    group->dead++;
    sh_group_mark_broken(group, sh_deaths_failure(group->rank, peer));
}

void sh_deaths_catch_up(sh_group *group) {
    const sh_deaths *deaths = group->rank->deaths;
    for (int at = 0; at < deaths->count; at++) count_in(group, deaths->list[at].peer);
}

static void tell_it_is_out(sh_rank *rank, int peer) {
    static const char CAUSE[] = "the others could not reach it";
    sh_view view = sh_view_of_bytes(CAUSE, sizeof CAUSE);
    sh_post_send(rank->post, peer, &(sh_frame){.kind = SH_FRAME_DEATH, .tag = peer}, &view, 0, sizeof CAUSE);
}

void sh_deaths_on_ghost(sh_rank *rank, int peer) {
    acquaintance *known = &rank->deaths->peers[peer];
    if (known->in_touch || !is_far(rank, peer) || rank->deaths->is_outcast) return;
    known->in_touch = true;
    tell_it_is_out(rank, peer);
}

static void add(sh_rank *rank, int peer, const char *cause) {
    sh_deaths *deaths = rank->deaths;
    if (deaths->peers[peer].place) return;
    deaths->list = sh_grow(deaths->list, &deaths->capacity, (size_t)deaths->count + 1, sizeof(death));
    deaths->list[deaths->count] = (death){peer, cause ? sh_duplicate_text(cause) : NULL};
    deaths->peers[peer].place = ++deaths->count;
    SH_LIST_EACH (link, &rank->groups) count_in(SH_CONTAINER_OF(link, sh_group, link), peer);
}

/* A rank that hears of its own death passes that on, and is alone from then on. */
static void become_outcast(sh_rank *rank, const char *cause) {
    sh_deaths *deaths = rank->deaths;
    if (deaths->is_outcast) return;
    deaths->is_outcast = true;
    expel_from_host(rank, rank->job.rank);
    for (int peer = 0; peer < rank->job.size; peer++) {
        if (deaths->peers[peer].in_touch) send_news(rank, peer, rank->job.rank, cause);
        if (peer != rank->job.rank) add(rank, peer, "this rank has been cut off from the others");
    }
}

void sh_deaths_declare(sh_rank *rank, int peer, const char *cause) {
    if (peer == rank->job.rank) {
        become_outcast(rank, cause);
    } else if (!rank->deaths->peers[peer].place) {
        add(rank, peer, cause);
        if (!cause) return;
        expel_from_host(rank, peer);
        if (rank->deaths->peers[peer].in_touch) tell_it_is_out(rank, peer);
        if (rank->job.host_count > 1) spread(rank, peer);
    }
}

void sh_deaths_on_news(sh_rank *rank, int peer, const sh_frame *frame, const char *cause) {
    if (!rank->deaths) {
        sh_say("rank %d survives deaths and rank %d does not: set SHOAL_SURVIVE for all or none", peer, rank->job.rank);
        sh_job_abort(&rank->job, EXIT_FAILURE);
    }
    /* Whatever else it has to say of the others comes from the far side of a partition. */
    if (rank->deaths->peers[peer].place) return;
    if (frame->tag == NOBODY)
        watch(rank, peer);
    else
        sh_deaths_declare(rank, frame->tag, cause);
}

/* Says whether it has changed. */
static bool read_roster(sh_rank *rank) {
    const sh_roster *roster = rank->job.roster;
    /* Sequentially consistent, so that either a rank that has armed its bell sees it, or the bell is seen armed. */
    uint32_t departures = atomic_load(&roster->departures);
    if (SH_LIKELY(departures == rank->deaths->departures)) return false;
    rank->deaths->departures = departures;
    for (int seat = 0; seat < roster->seat_count; seat++) {
        sh_fate fate = atomic_load(&roster->seats[seat].fate);
        if (fate == SH_PRESENT) continue;
        if (fate != SH_EXPELLED) rank->shm->neighbours[seat].is_gone = true;
        sh_deaths_declare(rank, roster->seats[seat].rank,
                          fate == SH_LEFT   ? NULL
                          : fate == SH_DIED ? "its process has ended"
                                            : "the connection to it was lost");
    }
    return true;
}

int sh_group_list_dead(sh_group *group, int *members, int capacity) {
    const sh_deaths *deaths = group->rank->deaths;
    if (!deaths) return 0;
    read_roster(group->rank);
    for (int at = 0, stored = 0; at < deaths->count && stored < capacity; at++) {
        int member = sh_members_find(group->members, deaths->list[at].peer);
        if (member != SH_NOT_A_MEMBER) members[stored++] = member;
    }
    return group->dead;
}

bool sh_group_has_buried(const sh_group *group, int member) {
    return group->rank->post->peers[sh_members_at(group->members, member)].buried;
}

/* The peer is a rank of the job. A wildcard fails for the first buried member that has not been acknowledged. */
static shoal_status check_peer(const sh_group *group, int peer) {
    const sh_rank *rank = group->rank;
    if (peer != SH_ANY_SOURCE) return rank->post->peers[peer].buried ? sh_deaths_failure(rank, peer) : SHOAL_OK;
    for (int at = 0, seen = 0; group->dead > group->acknowledged && at < rank->deaths->buried; at++) {
        int dead = rank->deaths->list[at].peer;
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

static sh_group *next_to_mourn(const sh_rank *rank) {
    SH_LIST_EACH (link, &rank->groups)
        if (SH_CONTAINER_OF(link, sh_group, link)->must_mourn) return SH_CONTAINER_OF(link, sh_group, link);
    return NULL;
}

/* A callback may free any group, so no place in the list is held across one. */
static void mourn(sh_rank *rank, int peer) {
    SH_LIST_EACH (link, &rank->groups) {
        sh_group *group = SH_CONTAINER_OF(link, sh_group, link);
        if (sh_members_find(group->members, peer) == SH_NOT_A_MEMBER) continue;
        group->must_mourn = group->on_broken != NULL;
        sh_group_purge(group);
        if (group->revoked && group->notified) sh_group_mend_revocation(group);
    }
    for (sh_group *group; (group = next_to_mourn(rank));) {
        group->must_mourn = false;
        group->on_broken(group->listener);
    }
}

static void bury_next(sh_rank *rank) {
    sh_post *post = rank->post;
    int peer = rank->deaths->list[rank->deaths->buried++].peer, seat = sh_job_seat_of(&rank->job, peer);
    post->peers[peer].buried = true;
    /* These two keep the fast paths away from it, with no test of their own. */
    post->peers[peer].throttles_us = true;
    if (seat != SH_ELSEWHERE) post->shm->neighbours[seat].reader = NULL;
    sh_unexpected_on_abort(post, peer);
    sh_post_withdraw_if(post, is_doomed, NULL, sh_deaths_failure(rank, peer));
    sh_outbox_forget(post, peer);
    mourn(rank, peer);
}

bool sh_deaths_poll(sh_rank *rank, bool moved) {
    sh_deaths *deaths = rank->deaths;
    if (read_roster(rank)) return true;
    if (SH_LIKELY(deaths->buried == deaths->count)) return moved;
    if (moved && ++deaths->polls < POLLS_OF_GRACE) return true;
    deaths->polls = 0;
    for (int due = deaths->count; deaths->buried < due;) bury_next(rank);
    return true;
}
