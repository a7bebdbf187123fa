#include "hosts.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/platform.h"

#include <ctype.h>
#include <string.h>

shoal_status sh_parse_count(const char *what, const char *text, int *count) {
    *count = (int)sh_integer_or(text, 1, SH_MOST_RANKS, 0);
    if (*count) return SHOAL_OK;
    return sh_fail(SHOAL_INVALID, "%s needs a whole number from 1 to %d, not \"%.40s\"", what, SH_MOST_RANKS, text);
}

/* A name goes onto the command lines of an engine and of ssh, where it must stay a name. */
static bool is_host_name(const char *name) {
    if (!isalnum((unsigned char)*name) || strlen(name) > SH_HOST_NAME_BYTES) return false;
    while (isalnum((unsigned char)*name) || (*name && strchr(".-_@", *name))) name++;
    return !*name;
}

shoal_status sh_hosts_find(sh_hosts *hosts, const char *name, sh_named_host **host) {
    if (!is_host_name(name)) return sh_fail(SHOAL_INVALID, "\"%.80s\" is not a host's name or IPv4 address", name);
    uint64_t key = sh_hash_ignoring_case(name, 0);
    if ((*host = sh_map_find(&hosts->by_name, key))) return SHOAL_OK;
    *host = sh_duplicate(&(sh_named_host){sh_duplicate_text(name), (int)hosts->count, 0}, sizeof **host);
    hosts->items = sh_grow(hosts->items, &hosts->capacity, hosts->count + 1, sizeof(sh_named_host *));
    sh_map_put(&hosts->by_name, key, hosts->items[hosts->count++] = *host);
    return SHOAL_OK;
}

void sh_hosts_free(sh_hosts *hosts) {
    for (size_t i = 0; i < hosts->count; i++) free(hosts->items[i]->name);
    sh_map_destroy(&hosts->by_name, free);
    free(hosts->items);
}

bool sh_host_is_here(const sh_named_host *host) {
    sh_host_name own = sh_name_of_this_host(), short_name = own;
    *strchrnul(short_name.text, '.') = '\0';
    const char *const names[] = {"localhost", "127.0.0.1", own.text, short_name.text, getenv("SLURMD_NODENAME") ?: ""};
    for (size_t i = 0; i < SH_COUNT_OF(names); i++)
        if (strcasecmp(host->name, names[i]) == 0) return true;
    return false;
}

static void append(sh_host_list *list, sh_slots slots) {
    list->items = sh_grow(list->items, &list->capacity, list->count + 1, sizeof slots);
    list->items[list->count++] = slots;
}

shoal_status sh_host_list_add(sh_host_list *list, sh_hosts *hosts, const sh_host_entry *entry) {
    sh_slots slots = {.count = entry->slots, .limit = entry->max_slots, .is_counted = entry->is_counted};
    SH_TRY(sh_hosts_find(hosts, entry->name, &slots.host));
    if (list->slots + slots.count > SH_MOST_RANKS)
        return sh_fail(SHOAL_INVALID, "there are more than %d slots", SH_MOST_RANKS);
    list->slots += slots.count;
    if (slots.count) append(list, slots);
    return SHOAL_OK;
}

typedef struct destination {
    sh_host_list *list;
    sh_hosts *hosts;
} destination;

static shoal_status add_entry(void *context, const sh_host_entry *entry) {
    const destination *to = context;
    return sh_host_list_add(to->list, to->hosts, entry);
}

shoal_status sh_host_list_add_text(sh_host_list *list, sh_hosts *hosts, const char *text) {
    sh_host_visitor visitor = {.add = add_entry, .context = &(destination){list, hosts}};
    char *copy = sh_duplicate_text(text);
    shoal_status status = SHOAL_OK;
    for (char *rest = copy; rest && status == SHOAL_OK;) status = sh_host_entry_read(strsep(&rest, ","), &visitor);
    free(copy);
    return status == SHOAL_OK && list->count == 0 ? sh_fail(SHOAL_INVALID, "the list of hosts is empty") : status;
}

shoal_status sh_host_list_add_file(sh_host_list *list, sh_hosts *hosts, const char *path) {
    sh_host_visitor visitor = {.add = add_entry, .context = &(destination){list, hosts}};
    SH_TRY(sh_hostfile_read(fopen(path, "re"), path, &visitor));
    return list->count ? SHOAL_OK : sh_fail(SHOAL_INVALID, "%s names no host", path);
}

sh_host_list sh_host_list_merged(const sh_host_list *list, const sh_hosts *hosts) {
    sh_host_list merged = {.slots = list->slots, .wraps = list->wraps};
    size_t *positions = sh_allocate_zeroed(hosts->count, sizeof *positions); /* from one */
    for (const sh_slots *slots = list->items; slots < list->items + list->count; slots++) {
        size_t *position = &positions[slots->host->number];
        if (!*position) {
            append(&merged, (sh_slots){.host = slots->host});
            *position = merged.count;
        }
        sh_slots *sum = &merged.items[*position - 1];
        sum->count += slots->count;
        sum->limit = (int)sh_min((size_t)sum->limit + (size_t)slots->limit, SH_NO_SLOT_LIMIT);
        sum->is_counted = sum->count > 1 || slots->is_counted;
    }
    free(positions);
    return merged;
}
