/* Copying, clearing and comparing memory without libc; and the pages and caches that hold it. */
#include <sys/auxv.h>

#include "libclosurex/arch/chunks.h"

typedef uint64_t pair __attribute__((vector_size(16), aligned(1), may_alias));

void cx_copy(void *to, const void *from, size_t size) {
  size_t at = 0;
  for (; at + sizeof(pair) <= size; at += sizeof(pair))
    *(pair *)((char *)to + at) = *(const pair *)((const char *)from + at);
  for (; at < size; at++) ((volatile char *)to)[at] = ((const char *)from)[at];
}

void cx_fill(void *to, int byte, size_t size) {
  uint64_t word = (uint8_t)byte * (UINT64_MAX / UINT8_MAX);
  size_t at = 0;
  for (; at + sizeof(pair) <= size; at += sizeof(pair))
    *(pair *)((char *)to + at) = (pair){word, word};
  for (; at < size; at++) ((volatile char *)to)[at] = (char)byte;
}

size_t cx_common(const void *left, const void *right, size_t size) {
  const char *a = left, *b = right;
  size_t at = 0;
  for (; at + sizeof(pair) <= size; at += sizeof(pair)) {
    pair difference = *(const pair *)(a + at) ^ *(const pair *)(b + at);
    if (difference[0] | difference[1]) break;
  }
  while (at < size && a[at] == b[at]) at++;
  return at;
}

bool cx_has_wide_vectors(void) { return false; }

bool cx_reset_page(void *page, const void *clean, bool wide) {
  (void)wide;
  return clean ? reset_chunks(page, clean) : reset_chunks(page, NULL);
}

/* libc's copy lies where the program can overwrite it. */
unsigned cx_page_bits(void) {
  const struct cx_gate *gate = cx_gate_cell;
  return __builtin_ctzl(gate ? gate->page_size : getauxval(AT_PAGESZ));
}

/* The stack ends where addresses do, unless there are wider ones, which only come on request. */
uintptr_t cx_user_end(void) {
  enum { WIDEST = 52 };
  const struct cx_gate *gate = cx_gate_cell;
  if (gate) return gate->user_end;
  uintptr_t end = 1UL << (64 - __builtin_clzl(getauxval(AT_RANDOM)));
  return cx_syscall(SYS_munmap, (long)end, 1, 0, 0, 0, 0) == 0 ? 1UL << WIDEST : end;
}

/* The register gives each cache's line as a power of two, in words. */
void cx_publish_code(uintptr_t start, size_t size) {
  uint64_t caches = 0;
  __asm__("mrs %0, ctr_el0" : "=r"(caches));
  size_t data_line = 4UL << (caches >> 16 & 15), code_line = 4UL << (caches & 15);
  for (uintptr_t at = start & -data_line; at < start + size; at += data_line)
    __asm__ volatile("dc cvau, %0" : : "r"(at) : "memory");
  __asm__ volatile("dsb ish" : : : "memory");
  for (uintptr_t at = start & -code_line; at < start + size; at += code_line)
    __asm__ volatile("ic ivau, %0" : : "r"(at) : "memory");
  __asm__ volatile("dsb ish; isb" : : : "memory");
}
