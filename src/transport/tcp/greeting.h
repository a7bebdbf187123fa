/* What two ranks say to prove to each other that they belong to one job. Each greeting is sealed with the job's secret,
 * which never travels. The seal also covers the number that the other side drew for this connection, so that a
 * recorded greeting is worth nothing on another.
 *
 *   the dialer     HELLO
 *   the listener   ANSWER
 *   the dialer     PROOF, if it is the higher rank
 *   the lower rank CHOSEN, on the first connection of the pair to get this far; it closes any other
 *
 * Since one side chooses, ranks that dial each other at once, or at several addresses, end with one connection. */
#ifndef SH_TRANSPORT_TCP_GREETING_H
#define SH_TRANSPORT_TCP_GREETING_H

#include "transport/network.h"

typedef enum sh_greeting_step { SH_HELLO = 1, SH_ANSWER, SH_PROOF, SH_CHOSEN } sh_greeting_step;

typedef struct sh_nonce {
    uint64_t words[2];
} sh_nonce;

/* Little-endian, as is all that follows it. */
typedef struct sh_greeting {
    char magic[6];
    uint16_t version;
    uint32_t step;
    uint32_t purpose; /* of the connection; zero, for frames, is the only one */
    int32_t from, to;
    sh_nonce nonce; /* the sender's */
    uint64_t seal;
} sh_greeting;

/* `theirs` is zero in a HELLO. */
sh_greeting sh_greeting_make(const uint8_t *secret, sh_greeting_step step, int from, int to, sh_nonce ours,
                             sh_nonce theirs);

/* Whether a holder of the secret made it, as that step, for this rank and the number that this rank drew. */
bool sh_greeting_is_genuine(const sh_greeting *greeting, const uint8_t *secret, sh_greeting_step step, int to,
                            sh_nonce ours);

#endif
