/* Mailboxes, as the rest of the API sees them. */
#ifndef SH_API_MAILBOX_H
#define SH_API_MAILBOX_H

#include "api/member.h"
#include "p2p/p2p.h"

void sh_mailbox_destroy(void *object);

/* `shown` may be null, and is left alone by a receive that got no message. */
static inline void sh_envelope_show(shoal_envelope *shown, sh_envelope envelope, shoal_status status) {
    if (shown && (status == SHOAL_OK || status == SHOAL_TRUNCATED))
        *shown = (shoal_envelope){.sender = envelope.source, .bytes = envelope.bytes};
}

#endif
