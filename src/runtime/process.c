/* The rank that this process is. The native library and the MPI one each hold a copy of the core, and a program may
 * load both. They meet in this one symbol, which the dynamic linker makes unique however they were loaded. */
#include "runtime/runtime.h"

#include "base/hash.h"
#include "base/memory.h"
#include "check/check.h"
#include "fault/fault.h"
#include "record/recorder.h"

#include <unistd.h>

typedef struct process {
    uint64_t release; /* of the library that joined: another's structures may differ */
    pthread_mutex_t lock;
    sh_rank *rank;
    sh_error_buffer *error_buffer;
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
    sh_error_share(&shoal_process.error_buffer);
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
    if (sh_rank_has_network(rank) || rank->job.launcher || rank->is_recorded || rank->failure_detector) return;
    sh_standing standing = is_idle && rank->users == 1 ? SH_IDLE : SH_JOINED;
    atomic_store_explicit(&rank->job.host_table->entries[rank->job.local_rank].standing, standing,
                          memory_order_release);
}

static void choose_policy(sh_rank *rank, bool survives) {
    sh_rank_lock(rank);
    shoal_status status = sh_fault_choose_policy(rank, survives);
    sh_rank_unlock(rank);
    if (status == SHOAL_OK) return;
    /* The others could neither count on this rank nor see it die. */
    sh_say("rank %d cannot join its job: %s", rank->job.rank, sh_error_text());
    sh_job_abort(&rank->job, EXIT_FAILURE);
}

shoal_status sh_process_join(bool survives, sh_rank **rank) {
    pthread_mutex_lock(&shoal_process.lock);
    shoal_status status = join();
    if (status == SHOAL_OK) {
        shoal_process.rank->users++;
        sh_process_set_idle(false);
        *rank = shoal_process.rank;
    }
    pthread_mutex_unlock(&shoal_process.lock);
    if (status == SHOAL_OK) choose_policy(*rank, survives);
    return status;
}

shoal_status sh_process_leave(const sh_caller *caller) {
    pthread_mutex_lock(&shoal_process.lock);
    sh_rank *rank = --shoal_process.rank->users == 0 ? shoal_process.rank : NULL;
    if (rank) shoal_process.rank = NULL;
    pthread_mutex_unlock(&shoal_process.lock);
    /* A forked child gets here through its exit handlers, and must not speak for its parent. */
    if (!rank || rank->job.host_table->entries[rank->job.local_rank].process != getpid()) return SHOAL_OK;
    sh_rank_lock(rank);
    shoal_status status = sh_rank_finalize(rank, caller);
    if (status != SHOAL_OK && sh_departed_member(rank->world, SH_ANY_SOURCE) >= 0) status = SHOAL_OK;
    sh_rank_unlock(rank);
    char *cause = sh_duplicate_text(sh_error_text());
    shoal_process.is_an_echo = status == SHOAL_MISMATCH && rank->job.rank != 0;
    sh_rank_close(rank);
    sh_set_error("%s", cause);
    free(cause);
    return status;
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
