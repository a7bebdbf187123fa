/* Mailboxes, as the rest of the face sees them. */
#ifndef SH_API_MAILBOX_H
#define SH_API_MAILBOX_H

#include "api/member.h"
#include "core/message.h"

void sh_mailbox_destroy(void *object);

static inline shoal_envelope sh_envelope_shown(sh_envelope envelope) {
    return (shoal_envelope){envelope.source, envelope.bytes};
}

#endif
