#include "hosts.h"

#include "base/hostfile.h"
#include "base/memory.h"

#include <ctype.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MOST_NAME_BYTES = 255 };

shoal_status sh_parse_count(const char *what, const char *text, int *count) {
    char *end;
    long value = strtol(text, &end, 10);
    if (*end || value < 1 || value > SH_MOST_RANKS)
        return sh_fail(SHOAL_INVALID, "%s needs a whole number from 1 to %d, not \"%.40s\"", what, SH_MOST_RANKS, text);
    *count = (int)value;
    return SHOAL_OK;
}

/* A name goes onto the command lines of an engine and of ssh, where it must stay a name. */
static bool is_host_name(const char *name) {
    if (!isalnum((unsigned char)*name) || strlen(name) > MOST_NAME_BYTES) return false;
    while (isalnum((unsigned char)*name) || (*name && strchr(".-_@", *name))) name++;
    return !*name;
}

static int by_name(const void *left, const void *right) {
    return strcasecmp(((const sh_named_host *)left)->name, ((const sh_named_host *)right)->name);
}

static shoal_status add(void *context, const sh_host_entry *read) {
    sh_hosts *hosts = context;
    char *name = (char *)read->name;
    int slots = read->slots;
    if (slots == 0) return SHOAL_OK;
    if (!is_host_name(name)) return sh_fail(SHOAL_INVALID, "\"%.80s\" is not a host's name or IPv4 address", name);
    if (hosts->slots + slots > SH_MOST_RANKS)
        return sh_fail(SHOAL_INVALID, "there are more than %d slots", SH_MOST_RANKS);
    hosts->slots += slots;
    sh_named_host entry = {name, slots, 0}, **known = tfind(&entry, &hosts->by_name, by_name);
    if (known) {
        (*known)->slots += slots;
        return SHOAL_OK;
    }
    entry.name = sh_duplicate_text(name);
    hosts->items = sh_grow(hosts->items, &hosts->capacity, hosts->count + 1, sizeof(sh_named_host *));
    hosts->items[hosts->count] = sh_duplicate(&entry, sizeof entry);
    tsearch(hosts->items[hosts->count++], &hosts->by_name, by_name);
    return SHOAL_OK;
}

shoal_status sh_hosts_add_list(sh_hosts *hosts, const char *list) {
    char *copy = sh_duplicate_text(list);
    shoal_status status = SHOAL_OK;
    for (char *rest = copy; rest && status == SHOAL_OK;)
        status = sh_host_entry_read(strsep(&rest, ","), &(sh_host_visitor){.add = add, .context = hosts});
    free(copy);
    return status == SHOAL_OK && hosts->count == 0 ? sh_fail(SHOAL_INVALID, "the list of hosts is empty") : status;
}

shoal_status sh_hosts_add_file(sh_hosts *hosts, const char *path) {
    SH_TRY(sh_hostfile_read(fopen(path, "re"), path, &(sh_host_visitor){.add = add, .context = hosts}));
    return hosts->count ? SHOAL_OK : sh_fail(SHOAL_INVALID, "%s names no host", path);
}

static void free_host(void *host) {
    free(((sh_named_host *)host)->name);
    free(host);
}

void sh_hosts_free(sh_hosts *hosts) {
    tdestroy(hosts->by_name, free_host);
    free(hosts->items);
}

void sh_hosts_share_out(sh_hosts *hosts, int ranks, int ranks_per_host) {
    int count = (int)hosts->count;
    for (int i = 0; i < count; i++) {
        int room = ranks_per_host ? ranks_per_host : hosts->items[i]->slots;
        hosts->items[i]->ranks = room < ranks ? room : ranks;
        ranks -= hosts->items[i]->ranks;
    }
    for (int i = 0; i < count; i++) hosts->items[i]->ranks += ranks / count + (i < ranks % count);
}

static bool is_here(const char *name) {
    char own[HOST_NAME_MAX + 1] = "";
    gethostname(own, sizeof own - 1);
    if (strcasecmp(name, "localhost") == 0 || strcmp(name, "127.0.0.1") == 0 || strcasecmp(name, own) == 0) return true;
    own[strcspn(own, ".")] = '\0';
    return strcasecmp(name, own) == 0;
}

bool sh_hosts_are_here(const sh_hosts *hosts) {
    for (size_t i = 0; i < hosts->count; i++)
        if (hosts->items[i]->ranks > 0 && !is_here(hosts->items[i]->name)) return false;
    return true;
}
