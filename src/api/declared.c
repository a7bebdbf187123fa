/* Declared names, and conflicts between declarations. */
#include "api/declared.h"

#include "api/check.h"
#include "api/operator.h"
#include "base/hash.h"
#include "base/memory.h"

#include <stdio.h>

static const char *kind_name(sh_declared_kind kind) { return kind == SH_DECLARED_GROUP ? "group" : "operator"; }

uint64_t sh_declared_key(sh_declared_kind kind, const char *name) { return sh_hash_text(name, kind); }

static sh_declared *entry_for(shoal_group *group, uint64_t key) {
    sh_declared *declared = sh_table_find(&group->declared, key);
    if (declared) return declared;
    declared = sh_duplicate(&(sh_declared){.key = key}, sizeof *declared);
    sh_table_add(&group->declared, declared);
    return declared;
}

shoal_status sh_declared_reserve(shoal_group *group, sh_declared_kind kind, const char *name, sh_declared **declared) {
    SH_TRY(sh_check_name(name));
    *declared = entry_for(group, sh_declared_key(kind, name));
    if (!(*declared)->group && !(*declared)->op) return SHOAL_OK;
    return sh_fail(SHOAL_INVALID, "the %s \"%s\" is declared already; shoal_find_%s gives it", kind_name(kind), name,
                   kind_name(kind));
}

shoal_status sh_declared_find(shoal_group *group, sh_declared_kind kind, const char *name, sh_declared **declared) {
    SH_TRY(sh_check_name(name));
    *declared = sh_table_find(&group->declared, sh_declared_key(kind, name));
    if (*declared && ((*declared)->group || (*declared)->op)) return SHOAL_OK;
    return sh_fail(SHOAL_NOT_FOUND, "this member has no %s named \"%s\"", kind_name(kind), name);
}

static void enforce(sh_member *member, const sh_declared *declared) {
    if (!declared->conflict || (!declared->group && !declared->op)) return;
    if (member->conflict.status == SHOAL_OK) sh_verdict_set(&member->conflict, SHOAL_MISMATCH, declared->conflict);
    if (declared->group) sh_api_group_fail(declared->group, SHOAL_MISMATCH, declared->conflict);
    if (declared->op) sh_lane_fail(declared->op->lane, SHOAL_MISMATCH, declared->conflict);
}

void sh_declared_condemn(shoal_group *group, const sh_notice *notice) {
    sh_declared *declared = entry_for(group, notice->key);
    if (declared->conflict) return;
    declared->conflict = sh_duplicate_text(notice->text);
    enforce(group->member, declared);
}

void sh_declared_compare(shoal_group *group, const sh_notice *notice) {
    sh_declared *declared = entry_for(group, notice->key);
    if (!declared->text) {
        declared->text = sh_duplicate_text(notice->text);
        declared->digest = notice->number;
    }
    if (declared->digest == notice->number || declared->conflict) return;
    sh_notice conflict = {.kind = SH_NOTICE_CONFLICT, .key = notice->key};
    snprintf(conflict.text, sizeof conflict.text, "the declarations differ: %.900s, but %.900s", declared->text,
             notice->text);
    sh_notice_send_to_others(group, &conflict);
    sh_declared_condemn(group, &conflict);
}

void sh_declared_announce(shoal_group *group, sh_declared *declared, uint64_t digest, const char *text, int first_peer,
                          int second_peer) {
    sh_notice notice = {.kind = SH_NOTICE_DECLARED, .key = declared->key, .number = digest};
    snprintf(notice.text, sizeof notice.text, "rank %d (%s) has %s", group->position,
             sh_member_name(group, group->position), text);
    enforce(group->member, declared);
    sh_notice_send(group, first_peer, &notice);
    if (second_peer != first_peer) sh_notice_send(group, second_peer, &notice);
    sh_declared_compare(group, &notice);
}

void sh_declared_destroy(void *object) {
    sh_declared *declared = object;
    free(declared->op);
    free(declared->text);
    free(declared->conflict);
    free(declared);
}
