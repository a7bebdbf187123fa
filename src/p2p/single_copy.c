/* The single copy. While both ends are in calls, two pipelined copies beat one through the kernel, which must pin every
 * page. But a sender that has gone back to computing copies nothing, so a receiver that is kept waiting reads the
 * message out of the sender's memory, from the end backwards, until it meets what has been streamed.
 *
 * The sender may complete or withdraw the send at any moment and reuse the buffer, so a read counts only if the
 * exposure's key is still there afterwards. The key also proves that the process is the peer, and not one with its
 * number in another namespace. Where the kernel refuses, the receiver just waits for the stream. */
#include "p2p/internal.h"

#include "base/hash.h"
#include "base/limits.h"

/* A piece is short enough for the call to be cancelled in time. */
static const size_t PIECE_BYTES = 2 * SH_MIB;

static uint64_t key_of(const sh_rank *rank, int sender, int receiver, sh_handle send) {
    const sh_host_table *host_table = rank->job.host_table;
    uint64_t pair = sh_hash(host_table->key, sizeof host_table->key, (uint64_t)sender << 32 | (uint64_t)receiver);
    return sh_hash_number(send, pair) | 1;
}

uint64_t sh_send_expose(sh_transfer *send) {
    const sh_rank *rank = send->peer->owner;
    if (send->view.layout || send->bytes == 0 || !send->peer->local) return 0;
    send->exposure.address = (uintptr_t)send->view.base + send->offset;
    atomic_store_explicit(&send->exposure.key, key_of(rank, rank->job.rank, send->source, send->handle),
                          memory_order_relaxed);
    return (uintptr_t)&send->exposure;
}

static bool copy_piece(const sh_rank *rank, sh_transfer *receive) {
    pid_t process = rank->job.host_table->entries[receive->peer->local->local_rank].process;
    uint64_t key = key_of(rank, receive->peer->name.rank, rank->job.rank, receive->peer_handle);
    sh_exposure before, after;
    if (!sh_read_process(process, &before, receive->exposure.address, sizeof before) || before.key != key) return false;
    size_t end = receive->bytes - receive->copied, bytes = sh_min(PIECE_BYTES, end - sh_min(end, receive->moved));
    char *to = receive->view.base + receive->offset + end - bytes;
    if (!sh_read_process(process, to, before.address + end - bytes, bytes)) return false;
    sh_keep_order();
    if (!sh_read_process(process, &after, receive->exposure.address, sizeof after) || after.key != key) return false;
    receive->copied += bytes;
    return true;
}

bool sh_single_copy_on_due(sh_timer *timer, uint64_t now_ns) {
    sh_p2p *p2p = SH_CONTAINER_OF(timer, sh_p2p, single_copy);
    if (p2p->is_flowing) {
        p2p->is_flowing = false;
        timer->due_ns = now_ns + sh_single_copy_patience_ns(p2p->rank->oversubscribed);
        return false;
    }
    SH_LIST_EACH (link, &p2p->matched) {
        sh_transfer *receive = SH_CONTAINER_OF(link, sh_transfer, stream.link);
        if (sh_am_is_held_up(receive->peer)) continue; /* its CLEAR_TO_SEND must be seen first: see cancel.c */
        if (receive->exposure.address && !copy_piece(p2p->rank, receive)) receive->exposure.address = 0;
        if (!receive->exposure.address) continue;
        if (receive->moved + receive->copied >= receive->bytes) sh_receive_stop(receive);
        return true;
    }
    sh_timer_stop(timer);
    return false;
}
