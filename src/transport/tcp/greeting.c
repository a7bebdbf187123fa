/* Makes and checks greetings. It does no input or output. */
#include "transport/tcp/greeting.h"

_Static_assert(sizeof(sh_greeting) == 48, "a greeting has no padding");

sh_greeting sh_greeting_make(const uint8_t *secret, sh_greeting_step step, int from, int to, sh_nonce ours,
                             sh_nonce theirs) {
    sh_greeting greeting = {"shoal", SH_WIRE_VERSION, step, .from = from, .to = to, .nonce = ours};
    uint64_t sealed[(sizeof greeting + sizeof theirs) / sizeof(uint64_t)];
    memcpy(sealed, &greeting, sizeof greeting);
    memcpy((char *)sealed + sizeof greeting, &theirs, sizeof theirs);
    greeting.seal = sh_seal(secret, sealed, SH_COUNT_OF(sealed));
    return greeting;
}

bool sh_greeting_is_genuine(const sh_greeting *greeting, const uint8_t *secret, sh_greeting_step step, int to,
                            sh_nonce ours) {
    sh_greeting expected = sh_greeting_make(secret, step, greeting->from, to, greeting->nonce, ours);
    /* The seal is compared as one word, so the time taken says nothing of it. */
    return memcmp(greeting, &expected, offsetof(sh_greeting, seal)) == 0 && greeting->seal == expected.seal;
}
