/* Finds what has a partner. A job that was killed, or gave calls up, leaves sends that nobody received and collectives
 * that not all members made, for which SimGrid would wait for ever. They are the last of their channel or group. */
#include "simgrid.h"

#include "base/hash.h"

enum { WHOLE_GROUP = -1 };

/* A member's totals are its collectives before any failed, and whether one has. The group's are the least of those,
 * and whether that is known yet. */
static sh_count *collectives_of(sh_script *script, const sh_recorded_group *group, int position) {
    return sh_tally_find(&script->tally, sh_hash_number((uint64_t)position, ~(uint64_t)group->index));
}

static uint64_t made_by_all(sh_script *script, const sh_recorded_group *group) {
    const sh_count *known = collectives_of(script, group, WHOLE_GROUP);
    if (known->totals[1]) return known->totals[0];
    uint64_t least = UINT64_MAX;
    for (int position = 0; least && position < group->size; position++)
        least = sh_min(least, collectives_of(script, group, position)->totals[0]);
    sh_count *found = collectives_of(script, group, WHOLE_GROUP);
    found->totals[1] = true;
    return found->totals[0] = least;
}

bool sh_survey_pairs_message(sh_script *script, const sh_event *message, size_t *bytes) {
    sh_count *channel = sh_tally_find(&script->tally, sh_channel_key(message));
    *bytes = message->type == SH_EVENT_RECEIVE && channel->mismatch ? channel->largest_bytes : message->bytes;
    return channel->done[message->type == SH_EVENT_SEND]++ < sh_min(channel->totals[0], channel->totals[1]);
}

bool sh_survey_pairs_collective(sh_script *script, const sh_event *collective, int *tag) {
    uint64_t number = collectives_of(script, collective->group, collective->position)->done[0]++;
    *tag = sh_tag_from(sh_hash_number(number, ~(uint64_t)collective->group->index));
    return number < made_by_all(script, collective->group);
}

static void count(sh_script *script, const sh_event *event) {
    bool is_normal = event->outcome == SH_OUTCOME_NORMAL;
    if (event->type == SH_EVENT_COLLECTIVE) {
        sh_count *made = collectives_of(script, event->group, event->position);
        made->totals[1] |= !is_normal;
        made->totals[0] += !made->totals[1];
    } else if (is_normal && (event->type == SH_EVENT_SEND || event->type == SH_EVENT_RECEIVE)) {
        bool sends = event->type == SH_EVENT_SEND;
        sh_count *channel = sh_tally_find(&script->tally, sh_channel_key(event));
        uint64_t hash = sh_hash_number(event->bytes, channel->totals[sends]++);
        channel->largest_bytes = sh_max(channel->largest_bytes, event->bytes);
        channel->mismatch += sends ? hash : -hash;
    }
}

/* Adds to a digest of the collectives that the rank would write as SimGrid's own. */
static void digest_collective(sh_script *script, const sh_event *event) {
    sh_recording *recording = script->export->recording;
    int tag;
    if (event->type == SH_EVENT_COLLECTIVE && sh_survey_pairs_collective(script, event, &tag) &&
        sh_recording_waits_next(recording, script->rank, event->request) &&
        sh_dialect_has(event, sh_recording_ranks(recording)))
        script->digest = sh_hash_number((uint64_t)tag, script->digest);
}

static shoal_status read_through(sh_script *script, void (*visit)(sh_script *script, const sh_event *event)) {
    sh_recording *recording = script->export->recording;
    uint64_t first_digest = 0;
    for (script->rank = 0; script->rank < sh_recording_ranks(recording); script->rank++) {
        sh_event event;
        script->digest = 0;
        do {
            SH_TRY(sh_recording_next(recording, script->rank, &event));
            visit(script, &event);
        } while (!sh_event_is_last(&event));
        if (script->rank == 0) first_digest = script->digest;
        script->keeps_collectives &= script->digest == first_digest;
    }
    sh_recording_rewind(recording);
    return SHOAL_OK;
}

shoal_status sh_survey(sh_script *script) {
    script->keeps_collectives = true;
    SH_TRY(read_through(script, count));
    SH_TRY(read_through(script, digest_collective));
    size_t cursor = 0;
    for (sh_count *each; (each = sh_map_next(&script->tally, &cursor));) each->done[0] = 0;
    return SHOAL_OK;
}
