/* How two ranks prove to each other that they belong to one job. Each message has an authentication code, made with the
 * job's secret, which never travels. The code also covers the nonce that the other side drew for this socket, so that a
 * recorded message is worth nothing on another.
 *
 *   the client     HELLO
 *   the server     ANSWER
 *   the client     PROOF, if it is the higher rank
 *   the lower rank CHOSEN, on the first socket of the pair to get this far; it closes any other
 *
 * Since one side chooses, ranks that connect to each other at once, or at several addresses, end with one socket. */
#ifndef SH_TRANSPORT_TCP_HANDSHAKE_H
#define SH_TRANSPORT_TCP_HANDSHAKE_H

#include "transport/network.h"

typedef enum sh_handshake_step { SH_HELLO = 1, SH_ANSWER, SH_PROOF, SH_CHOSEN } sh_handshake_step;

typedef struct sh_nonce {
    uint64_t words[2];
} sh_nonce;

/* Little-endian, as is all that follows it. */
typedef struct sh_handshake_message {
    char magic[6];
    uint16_t version;
    uint32_t step;
    uint32_t purpose; /* of the connection; zero, for frames, is the only one */
    int32_t from, to;
    sh_nonce nonce; /* the sender's */
    uint64_t code;
} sh_handshake_message;

/* `theirs` is zero in a HELLO. */
sh_handshake_message sh_handshake_make(const uint8_t *secret, sh_handshake_step step, int from, int to, sh_nonce ours,
                                       sh_nonce theirs);

/* Whether a holder of the secret made it, as that step, for this rank and the nonce that this rank drew. */
bool sh_handshake_is_authentic(const sh_handshake_message *message, const uint8_t *secret, sh_handshake_step step,
                               int to, sh_nonce ours);

#endif
