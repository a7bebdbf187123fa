/* What waits for room in a transport. A peer has a backlog only while something does. */
#include "base/memory.h"
#include "core/post.h"

typedef struct note {
    sh_link link;
    sh_frame frame;
    size_t bytes;
    char payload[];
} note;

static sh_backlog *backlog_for(sh_post *post, int peer) {
    if (post->peers[peer].backlog) return post->peers[peer].backlog;
    sh_backlog *backlog = post->peers[peer].backlog = sh_allocate(sizeof *backlog);
    backlog->peer = peer;
    sh_list_init(&backlog->notes);
    sh_list_init(&backlog->sends);
    sh_list_append(&post->backlogs, &backlog->link);
    return backlog;
}

static void drop_backlog(sh_post *post, sh_backlog *backlog) {
    SH_LIST_EACH (link, &backlog->notes) free(SH_CONTAINER_OF(link, note, link));
    post->peers[backlog->peer].backlog = NULL;
    sh_list_remove(&backlog->link);
    free(backlog);
}

static bool try_note(sh_post *post, int peer, const sh_frame *frame, const void *payload, size_t bytes) {
    sh_view view = sh_view_of_bytes(payload, bytes);
    return sh_post_send(post, peer, frame, &view, 0, bytes) != SH_NO_ROOM;
}

void sh_note_send(sh_post *post, int peer, const sh_frame *frame, const void *payload, size_t bytes) {
    if (post->peers[peer].buried) return;
    const sh_backlog *backlog = post->peers[peer].backlog;
    if ((!backlog || sh_list_is_empty(&backlog->notes)) && try_note(post, peer, frame, payload, bytes)) return;
    note *kept = sh_allocate(sizeof *kept + bytes);
    kept->frame = *frame;
    kept->bytes = bytes;
    if (bytes) memcpy(kept->payload, payload, bytes);
    sh_list_append(&backlog_for(post, peer)->notes, &kept->link);
}

void sh_outbox_add(sh_post *post, sh_transfer *send) {
    bool moved;
    sh_list_init(&send->link);
    if (post->peers[send->peer].backlog || !sh_send_push(post, send, &moved))
        sh_list_append(&backlog_for(post, send->peer)->sends, &send->link);
}

/* Says whether the backlog is now empty. A send's completion may add to it. */
static bool drain(sh_post *post, sh_backlog *backlog, bool *moved) {
    for (;;) {
        while (!sh_list_is_empty(&backlog->notes)) {
            note *oldest = SH_CONTAINER_OF(backlog->notes.next, note, link);
            if (!try_note(post, backlog->peer, &oldest->frame, oldest->payload, oldest->bytes)) return false;
            *moved = true;
            free(SH_CONTAINER_OF(sh_list_pop(&backlog->notes), note, link));
        }
        if (sh_list_is_empty(&backlog->sends)) return true;
        if (!sh_send_push(post, SH_CONTAINER_OF(backlog->sends.next, sh_transfer, link), moved)) return false;
    }
}

bool sh_outbox_flush(sh_post *post) {
    bool moved = false;
    SH_LIST_EACH (link, &post->backlogs) {
        sh_backlog *backlog = SH_CONTAINER_OF(link, sh_backlog, link);
        if (drain(post, backlog, &moved)) drop_backlog(post, backlog);
    }
    return moved;
}

void sh_outbox_forget(sh_post *post, int peer) {
    if (post->peers[peer].backlog) drop_backlog(post, post->peers[peer].backlog);
}

void sh_outbox_destroy(sh_post *post) {
    SH_LIST_EACH (link, &post->backlogs) drop_backlog(post, SH_CONTAINER_OF(link, sh_backlog, link));
}
