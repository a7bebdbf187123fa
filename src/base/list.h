/* A circular, doubly linked, intrusive list. A link that is in no list points to itself. */
#ifndef SH_BASE_LIST_H
#define SH_BASE_LIST_H

#include "base/compiler.h"

typedef struct sh_link {
    struct sh_link *next, *previous;
} sh_link;

/* The body may remove `link`, but no other. */
#define SH_LIST_EACH(link, list)                                                         \
    for (sh_link * (link) = (list)->next, *link##_next = (link)->next; (link) != (list); \
         (link) = link##_next, link##_next = (link)->next)

static inline void sh_list_init(sh_link *list) { list->next = list->previous = list; }
static inline bool sh_list_is_empty(const sh_link *list) { return list->next == list; }

static inline void sh_list_append(sh_link *list, sh_link *link) {
    link->next = list;
    link->previous = list->previous;
    list->previous->next = link;
    list->previous = link;
}

static inline void sh_list_remove(sh_link *link) {
    link->previous->next = link->next;
    link->next->previous = link->previous;
    sh_list_init(link);
}

/* Takes the first link out of a list that has one. */
static inline sh_link *sh_list_pop(sh_link *list) {
    sh_link *first = list->next;
    list->next = first->next;
    list->next->previous = list;
    sh_list_init(first);
    return first;
}

#endif
