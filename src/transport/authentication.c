/* SipHash-2-4, as Aumasson and Bernstein define it (2012). */
#include "transport/network.h"

#include <string.h>

static uint64_t rotated(uint64_t word, int bits) { return word << bits | word >> (64 - bits); }

static void half_round(uint64_t *first, uint64_t *second, uint64_t *third, uint64_t *fourth, int second_bits,
                       int fourth_bits) {
    *first += *second;
    *third += *fourth;
    *second = rotated(*second, second_bits) ^ *first;
    *fourth = rotated(*fourth, fourth_bits) ^ *third;
    *first = rotated(*first, 32);
}

static void stir(uint64_t state[4], int rounds) {
    while (rounds-- > 0) {
        half_round(&state[0], &state[1], &state[2], &state[3], 13, 16);
        half_round(&state[2], &state[1], &state[0], &state[3], 17, 21);
    }
}

uint64_t sh_authentication_code(const uint8_t secret[SH_SECRET_BYTES], const uint64_t *words, size_t count) {
    uint64_t key[2];
    memcpy(key, secret, sizeof key);
    uint64_t state[] = {key[0] ^ 0x736f6d6570736575, key[1] ^ 0x646f72616e646f6d, key[0] ^ 0x6c7967656e657261,
                        key[1] ^ 0x7465646279746573};
    for (size_t at = 0; at <= count; at++) {
        uint64_t word = at < count ? words[at] : (uint64_t)(count * sizeof *words) << 56;
        state[3] ^= word;
        stir(state, 2);
        state[0] ^= word;
    }
    state[2] ^= 0xff;
    stir(state, 4);
    return state[0] ^ state[1] ^ state[2] ^ state[3];
}
