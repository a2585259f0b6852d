/* The compiler calls these three for large initialisers and assignments. */
#include "libclosurex/arch/cpu.h"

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
  cx_fill(to, byte, size);
  return to;
}
