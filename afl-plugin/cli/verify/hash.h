// A running digest (64-bit FNV-1a) that does not depend on how its bytes are split between calls.
#ifndef CLOSUREX_CLI_VERIFY_HASH_H
#define CLOSUREX_CLI_VERIFY_HASH_H

#include <stddef.h>
#include <stdint.h>

#define HASH_START UINT64_C(0xcbf29ce484222325)

static inline uint64_t hash_more(uint64_t hash, const void *data, size_t size) {
  const uint8_t *bytes = data;
  for (size_t i = 0; i < size; i++) hash = (hash ^ bytes[i]) * UINT64_C(0x100000001b3);
  return hash;
}

#endif
