/* Copying, clearing and comparing memory without libc. */
#include <emmintrin.h>

#include "libclosurex/os.h"

void cx_copy(void *to, const void *from, size_t size) {
  __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

void cx_zero(void *to, size_t size) {
  __asm__ volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(0) : "memory");
}

/* The compiler calls these two for large initialisers and assignments. */
__attribute__((visibility("hidden"))) void *memcpy(void *to, const void *from, size_t size) {
  cx_copy(to, from, size);
  return to;
}

__attribute__((visibility("hidden"))) void *memset(void *to, int byte, size_t size) {
  void *at = to;
  __asm__ volatile("rep stosb" : "+D"(at), "+c"(size) : "a"(byte) : "memory");
  return to;
}

static bool is_zero(__m128i bits) {
  return _mm_movemask_epi8(_mm_cmpeq_epi8(bits, _mm_setzero_si128())) == 0xffff;
}

size_t cx_common(const void *left, const void *right, size_t size) {
  const char *a = left, *b = right;
  size_t at = 0;
  while (at + sizeof(__m128i) <= size &&
         is_zero(_mm_loadu_si128((const void *)(a + at)) ^ _mm_loadu_si128((const void *)(b + at))))
    at += sizeof(__m128i);
  while (at < size && a[at] == b[at]) at++;
  return at;
}

enum { CHUNK = 16, VECTORS = CX_PAGE / sizeof(__m128i) };

/* Most of a hot page is unchanged, so it is compared in chunks and only those that differ are
 * stored. That is as fast as copying, and tells which pages are worth keeping hot. */
static inline bool reset_chunks(__m128i *live, const __m128i *clean) {
  bool differed = false;
  for (size_t at = 0; at < VECTORS; at += CHUNK) {
    __m128i difference = _mm_setzero_si128();
    for (size_t i = 0; i < CHUNK; i++)
      difference |= clean ? live[at + i] ^ clean[at + i] : live[at + i];
    if (is_zero(difference)) continue;
    for (size_t i = 0; i < CHUNK; i++) live[at + i] = clean ? clean[at + i] : _mm_setzero_si128();
    differed = true;
  }
  return differed;
}

bool cx_reset_page(void *page, const void *clean) {
  return clean ? reset_chunks(page, clean) : reset_chunks(page, NULL);
}
