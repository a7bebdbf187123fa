/* A keyed hash by which ranks know each other. Unlike those of base/hash.h, it cannot be forged without the key. */
#ifndef SH_TRANSPORT_SEAL_H
#define SH_TRANSPORT_SEAL_H

#include "base/compiler.h"

enum { SH_SECRET_BYTES = 16 };

uint64_t sh_seal(const uint8_t secret[SH_SECRET_BYTES], const uint64_t *words, size_t count);

#endif
