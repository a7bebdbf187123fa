#include "base/hash.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t sh_hash(const void *data, size_t bytes, uint64_t seed) { return XXH64(data, bytes, seed); }
uint64_t sh_hash_text(const char *text, uint64_t seed) { return sh_hash(text, strlen(text), seed); }
uint64_t sh_hash_number(uint64_t number, uint64_t seed) { return sh_hash(&number, sizeof number, seed); }

uint64_t sh_hash_ignoring_case(const char *text, uint64_t seed) {
    for (; *text; text++) seed = sh_hash_number((uint8_t)(*text >= 'A' && *text <= 'Z' ? *text | 0x20 : *text), seed);
    return seed;
}
