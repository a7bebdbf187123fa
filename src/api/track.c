/* Tracks: when their channels ask for boards, and when calls move to them. */
#include "api/track.h"

#include "core/post.h"
#include "core/runner.h"

/* A passing group is not worth one of the rank's few boards. The distance between the two is how far ahead a sender
 * can always be. */
enum { ASKS_AT_CALL = 8, CHANGES_AT_CALL = ASKS_AT_CALL + 32 };

void sh_track_open(sh_track *track, sh_group *owner, uint64_t key) {
    sh_group *opening = sh_group_channel(owner, key);
    opening->noun = "operator";
    opening->settled = true; /* or the core would stop a call to ask for boards */
    *track = (sh_track){.channel = opening, .opening = opening};
}

/* A question about boards that is left open would excuse the job from the audit at its end. */
static void withdraw_question(sh_group *later) {
    bool was_out_of_step = later->rank->out_of_step;
    sh_group_revoke_here(later, sh_fail(SHOAL_REVOKED, "its calls are over"));
    later->rank->out_of_step = was_out_of_step;
}

void sh_track_close(sh_track *track) {
    if (track->later && !sh_list_is_empty(&track->later->operations)) withdraw_question(track->later);
    sh_group_release(track->later);
    sh_group_release(track->opening);
}

void sh_track_lead_on(sh_track *track) {
    track->opening->leads_on = true;
    if (track->later) track->later->leads_on = true;
}

static void ask_in_background(sh_track *track) {
    track->later = sh_group_channel(track->opening, 0);
    sh_group_set_name(track->later, track->opening->name);
    track->later->noun = track->opening->noun;
    track->later->leads_on = track->opening->leads_on;
    sh_group_settle(track->later);
}

/* In the channel of the calls, so that a member which makes another call here sees a mismatch. Its report names
 * the call on whose behalf this one asks. */
static void ask_at_once(sh_track *track, sh_site site) {
    sh_history *history = &track->opening->history;
    uint64_t number = history->count;
    sh_group_release(track->later);
    track->later = NULL;
    track->opening->settled = false;
    sh_group_settle(track->opening);
    if (history->count > number) history->calls[number % SH_HISTORY_CALLS].site = site;
}

static void approach_boards(sh_track *track, sh_kind kind, sh_site site) {
    if (++track->calls == CHANGES_AT_CALL) {
        track->channel = track->later;
    } else if (kind == SH_ALLREDUCE || kind == SH_REDUCE_SCATTER || kind == SH_REDUCE_SCATTERV) {
        ask_at_once(track, site);
    } else {
        track->is_final = false;
        if (track->calls == ASKS_AT_CALL) ask_in_background(track);
    }
}

/* Ranks that one thread drives do without boards, which would bound how far ahead a sender can be. */
sh_group *sh_track_take(sh_track *track, sh_track_boards boards, sh_kind kind, sh_site site) {
    if (track->is_final) return track->channel;
    track->is_final = true;
    if (track->opening->rank->sibling) return track->channel;
    if (boards == SH_TRACK_FIXED_BOARD) sh_group_take_fixed_board(track->opening, SH_NATIVE_BOARD);
    if (boards == SH_TRACK_AGREED_BOARDS) approach_boards(track, kind, site);
    return track->channel;
}
