/* A group's call history: the collectives that this member has begun in it. Fingerprints find a disagreement only where
 * one member reads what another wrote. Histories find the rest, and let a report say what each called, and where. */
#ifndef SH_COLL_HISTORY_H
#define SH_COLL_HISTORY_H

#include "base/place.h"

enum { SH_HISTORY_CALLS = 16, SH_FINGERPRINT_WORDS = 2 };

typedef struct sh_history_call {
    uint64_t words[SH_FINGERPRINT_WORDS]; /* of its fingerprint, less what may differ between members */
    sh_site site;
} sh_history_call;

typedef struct sh_history {
    uint64_t count;
    uint64_t digest;                         /* of each call's kind, root and size: equal at members that agree */
    bool saw_mismatch;                       /* in its latest call, by this member's own comparison */
    sh_history_call calls[SH_HISTORY_CALLS]; /* the latest, each at its number modulo their count */
} sh_history;

SH_INLINE void sh_history_add(sh_history *history, const uint64_t *words, sh_site site) {
    const uint64_t OPERATOR_AND_ELEMENT = 0xffff00, ODD = 0x9e3779b97f4a7c15;
    history->calls[history->count++ % SH_HISTORY_CALLS] = (sh_history_call){{words[0], words[1]}, site};
    history->digest = (history->digest + (words[0] & ~OPERATOR_AND_ELEMENT)) * ODD + (uint32_t)words[1];
}

#endif
