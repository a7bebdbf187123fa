/* Declared names, and conflicts between declarations. */
#include "api/declared.h"

#include "api/call_queue.h"
#include "api/check.h"
#include "base/hash.h"
#include "base/memory.h"

#include <stdio.h>

typedef struct known_name {
    uint64_t key;
    uint64_t generations; /* so far */
    sh_declared *holder;  /* or null */
} known_name;

static const char *kind_name(sh_declared_kind kind) { return kind == SH_DECLARED_GROUP ? "group" : "operator"; }

static void *find_or_copy(sh_map *map, uint64_t key, const void *fresh, size_t bytes) {
    void *object = sh_map_find(map, key);
    if (!object) sh_map_put(map, key, object = sh_duplicate(fresh, bytes));
    return object;
}

static sh_declared *entry_for(shoal_group *group, uint64_t name, uint64_t generation) {
    sh_declared fresh = {
        .key = sh_hash_number(generation, name), .name = name, .generation = generation, .owner = group};
    return find_or_copy(&group->declared, fresh.key, &fresh, sizeof fresh);
}

static known_name *record_for(shoal_group *group, sh_declared_kind kind, const char *name) {
    known_name fresh = {.key = sh_hash_text(name, kind)};
    return find_or_copy(&group->names, fresh.key, &fresh, sizeof fresh);
}

static sh_declared *holder_of(const shoal_group *group, sh_declared_kind kind, const char *name) {
    const known_name *known = sh_map_find(&group->names, sh_hash_text(name, kind));
    return known ? known->holder : NULL;
}

shoal_status sh_declared_check_free(shoal_group *group, sh_declared_kind kind, const char *name) {
    SH_TRY(sh_check_name(name));
    if (!holder_of(group, kind, name)) return SHOAL_OK;
    return sh_fail(SHOAL_INVALID, "the %s \"%s\" is declared already; shoal_find_%s gives it", kind_name(kind), name,
                   kind_name(kind));
}

sh_declared *sh_declared_add(shoal_group *group, sh_declared_kind kind, const char *name) {
    known_name *known = record_for(group, kind, name);
    return known->holder = entry_for(group, known->key, known->generations++);
}

void sh_declared_skip(shoal_group *group, sh_declared_kind kind, const char *name) {
    record_for(group, kind, name)->generations++;
}

shoal_status sh_declared_find(shoal_group *group, sh_declared_kind kind, const char *name, sh_declared **declared) {
    SH_TRY(sh_check_name(name));
    *declared = holder_of(group, kind, name);
    return *declared ? SHOAL_OK : sh_fail(SHOAL_NOT_FOUND, "this member has no %s named \"%s\"", kind_name(kind), name);
}

bool sh_declared_is_past(const shoal_group *group, const sh_control_message *message) {
    const known_name *known = sh_map_find(&group->names, message->name);
    return known && message->generation < known->generations &&
           !sh_map_find(&group->declared, sh_hash_number(message->generation, message->name));
}

static void enforce(sh_member *member, const sh_declared *declared) {
    if (!declared->conflict || (!declared->group && !declared->op)) return;
    if (member->conflict.status == SHOAL_OK) sh_failure_keep(&member->conflict, SHOAL_MISMATCH, declared->conflict);
    if (declared->group) sh_api_group_fail(declared->group, SHOAL_MISMATCH, declared->conflict);
    if (declared->op) sh_call_queue_fail(declared->queue, SHOAL_MISMATCH, declared->conflict);
}

void sh_declared_note_conflict(shoal_group *group, const sh_control_message *message) {
    sh_declared *declared = entry_for(group, message->name, message->generation);
    if (declared->conflict) return;
    declared->conflict = sh_duplicate_text(message->text);
    enforce(group->member, declared);
}

void sh_declared_compare(shoal_group *group, const sh_control_message *message) {
    sh_declared *declared = entry_for(group, message->name, message->generation);
    if (!declared->text) {
        declared->text = sh_duplicate_text(message->text);
        declared->digest = message->number;
    }
    if (declared->digest == message->number || declared->conflict) return;
    sh_control_message conflict = {
        .kind = SH_CONTROL_CONFLICT, .name = message->name, .generation = message->generation};
    snprintf(conflict.text, sizeof conflict.text, "the declarations differ: %.900s, but %.900s", declared->text,
             message->text);
    sh_control_send_to_others(group, &conflict);
    sh_declared_note_conflict(group, &conflict);
}

void sh_declared_announce(sh_declared *declared, uint64_t digest, const char *text, int first_peer, int second_peer) {
    shoal_group *group = declared->owner;
    sh_control_message message = {
        .kind = SH_CONTROL_DECLARED, .name = declared->name, .generation = declared->generation, .number = digest};
    snprintf(message.text, sizeof message.text, "rank %d (%s) has %s", group->position,
             sh_member_name(group, group->position), text);
    enforce(group->member, declared);
    sh_control_send(group, first_peer, &message);
    if (second_peer != first_peer) sh_control_send(group, second_peer, &message);
    sh_declared_compare(group, &message);
}

void sh_declared_retire(sh_declared *declared) {
    ((known_name *)sh_map_find(&declared->owner->names, declared->name))->holder = NULL;
}

static void destroy(void *object) {
    sh_declared *declared = object;
    if (declared->op) sh_operator_free(declared->op);
    if (declared->group) declared->group->declaration = NULL;
    free(declared->text);
    free(declared->conflict);
    free(declared);
}

void sh_declared_remove(sh_declared *declared) {
    sh_map_remove(&declared->owner->declared, declared->key);
    destroy(declared);
}

void sh_declared_remove_all(shoal_group *group) {
    sh_map_destroy(&group->declared, destroy);
    sh_map_destroy(&group->names, free);
}
