/* The loop of cx_reset_page(), which each CPU's bytes.c compiles for the vectors that it has. */
#ifndef LIBCLOSUREX_ARCH_CHUNKS_H
#define LIBCLOSUREX_ARCH_CHUNKS_H

#include "libclosurex/arch/cpu.h"

typedef uint64_t lanes __attribute__((vector_size(32)));
enum { CHUNK = 8 };

/* Most of a hot page is unchanged, so it is compared in chunks and only those that differ are
 * stored. That is as fast as copying, and tells which pages are worth keeping hot. */
__attribute__((always_inline)) static inline bool reset_chunks(lanes *live, const lanes *clean) {
  bool differed = false;
  for (size_t at = 0, vectors = CX_PAGE / sizeof(lanes); at < vectors; at += CHUNK) {
    lanes difference = {0};
    for (size_t i = 0; i < CHUNK; i++)
      difference |= clean ? live[at + i] ^ clean[at + i] : live[at + i];
    if (!(difference[0] | difference[1] | difference[2] | difference[3])) continue;
    for (size_t i = 0; i < CHUNK; i++) live[at + i] = clean ? clean[at + i] : (lanes){0};
    differed = true;
  }
  return differed;
}

#endif
