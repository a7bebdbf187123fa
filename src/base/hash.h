/* Hashing, by xxHash compiled in from its header, so that programs need no further library. */
#ifndef SH_BASE_HASH_H
#define SH_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

uint64_t sh_hash(const void *data, size_t bytes, uint64_t seed);
uint64_t sh_hash_text(const char *text, uint64_t seed);
uint64_t sh_hash_ignoring_case(const char *text, uint64_t seed); /* of ASCII letters */
uint64_t sh_hash_number(uint64_t number, uint64_t seed);

#endif
