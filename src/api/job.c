/* The three ways to come by ranks: as a process of a job, as threads, or all in the hands of one thread. */
#include "api/check.h"
#include "api/notice.h"
#include "base/memory.h"
#include "record/recorder.h"
#include "runtime/runtime.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

enum { MOST_LOCAL_RANKS = 4096 };

/* The process's member. A program and its libraries may each join, and the last to leave closes it. */
static struct {
    pthread_mutex_t lock;
    sh_member *member;
    pid_t id; /* a forked child may leave in an exit handler, and must not speak for its parent */
    size_t joins;
    uint64_t generation; /* MPI may keep the rank open from one member to the next */
} process = {.lock = PTHREAD_MUTEX_INITIALIZER};

static shoal_status named(const char *call, shoal_status status) {
    return status == SHOAL_OK ? SHOAL_OK : sh_fail(status, "%s: %s", call, sh_error_text());
}

static shoal_status join(bool surviving, shoal_group **world) {
    SH_TRY(sh_check_pointer(world, "the place for the group"));
    if (process.member && surviving && !process.member->rank->failure_detector)
        return sh_fail(SHOAL_INVALID, "the process has joined its job already, and not to survive deaths");
    if (!process.member) {
        sh_rank *rank;
        SH_TRY(sh_process_join(surviving, &rank));
        process.member = sh_member_open(rank, process.generation++);
        process.id = getpid();
    }
    process.joins++;
    *world = process.member->world;
    return SHOAL_OK;
}

static shoal_status join_locked(bool surviving, shoal_group **world) {
    pthread_mutex_lock(&process.lock);
    shoal_status status = join(surviving, world);
    pthread_mutex_unlock(&process.lock);
    return status;
}

shoal_status shoal_join(shoal_group **world) { return named(__func__, join_locked(false, world)); }
shoal_status shoal_join_surviving(shoal_group **world) { return named(__func__, join_locked(true, world)); }

/* Parts and closes, and keeps the words of a failure from being lost to the closing. */
static sh_failure depart(sh_member *member, const sh_caller *caller) {
    sh_failure verdict = {SHOAL_OK, NULL};
    shoal_status status = sh_member_part(member, caller);
    if (status != SHOAL_OK) sh_failure_keep(&verdict, status, sh_error_text());
    sh_member_close(member);
    return verdict;
}

static shoal_status deliver(sh_failure verdict, shoal_status otherwise) {
    shoal_status status = verdict.status == SHOAL_OK ? otherwise : sh_failure_check(&verdict);
    free(verdict.cause);
    return status;
}

static shoal_status leave(const shoal_group *world, const sh_caller *caller) {
    if (!process.member || world != process.member->world)
        return sh_fail(SHOAL_INVALID, "shoal_leave: this is not a group that shoal_join gave, or it has been left");
    if (process.id != getpid() || --process.joins > 0) return SHOAL_OK;
    sh_failure verdict = depart(process.member, caller);
    process.member = NULL;
    return deliver(verdict, named(caller->name, sh_process_leave(caller)));
}

shoal_status shoal_leave(shoal_group *world) {
    pthread_mutex_lock(&process.lock);
    shoal_status status = leave(world, &SH_THIS_CALL);
    pthread_mutex_unlock(&process.lock);
    return status;
}

void shoal_abort(shoal_group *group, int exit_code) {
    if (group) sh_job_abort(&group->rank->job, exit_code);
    exit(exit_code);
}

static int usable_cpus(void) {
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
}

static shoal_status open_rank(int descriptor, int local_rank, shoal_group **world) {
    sh_job job;
    sh_rank *rank;
    SH_TRY(sh_job_attach(&job, descriptor, local_rank));
    SH_TRY(sh_rank_open(&job, &rank));
    *world = sh_member_open(rank, 0)->world;
    return SHOAL_OK;
}

void shoal_destroy_ranks(int size, shoal_group **worlds) {
    for (int local_rank = 0; worlds && local_rank < size; local_rank++)
        if (worlds[local_rank]) worlds[local_rank]->rank->sibling = NULL;
    for (int local_rank = 0; worlds && local_rank < size; local_rank++) {
        if (!worlds[local_rank]) continue;
        sh_rank *rank = worlds[local_rank]->rank;
        sh_member_close(worlds[local_rank]->member);
        sh_rank_close(rank);
        worlds[local_rank] = NULL;
    }
}

static shoal_status check_size(int size) {
    if (size >= 1 && size <= MOST_LOCAL_RANKS) return SHOAL_OK;
    return sh_fail(SHOAL_INVALID, "the size is %d, but one process holds 1 to %d ranks", size, MOST_LOCAL_RANKS);
}

/* Destroys the ranks after a failure, and keeps its words. */
static void abandon_ranks(int size, shoal_group **worlds) {
    char *cause = sh_duplicate_text(sh_error_text());
    shoal_destroy_ranks(size, worlds);
    sh_set_error("%s", cause);
    free(cause);
}

static shoal_status open_ranks(int size, shoal_group **worlds) {
    int descriptor;
    sh_host_table *host_table;
    SH_TRY(sh_host_table_create(size, usable_cpus(), &descriptor, &host_table));
    shoal_status status = SHOAL_OK;
    for (int local_rank = 0; local_rank < size && status == SHOAL_OK; local_rank++) {
        status = open_rank(descriptor, local_rank, &worlds[local_rank]);
        if (status != SHOAL_OK) abandon_ranks(local_rank, worlds);
    }
    sh_host_table_unmap(host_table);
    close(descriptor);
    return status;
}

shoal_status shoal_create_ranks(int size, shoal_group **worlds) {
    SH_TRY(named(__func__, sh_check_pointer(worlds, "the place for the groups")));
    SH_TRY(named(__func__, check_size(size)));
    SH_TRY(named(__func__, open_ranks(size, worlds)));
    if (*worlds[0]->rank->settings.record)
        sh_say("%s: its ranks are not recorded, since one thread's compute cannot be shared out among them; those of "
               "shoal_run_threads are",
               __func__);
    for (int local_rank = 0; local_rank < size; local_rank++)
        worlds[local_rank]->rank->sibling = worlds[(local_rank + 1) % size]->rank;
    return SHOAL_OK;
}

typedef struct crew {
    shoal_status (*function)(shoal_group *world, void *context);
    void *context;
    sh_caller caller;
    pthread_mutex_t lock; /* held until all threads exist; afterwards it guards `failure` */
    bool complete;        /* all threads exist */
    sh_failure failure;   /* the first */
} crew;

typedef struct hand {
    crew *crew;
    shoal_group *world;
    sh_rank *rank;
    pthread_t thread;
} hand;

static void note_failure(crew *crew, shoal_status status, const char *cause) {
    pthread_mutex_lock(&crew->lock);
    if (status != SHOAL_OK && crew->failure.status == SHOAL_OK) sh_failure_keep(&crew->failure, status, cause);
    pthread_mutex_unlock(&crew->lock);
}

/* Releases the other ranks from whatever they expect of this one. */
static void quit(hand *hand, shoal_status status) {
    sh_notice notice = {.kind = SH_NOTICE_QUIT, .status = SHOAL_REVOKED};
    const char *cause = sh_error_text();
    snprintf(notice.text, sizeof notice.text, "the function of rank %d failed (%s)%s%.1800s", hand->world->position,
             shoal_status_name(status), *cause ? ": " : "", cause);
    note_failure(hand->crew, status, notice.text);
    sh_rank_lock(hand->rank);
    sh_notice_send_to_others(hand->world, &notice);
    sh_rank_unlock(hand->rank);
}

static void *run_rank(void *argument) {
    hand *hand = argument;
    crew *crew = hand->crew;
    pthread_mutex_lock(&crew->lock);
    pthread_mutex_unlock(&crew->lock);
    if (!crew->complete) return NULL;
    shoal_status status = crew->function(hand->world, crew->context);
    if (status != SHOAL_OK) quit(hand, status);
    sh_failure verdict = depart(hand->world->member, &crew->caller);
    sh_rank_lock(hand->rank);
    status = deliver(verdict, sh_rank_finalize(hand->rank, &crew->caller));
    sh_rank_unlock(hand->rank);
    note_failure(crew, status, sh_error_text());
    return NULL;
}

static shoal_status run_crew(crew *crew, int size, shoal_group **worlds) {
    hand *hands = sh_allocate_zeroed((size_t)size, sizeof *hands);
    int started = 0, refusal = 0;
    pthread_mutex_lock(&crew->lock);
    while (started < size && !refusal) {
        hands[started] = (hand){.crew = crew, .world = worlds[started], .rank = worlds[started]->rank};
        refusal = pthread_create(&hands[started].thread, NULL, run_rank, &hands[started]);
        started += !refusal;
    }
    crew->complete = !refusal;
    pthread_mutex_unlock(&crew->lock);
    for (int local_rank = 0; local_rank < started; local_rank++) pthread_join(hands[local_rank].thread, NULL);
    for (int local_rank = 0; crew->complete && local_rank < size; local_rank++) sh_rank_close(hands[local_rank].rank);
    free(hands);
    if (crew->complete) return deliver(crew->failure, SHOAL_OK);
    shoal_destroy_ranks(size, worlds);
    errno = refusal;
    return sh_fail_system("cannot start a thread for rank %d", started);
}

static shoal_status record_ranks(int size, shoal_group **worlds) {
    shoal_status status = SHOAL_OK;
    for (int local_rank = 0; local_rank < size && status == SHOAL_OK; local_rank++)
        status = sh_recorder_open(worlds[local_rank]->rank);
    if (status != SHOAL_OK) abandon_ranks(size, worlds);
    return status;
}

shoal_status shoal_run_threads(int size, shoal_status (*function)(shoal_group *world, void *context), void *context) {
    SH_TRY(named(__func__, check_size(size)));
    if (!function) return sh_fail(SHOAL_INVALID, "%s: the function is NULL", __func__);
    crew crew = {.function = function, .context = context, .caller = SH_THIS_CALL, .lock = PTHREAD_MUTEX_INITIALIZER};
    shoal_group **worlds = sh_allocate_zeroed((size_t)size, sizeof(shoal_group *));
    shoal_status status = open_ranks(size, worlds);
    if (status == SHOAL_OK) status = record_ranks(size, worlds);
    if (status == SHOAL_OK) status = run_crew(&crew, size, worlds);
    free(worlds);
    return named(__func__, status);
}
