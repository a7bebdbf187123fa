/* The hosts that a launch names, and lists of their slots. */
#ifndef SH_CMD_HOSTS_H
#define SH_CMD_HOSTS_H

#include "base/hostfile.h"
#include "base/map.h"

enum { SH_MOST_RANKS = 1 << 20, SH_HOST_NAME_BYTES = 255 };

typedef struct sh_named_host {
    char *name;
    int number;    /* in the order of first mention */
    int component; /* of a heterogeneous Slurm job */
} sh_named_host;

typedef struct sh_hosts {
    sh_named_host **items;
    size_t count, capacity;
    sh_map by_name;
} sh_hosts;

typedef struct sh_slots {
    sh_named_host *host;
    int count, limit;
    bool is_counted; /* else it is one by default */
} sh_slots;

/* Release its items with free. */
typedef struct sh_host_list {
    sh_slots *items; /* as they were written, so a host may come more than once */
    size_t count, capacity;
    int slots;
    bool wraps; /* ranks go round the items in order, as under Hydra */
} sh_host_list;

/* The host of that name, in any letter case. It is added if it is new. */
shoal_status sh_hosts_find(sh_hosts *hosts, const char *name, sh_named_host **host);
void sh_hosts_free(sh_hosts *hosts);

/* Decided by name, with no look-up. */
bool sh_host_is_here(const sh_named_host *host);

shoal_status sh_host_list_add(sh_host_list *list, sh_hosts *hosts, const sh_host_entry *entry);
shoal_status sh_host_list_add_text(sh_host_list *list, sh_hosts *hosts, const char *text); /* "a:4,b" */
shoal_status sh_host_list_add_file(sh_host_list *list, sh_hosts *hosts, const char *path);

/* A list in which each host comes once, with the sum of its slots. */
sh_host_list sh_host_list_merged(const sh_host_list *list, const sh_hosts *hosts);

/* Reads a number from 1 to SH_MOST_RANKS. `what` names it in the error. */
shoal_status sh_parse_count(const char *what, const char *text, int *count);

#endif
