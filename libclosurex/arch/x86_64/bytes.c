/* Copying, clearing and comparing memory without libc. */
#include <cpuid.h>
#include <emmintrin.h>

#include "libclosurex/arch/cpu.h"

void cx_copy(void *to, const void *from, size_t size) {
  __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

void cx_zero(void *to, size_t size) {
  __asm__ volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(0) : "memory");
}

/* The compiler calls these three for large initialisers and assignments. */
__attribute__((visibility("hidden"))) void *memcpy(void *to, const void *from, size_t size) {
  cx_copy(to, from, size);
  return to;
}

__attribute__((visibility("hidden"))) void *memmove(void *to, const void *from, size_t size) {
  if ((uintptr_t)to - (uintptr_t)from >= size) return memcpy(to, from, size);
  while (size--) ((volatile char *)to)[size] = ((const char *)from)[size];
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

typedef uint64_t lanes __attribute__((vector_size(32)));
enum { CHUNK = 8, VECTORS = CX_PAGE / sizeof(lanes) };

/* Most of a hot page is unchanged, so it is compared in chunks and only those that differ are
 * stored. That is as fast as copying, and tells which pages are worth keeping hot. */
__attribute__((always_inline)) static inline bool reset_chunks(lanes *live, const lanes *clean) {
  bool differed = false;
  for (size_t at = 0; at < VECTORS; at += CHUNK) {
    lanes difference = {0};
    for (size_t i = 0; i < CHUNK; i++)
      difference |= clean ? live[at + i] ^ clean[at + i] : live[at + i];
    if (!(difference[0] | difference[1] | difference[2] | difference[3])) continue;
    for (size_t i = 0; i < CHUNK; i++) live[at + i] = clean ? clean[at + i] : (lanes){0};
    differed = true;
  }
  return differed;
}

__attribute__((target("avx2"))) static bool reset_with_avx2(void *page, const void *clean) {
  return clean ? reset_chunks(page, clean) : reset_chunks(page, NULL);
}

bool cx_has_wide_vectors(void) {
  enum { SAVES_SSE_AND_AVX = 6 };
  unsigned a = 0, b = 0, c = 0, d = 0;
  if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE)) return false;
  __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
  return (a & SAVES_SSE_AND_AVX) == SAVES_SSE_AND_AVX && __get_cpuid_count(7, 0, &a, &b, &c, &d) &&
         b & bit_AVX2;
}

bool cx_reset_page(void *page, const void *clean, bool wide) {
  if (wide) return reset_with_avx2(page, clean);
  return clean ? reset_chunks(page, clean) : reset_chunks(page, NULL);
}
