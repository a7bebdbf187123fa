/* A rank: one member of a job, with everything that the core knows. The core has no other state, so a process may
 * hold many ranks.
 *
 * One lock makes a rank safe for threads. Every function of the core is called with it held, and it is only really
 * taken once the program has asked for threads. */
#ifndef SH_CORE_RANK_H
#define SH_CORE_RANK_H

#include "base/settings.h"
#include "boot/job.h"
#include "core/directory.h"
#include "core/recorder/recorder.h"

#include <pthread.h>

typedef struct sh_shm sh_shm;
typedef struct sh_post sh_post;
typedef struct sh_network sh_network;
typedef struct sh_deaths sh_deaths;
typedef struct sh_checker sh_checker;
typedef struct sh_recorder sh_recorder;

/* What the layer above does for a rank that has agreed on anything, or that survives deaths. */
typedef struct sh_recovery {
    shoal_status (*meet)(sh_group *group, const sh_caller *caller); /* finalizes, where the rank has `deaths` */
    void (*close)(sh_rank *rank);
} sh_recovery;

struct sh_rank {
    union {
        struct {
            bool threaded;    /* set by a face, before a second thread calls */
            bool is_recorded; /* it has a recorder */
        };
        uint16_t detours; /* either: one test keeps both off the fast paths */
    };
    sh_shm *shm;
    sh_network *network; /* null where shared memory reaches every rank, and a seat is a rank */
    sh_post *post;       /* the state of its messages */
    sh_deaths *deaths;   /* null unless the job survives them */
    sh_link busy_groups; /* those with a collective under way */
    sh_group *world;     /* every rank of the job. Each face makes channels or groups of its own from it. */
    /* A ring of the ranks that one thread drives, whose waits move each other's data; null for a rank on its own. */
    sh_rank *sibling;
    bool crowded; /* the ranks of this host outnumber their CPUs */
    bool finalizing;
    sh_job job;
    sh_settings settings;
    sh_link groups; /* oldest first */
    sh_directory directory;
    sh_link early_notices; /* of broken groups that this rank has not made, or has freed */
    sh_link early_words;   /* for groups that do not listen yet */
    sh_recovery *recovery; /* or null */
    sh_recorder *recorder; /* or null */
    sh_runner *spare_runners;
    size_t spare_scratch_bytes;
    sh_link spent_boards;   /* of groups that are gone, which their other members may still read */
    uint32_t boards_in_use; /* a bit for each */
    pthread_mutex_t lock;

    /* For finding mistakes. */
    sh_checker *checker;
    uint64_t mismatched_context; /* of the latest group that a mismatch has broken */
    bool out_of_step;            /* a collective has failed or been given up, so histories may differ with no mistake */
};

/* Makes the rank of a job that has been joined, and takes the job over. It waits for no other rank. */
shoal_status sh_rank_open(const sh_job *job, sh_rank **opened);

/* Delivers what this rank still has to send, and waits until every rank of the job has called this too. */
shoal_status sh_rank_finalize(sh_rank *rank, const sh_caller *caller);

/* Leaves the job and frees the rank, with any groups that are left. Called without the lock. */
void sh_rank_close(sh_rank *rank);

/* The rank that this process is, shared by both faces. The first join opens it. The last leave finalizes and closes
 * it, after which the process cannot join again. Both are called without the lock. */
shoal_status sh_process_join(sh_rank **rank);
shoal_status sh_process_leave(const sh_caller *caller);

/* Says that the caller has closed all that it opened, so that `_exit` is no failure; or takes that back. It has no
 * effect where leaving takes steps: with a network, another's launcher, a recording, or in a job that survives. */
void sh_process_set_idle(bool is_idle);

/* For a long wait. If `request` needs a rank that has exited while idle, it ends the job, or fails a rank's leaving. */
shoal_status sh_process_check_departed(sh_rank *rank, const sh_request *request);

/* Whether more than one face has joined, and not yet left. */
bool sh_process_is_shared(void);

/* For a failure that is about to end the process: makes sh_error_text() the whole report, with the source line, and
 * says whether to print it. Other ranks may be ending the job for the same reason, and all but one wait here to be
 * ended. */
SH_COLD bool sh_process_prepare_report(bool is_mismatch, const void *return_address);

static inline void sh_rank_lock(sh_rank *rank) {
    if (SH_UNLIKELY(rank->threaded)) pthread_mutex_lock(&rank->lock);
}

static inline void sh_rank_unlock(sh_rank *rank) {
    if (SH_UNLIKELY(rank->threaded)) pthread_mutex_unlock(&rank->lock);
}

/* The same two around a user's call that may communicate. */
static inline void sh_rank_enter(sh_rank *rank, const char *call) {
    if (SH_LIKELY(!rank->detours)) return;
    sh_rank_lock(rank);
    if (rank->is_recorded) sh_record_enter(rank, call);
}

static inline void sh_rank_leave(sh_rank *rank) {
    if (SH_LIKELY(!rank->detours)) return;
    if (rank->is_recorded) sh_record_leave(rank);
    sh_rank_unlock(rank);
}

#endif
