/* The checker's active messages: a validator and a handler for each. */
#include "check/internal.h"

#include "base/memory.h"

#include <sys/resource.h>

_Static_assert(SH_AM_FIRST_OF_CHECKER + SH_CHECK_MESSAGE_IDS <= SH_AM_IDLE, "each has a kind");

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
    sh_budget_raise(rank, (uint8_t)message->body[0]);
}

static const struct {
    size_t bytes; /* or SIZE_MAX, where the validator checks them */
    bool (*is_valid)(const sh_rank *rank, const void *body, size_t bytes); /* null where any body will do */
    sh_check_handler *handle;
    bool is_deferred; /* until the watchdog next runs; the others are handled in any call */
} MESSAGES[SH_CHECK_MESSAGE_IDS] = {
    [SH_CHECK_PROBE] = {sizeof(uint64_t), NULL, sh_watchdog_on_probe, true},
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

static void on_message(sh_peer *from, const sh_frame *frame, const void *body, size_t bytes) {
    sh_check_message *message = sh_allocate(sizeof *message + bytes);
    *message = (sh_check_message){.id = frame->kind - SH_AM_FIRST_OF_CHECKER, .peer = from->name.rank, .bytes = bytes};
    memcpy(message->body, body, bytes);
    if (MESSAGES[message->id].is_deferred)
        sh_list_append(&from->owner->checker->deferred, &message->link);
    else
        handle(from->owner, message);
}

static bool is_valid(const sh_peer *from, const sh_frame *frame, const void *body, size_t bytes) {
    int id = frame->kind - SH_AM_FIRST_OF_CHECKER;
    return (MESSAGES[id].bytes == SIZE_MAX || MESSAGES[id].bytes == bytes) &&
           (!MESSAGES[id].is_valid || MESSAGES[id].is_valid(from->owner, body, bytes));
}

void sh_check_register(sh_rank *rank) {
    static const sh_am_type TYPE = {on_message, is_valid, .most_bytes = SH_LONGEST_AM_BYTES, .is_aligned = true};
    for (int id = 0; id < SH_CHECK_MESSAGE_IDS; id++)
        sh_am_register(rank, SH_AM_FIRST_OF_CHECKER + (sh_am_kind)id, &TYPE);
}

void sh_check_send(sh_rank *rank, int peer, sh_check_message_id id, const void *body, size_t bytes) {
    sh_frame frame = {.kind = (uint8_t)(SH_AM_FIRST_OF_CHECKER + id)};
    sh_am_send_counted(sh_peer_of(rank, peer), &frame, body, bytes, &rank->checker->unsent);
}

void sh_check_linger(sh_rank *rank) {
    if (!sh_progress(rank)) sh_pause_ns(SH_MILLISECOND_NS);
}

bool sh_check_reaches_all(const sh_rank *rank) {
    struct rlimit descriptors;
    return !sh_rank_has_network(rank) || getrlimit(RLIMIT_NOFILE, &descriptors) != 0 ||
           (rlim_t)rank->job.size <= descriptors.rlim_cur / 2;
}
