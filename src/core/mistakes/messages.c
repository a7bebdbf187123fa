/* The checker's active messages: a validator and a handler for each, and the frames that carry them. A frame has the
 * id for a tag and the whole length for a word. On one host they take the inbox, and so no ring from a busy pair. */
#include "base/memory.h"
#include "core/mistakes/internal.h"
#include "core/post.h"
#include "core/screen.h"

#include <sys/resource.h>

/* A wait state with a million needs takes 100 MB. */
static const size_t LONGEST_BYTES = 256 * SH_MIB;

static bool is_history(const sh_rank *rank, const void *body, size_t bytes) {
    const sh_history_copy *history = body;
    (void)rank, (void)bytes;
    for (size_t at = 0; at < SH_HISTORY_CALLS; at++)
        if (!sh_is_place(&history->places[at]) || !sh_is_fingerprint(history->words[at])) return false;
    return sh_is_bool(&history->exists) && sh_is_bool(&history->saw_mismatch) && sh_is_bool(&history->is_final) &&
           sh_is_text(history->name, sizeof history->name);
}

static bool is_confirm(const sh_rank *rank, const void *body, size_t bytes) {
    (void)body;
    return bytes == sizeof(sh_confirm) + sh_divide_up((size_t)rank->job.size, 8);
}

static bool is_acknowledge(const sh_rank *rank, const void *body, size_t bytes) {
    const sh_acknowledge *answer = body;
    return sh_is_bool(&answer->still_holds) && is_history(rank, &answer->history, bytes);
}

static bool is_finding(const sh_rank *rank, const void *body, size_t bytes) {
    const sh_finding *finding = body;
    (void)rank;
    return bytes > sizeof *finding && sh_is_failure(finding->status) &&
           sh_is_text(finding->report, bytes - sizeof *finding);
}

static void on_raise_budget(sh_rank *rank, const sh_check_message *message) {
    sh_budget_raise(rank->post, (uint8_t)message->body[0]);
}

static const struct {
    size_t bytes; /* or SIZE_MAX, where the validator checks them */
    bool (*is_valid)(const sh_rank *rank, const void *body, size_t bytes); /* null where any body will do */
    sh_check_handler *handle;
    bool is_deferred; /* until the watchdog next runs; the others are handled in any call */
} MESSAGES[SH_CHECK_MESSAGE_IDS] = {
    [SH_CHECK_PROBE] = {0, NULL, sh_watchdog_on_probe, true},
    [SH_CHECK_WAIT_STATE] = {SIZE_MAX, sh_wait_state_is_valid, sh_detector_on_wait_state, true},
    [SH_CHECK_CONFIRM] = {SIZE_MAX, is_confirm, sh_watchdog_on_confirm, true},
    [SH_CHECK_ACKNOWLEDGE] = {sizeof(sh_acknowledge), is_acknowledge, sh_detector_on_acknowledge, true},
    [SH_CHECK_VERDICT] = {SIZE_MAX, is_finding, sh_watchdog_on_verdict, true},
    [SH_CHECK_HISTORY_REQUEST] = {sizeof(sh_group_id), NULL, sh_history_on_request, false},
    [SH_CHECK_HISTORY] = {sizeof(sh_history_copy), is_history, sh_history_on_copy, false},
    [SH_CHECK_WARNING] = {SIZE_MAX, is_finding, sh_watchdog_on_warning, false},
    [SH_CHECK_RAISE_BUDGET] = {1, NULL, on_raise_budget, false},
};

static sh_check_message *message_at(sh_link *link) { return SH_CONTAINER_OF(link, sh_check_message, link); }

static void handle(sh_rank *rank, sh_check_message *message) {
    MESSAGES[message->id].handle(rank, message);
    free(message);
}

void sh_check_handle_deferred(sh_rank *rank) {
    while (!sh_list_is_empty(&rank->checker->deferred)) handle(rank, message_at(sh_list_pop(&rank->checker->deferred)));
}

/* Frames */

static sh_check_message *first_of(sh_link *messages, int peer) {
    SH_LIST_EACH (link, messages)
        if (message_at(link)->peer == peer) return message_at(link);
    return NULL;
}

static sh_check_message *add_message(sh_link *messages, int peer, sh_check_message_id id, size_t bytes) {
    sh_check_message *message = sh_allocate(sizeof *message + bytes);
    *message = (sh_check_message){.id = id, .peer = peer, .bytes = bytes};
    sh_list_append(messages, &message->link);
    return message;
}

/* Frees the message once all of it has left. */
static void push(sh_rank *rank, sh_check_message *message) {
    if (first_of(&rank->checker->sending, message->peer) != message) return;
    sh_frame frame = {SH_FRAME_CHECK, 1, .tag = (int32_t)message->id, .words = {message->bytes}};
    sh_view view = sh_view_of_bytes(message->body, message->bytes);
    int seat = sh_rank_seat_of(rank, message->peer);
    do {
        size_t bytes = sh_min(message->bytes - message->moved, SH_WHOLE_BYTES);
        ptrdiff_t taken = seat == SH_ELSEWHERE
                              ? sh_network_pass(rank->network, message->peer, &frame, &view, message->moved, bytes)
                              : sh_inbox_send(rank->shm, seat, &frame, &view, message->moved, bytes);
        if (taken == SH_NO_ROOM) return;
        message->moved += bytes;
    } while (message->moved < message->bytes);
    sh_list_remove(&message->link);
    free(message);
}

void sh_check_send(sh_rank *rank, int peer, sh_check_message_id id, const void *body, size_t bytes) {
    sh_check_message *message = add_message(&rank->checker->sending, peer, id, bytes);
    if (bytes) memcpy(message->body, body, bytes);
    push(rank, message);
}

bool sh_check_flush(sh_rank *rank) {
    SH_LIST_EACH (link, &rank->checker->sending) push(rank, message_at(link));
    return sh_list_is_empty(&rank->checker->sending);
}

void sh_check_linger(sh_rank *rank) {
    sh_check_flush(rank);
    if (!sh_progress(rank)) sh_pause_ns(SH_MILLISECOND_NS);
}

bool sh_check_reaches_all(const sh_rank *rank) {
    struct rlimit descriptors;
    return !rank->network || getrlimit(RLIMIT_NOFILE, &descriptors) != 0 ||
           (rlim_t)rank->job.size <= descriptors.rlim_cur / 2;
}

/* With a message's last frame it looks at the whole body. */
bool sh_checker_frame_is_valid(const sh_rank *rank, int peer, const sh_frame *frame, const void *payload,
                               size_t bytes) {
    const sh_check_message *begun = first_of(&rank->checker->arriving, peer);
    size_t id = (size_t)frame->tag, length = frame->words[0], before = begun ? begun->moved : 0;
    if (id >= SH_CHECK_MESSAGE_IDS || (begun && (begun->bytes != length || begun->id != id))) return false;
    if (MESSAGES[id].bytes == SIZE_MAX ? length > LONGEST_BYTES : length != MESSAGES[id].bytes) return false;
    if (before + bytes != length || !MESSAGES[id].is_valid) return before + bytes <= length;
    char *body = sh_allocate(length);
    if (before) memcpy(body, begun->body, before);
    if (bytes) memcpy(body + before, payload, bytes);
    bool is_valid = MESSAGES[id].is_valid(rank, body, length);
    free(body);
    return is_valid;
}

void sh_checker_on_frame(sh_rank *rank, int peer, const sh_frame *frame, const void *payload, size_t bytes) {
    sh_link *arriving = &rank->checker->arriving;
    sh_check_message *message =
        first_of(arriving, peer) ?: add_message(arriving, peer, (sh_check_message_id)frame->tag, frame->words[0]);
    if (bytes) memcpy(message->body + message->moved, payload, bytes);
    message->moved += bytes;
    if (message->moved < message->bytes) return;
    sh_list_remove(&message->link);
    if (MESSAGES[message->id].is_deferred)
        sh_list_append(&rank->checker->deferred, &message->link);
    else
        handle(rank, message);
}
