/* Copying, clearing and comparing memory without libc. */
#include <cpuid.h>
#include <emmintrin.h>

#include "libclosurex/arch/chunks.h"

void cx_copy(void *to, const void *from, size_t size) {
  __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

void cx_fill(void *to, int byte, size_t size) {
  __asm__ volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(byte) : "memory");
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
