/* The rank that this process is. The native library and the MPI one each hold a copy of the core, and a program may
 * load both. They meet in this one symbol, which the dynamic linker makes unique however they were loaded. */
#include "base/hash.h"
#include "base/memory.h"
#include "core/mistakes/checker.h"

#include <signal.h>
#include <unistd.h>

typedef struct process {
    uint64_t release; /* of the library that joined: another's structures may differ */
    pthread_mutex_t lock;
    sh_rank *rank;
    unsigned users;
    bool is_an_echo; /* its leaving failed as every rank's did, and rank 0 says why */
} process;

/* Weak, or AddressSanitizer takes the second definition for a mistake. */
SH_EXPORT __attribute__((weak)) process shoal_process = {.lock = PTHREAD_MUTEX_INITIALIZER};
#ifndef __clang__ /* whose assembler will not change a symbol's binding; the first library loaded then provides it */
__asm__(".type shoal_process, %gnu_unique_object");
#endif

static shoal_status join(void) {
    uint64_t release = sh_hash_text(SHOAL_VERSION, sizeof(sh_rank));
    if (shoal_process.release && shoal_process.release != release)
        return sh_fail(SHOAL_UNSUPPORTED, "this program has loaded libraries from two releases of Shoal");
    if (shoal_process.rank) return SHOAL_OK;
    if (shoal_process.release) return sh_fail(SHOAL_INVALID, "this process has left its job, and cannot join it again");
    sh_fill_standard_descriptors();
    sh_job job;
    SH_TRY(sh_job_join(&job));
    shoal_status status = sh_rank_open(&job, &shoal_process.rank);
    if (status == SHOAL_OK) status = sh_recorder_open(shoal_process.rank);
    if (status != SHOAL_OK && (job.launcher || shoal_process.rank)) {
        /* The others wait for this rank's address, and Hydra may overlook a plain exit. */
        sh_say("rank %d: %s", job.rank, sh_error_text());
        sh_job_abort(&job, EXIT_FAILURE);
    }
    SH_TRY(status);
    shoal_process.release = release;
    return SHOAL_OK;
}

void sh_process_set_idle(bool is_idle) {
    const sh_rank *rank = shoal_process.rank;
    if (rank->network || rank->job.launcher || rank->is_recorded || rank->deaths) return;
    sh_standing standing = is_idle && shoal_process.users == 1 ? SH_IDLE : SH_JOINED;
    atomic_store_explicit(&rank->job.roster->seats[rank->job.seat].standing, standing, memory_order_release);
}

/* A member of the group that has exited while idle, or -1. Unless `only` is negative, no other counts. */
static int departed_member(const sh_group *group, int only) {
    const sh_roster *roster = group->rank->job.roster;
    for (const sh_seat *seat = roster->seats; seat < roster->seats + roster->seat_count; seat++)
        if (atomic_load_explicit(&seat->standing, memory_order_acquire) == SH_IDLE &&
            (only < 0 || seat->rank == only) && sh_members_find(group->members, seat->rank) != SH_NOT_A_MEMBER &&
            kill(seat->process, 0) != 0)
            return seat->rank;
    return -1;
}

shoal_status sh_process_check_departed(sh_rank *rank, const sh_request *request) {
    bool is_collective = request->kind == SH_REQUEST_COLLECTIVE;
    if (request->done || request->kind == SH_REQUEST_FOREIGN) return SHOAL_OK;
    int peer = is_collective ? -1 : SH_CONTAINER_OF(request, const sh_transfer, request)->peer;
    int departed = is_collective || peer >= 0 ? departed_member(request->group, peer) : -1;
    if (departed < 0) return SHOAL_OK;
    if (rank->finalizing) return sh_fail(SHOAL_CANCELLED, "rank %d has exited already", departed);
    sh_say("rank %d has finalized and exited, and rank %d would wait for it", departed, rank->job.rank);
    sh_job_abort(&rank->job, EXIT_FAILURE);
}

shoal_status sh_process_join(sh_rank **rank) {
    pthread_mutex_lock(&shoal_process.lock);
    shoal_status status = join();
    if (status == SHOAL_OK) {
        shoal_process.users++;
        sh_process_set_idle(false);
        *rank = shoal_process.rank;
    }
    pthread_mutex_unlock(&shoal_process.lock);
    return status;
}

shoal_status sh_process_leave(const sh_caller *caller) {
    pthread_mutex_lock(&shoal_process.lock);
    sh_rank *rank = --shoal_process.users == 0 ? shoal_process.rank : NULL;
    if (rank) shoal_process.rank = NULL;
    pthread_mutex_unlock(&shoal_process.lock);
    /* A forked child gets here through its exit handlers, and must not speak for its parent. */
    if (!rank || rank->job.roster->seats[rank->job.seat].process != getpid()) return SHOAL_OK;
    sh_rank_lock(rank);
    shoal_status status = sh_rank_finalize(rank, caller);
    if (status != SHOAL_OK && departed_member(rank->world, -1) >= 0) status = SHOAL_OK;
    sh_rank_unlock(rank);
    char *cause = sh_duplicate_text(sh_error_text());
    shoal_process.is_an_echo = status == SHOAL_MISMATCH && rank->job.rank != 0;
    sh_rank_close(rank);
    sh_set_error("%s", cause);
    free(cause);
    return status;
}

bool sh_process_is_shared(void) {
    if (pthread_mutex_trylock(&shoal_process.lock) != 0) return true;
    bool is_shared = shoal_process.users > 1;
    pthread_mutex_unlock(&shoal_process.lock);
    return is_shared;
}

bool sh_process_prepare_report(bool is_mismatch, const void *return_address) {
    if (shoal_process.is_an_echo) {
        sh_pause_ns(SH_SECOND_NS / 2); /* some launchers end rank 0 as soon as this one exits */
        return false;
    }
    sh_rank *rank = shoal_process.rank;
    if (rank) sh_rank_lock(rank);
    sh_report_prepare(rank, is_mismatch, return_address);
    if (rank) sh_rank_unlock(rank);
    return true;
}
