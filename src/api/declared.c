/* Declared names, and conflicts between declarations. */
#include "api/declared.h"

#include "api/check.h"
#include "api/operator.h"
#include "base/hash.h"
#include "base/memory.h"

#include <stdio.h>

typedef struct known_name {
    uint64_t key;
    uint64_t generations; /* so far */
    sh_declared *bearer;  /* or null */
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

static sh_declared *bearer_of(const shoal_group *group, sh_declared_kind kind, const char *name) {
    const known_name *known = sh_map_find(&group->names, sh_hash_text(name, kind));
    return known ? known->bearer : NULL;
}

shoal_status sh_declared_check_free(shoal_group *group, sh_declared_kind kind, const char *name) {
    SH_TRY(sh_check_name(name));
    if (!bearer_of(group, kind, name)) return SHOAL_OK;
    return sh_fail(SHOAL_INVALID, "the %s \"%s\" is declared already; shoal_find_%s gives it", kind_name(kind), name,
                   kind_name(kind));
}

sh_declared *sh_declared_add(shoal_group *group, sh_declared_kind kind, const char *name) {
    known_name *known = record_for(group, kind, name);
    return known->bearer = entry_for(group, known->key, known->generations++);
}

void sh_declared_skip(shoal_group *group, sh_declared_kind kind, const char *name) {
    record_for(group, kind, name)->generations++;
}

shoal_status sh_declared_find(shoal_group *group, sh_declared_kind kind, const char *name, sh_declared **declared) {
    SH_TRY(sh_check_name(name));
    *declared = bearer_of(group, kind, name);
    return *declared ? SHOAL_OK : sh_fail(SHOAL_NOT_FOUND, "this member has no %s named \"%s\"", kind_name(kind), name);
}

bool sh_declared_is_past(const shoal_group *group, const sh_notice *notice) {
    const known_name *known = sh_map_find(&group->names, notice->name);
    return known && notice->generation < known->generations &&
           !sh_map_find(&group->declared, sh_hash_number(notice->generation, notice->name));
}

static void enforce(sh_member *member, const sh_declared *declared) {
    if (!declared->conflict || (!declared->group && !declared->op)) return;
    if (member->conflict.status == SHOAL_OK) sh_failure_keep(&member->conflict, SHOAL_MISMATCH, declared->conflict);
    if (declared->group) sh_api_group_fail(declared->group, SHOAL_MISMATCH, declared->conflict);
    if (declared->op) sh_lane_fail(declared->op->lane, SHOAL_MISMATCH, declared->conflict);
}

void sh_declared_condemn(shoal_group *group, const sh_notice *notice) {
    sh_declared *declared = entry_for(group, notice->name, notice->generation);
    if (declared->conflict) return;
    declared->conflict = sh_duplicate_text(notice->text);
    enforce(group->member, declared);
}

void sh_declared_compare(shoal_group *group, const sh_notice *notice) {
    sh_declared *declared = entry_for(group, notice->name, notice->generation);
    if (!declared->text) {
        declared->text = sh_duplicate_text(notice->text);
        declared->digest = notice->number;
    }
    if (declared->digest == notice->number || declared->conflict) return;
    sh_notice conflict = {.kind = SH_NOTICE_CONFLICT, .name = notice->name, .generation = notice->generation};
    snprintf(conflict.text, sizeof conflict.text, "the declarations differ: %.900s, but %.900s", declared->text,
             notice->text);
    sh_notice_send_to_others(group, &conflict);
    sh_declared_condemn(group, &conflict);
}

void sh_declared_announce(sh_declared *declared, uint64_t digest, const char *text, int first_peer, int second_peer) {
    shoal_group *group = declared->owner;
    sh_notice notice = {
        .kind = SH_NOTICE_DECLARED, .name = declared->name, .generation = declared->generation, .number = digest};
    snprintf(notice.text, sizeof notice.text, "rank %d (%s) has %s", group->position,
             sh_member_name(group, group->position), text);
    enforce(group->member, declared);
    sh_notice_send(group, first_peer, &notice);
    if (second_peer != first_peer) sh_notice_send(group, second_peer, &notice);
    sh_declared_compare(group, &notice);
}

void sh_declared_retire(sh_declared *declared) {
    ((known_name *)sh_map_find(&declared->owner->names, declared->name))->bearer = NULL;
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
