/* The core believes the frames that it is handed: their lengths, handles, ranks and texts. Those from a carrier have
 * crossed a network, so each is first held against the protocols of post.h and the checker. */
#ifndef SH_CORE_SCREEN_H
#define SH_CORE_SCREEN_H

#include "core/fingerprint.h"
#include "core/mistakes/checker.h"

/* Whether the peer could have sent this next, so that the core may safely act on it. It changes nothing. */
bool sh_frame_is_sound(const sh_post *post, int peer, const sh_frame *frame, const void *payload, size_t bytes);

static inline bool sh_is_text(const void *text, size_t bytes) { return bytes && memchr(text, '\0', bytes); }
static inline bool sh_is_failure(int64_t status) { return status > SHOAL_OK && status <= SHOAL_APPLICATION; }
static inline bool sh_is_fingerprint(const uint64_t *words) { return sh_fingerprint_unpack(words).kind < SH_KINDS; }
static inline bool sh_is_bool(const bool *flag) { return *(const uint8_t *)flag <= 1; }

static inline bool sh_is_place(const sh_place *place) {
    return sh_is_text(place->call, sizeof place->call) && sh_is_text(place->object, sizeof place->object);
}

#endif
