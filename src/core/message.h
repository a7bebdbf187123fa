/* Tagged messages between the members of a group, matched in MPI's order. Peers are ranks in the group, tags are not
 * negative, and the caller has checked both. A view's layout must outlive its transfer. */
#ifndef SH_CORE_MESSAGE_H
#define SH_CORE_MESSAGE_H

#include "base/handles.h"
#include "core/group.h"
#include "data/view.h"

enum { SH_ANY_SOURCE = -1, SH_ANY_TAG = -2 };

typedef enum sh_send_mode {
    SH_SEND_STANDARD,   /* may complete before it is received, while the receiver has room */
    SH_SEND_SYNCHRONOUS /* completes only once its receive has started */
} sh_send_mode;

typedef struct sh_envelope {
    int source, tag;
    size_t bytes;
} sh_envelope;

typedef struct sh_fingerprint sh_fingerprint;

/* Where an offered send's bytes lie, for its receiver to read out of this process: see pull.c. */
typedef struct sh_loan {
    _Atomic uint64_t key; /* cleared before the buffer goes back to the user */
    uint64_t address;
} sh_loan;

/* A send or a receive. */
typedef struct sh_transfer {
    sh_request request;
    sh_envelope envelope; /* of the message that a receive got; `bytes` is how many it stored */
    bool cancelled;       /* sh_transfer_cancel took effect; the status is SHOAL_OK */

    /* The rest is the core's. */
    uint8_t stage;
    bool synchronous;
    int peer; /* a rank of the job, or SH_ANY_SOURCE */
    int tag;
    uint64_t context;
    sh_view view;
    size_t offset, bytes; /* the part of the view that travels */
    size_t moved;
    const sh_fingerprint *fingerprint; /* of the collective that it is part of, or null */
    sh_handle handle, peer_handle;     /* by which each end names it to the other */
    uint64_t ordinal;                  /* a receive's among those posted; a send's among those to its peer */
    uint32_t entry;                    /* a posted receive's place in the queue */
    sh_loan loan;                      /* a receive keeps the address of its sender's */
    size_t pulled;                     /* the bytes at the end that a receive has read from there */
    sh_link link;
} sh_transfer;

/* A message that has arrived and that no receive has taken. */
typedef struct sh_message sh_message;

void sh_send_start(sh_transfer *send, sh_group *group, int peer, int tag, const sh_view *view, sh_send_mode mode);

/* A longer message fills the view, and fails the receive with SHOAL_TRUNCATED. */
void sh_receive_start(sh_transfer *receive, sh_group *group, int peer, int tag, const sh_view *view);

/* The blocking forms, which are faster than starting and waiting. */
shoal_status sh_send(sh_group *group, const sh_caller *caller, int peer, int tag, const sh_view *view,
                     sh_send_mode mode);
shoal_status sh_receive(sh_group *group, const sh_caller *caller, int peer, int tag, const sh_view *view,
                        sh_envelope *envelope);

/* Looks for a message among those that have arrived; call sh_poll first. With `claim`, the message leaves the queue,
 * and is for sh_receive_claimed alone. */
bool sh_probe_now(sh_group *group, int peer, int tag, sh_envelope *envelope, sh_message **claim);

/* The same, waiting for one. */
shoal_status sh_probe(sh_group *group, const sh_caller *caller, int peer, int tag, sh_envelope *envelope,
                      sh_message **claim);

void sh_receive_claimed(sh_transfer *receive, sh_group *group, sh_message *message, const sh_view *view);

/* As MPI_Cancel: the transfer completes either as cancelled or as it would have. A send asks its peer, so one that was
 * done but not yet finished is under way again until the answer comes. */
void sh_transfer_cancel(sh_transfer *transfer);

#endif
