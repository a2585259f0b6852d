// A mapping made before main is back, with its contents and rights, after munmap, mprotect or
// mremap.
//
// inputs: write unmap protect remap fault
// outcomes: 'exit 0' 'exit 0' 'exit 0' 'exit 0' 'signal SIGSEGV'
// expect: in-place in-place in-place in-place crash
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "page.h"

char *area, *guard;

__attribute__((constructor)) static void set_up(void) {
  area = mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  strcpy(area, "original");
  guard = area + 2 * PAGE;
  mprotect(guard, PAGE, PROT_NONE);
}

int main(void) {
  int c = getchar();
  puts(area);
  area[0] = c;
  if (c == 'u') munmap(area, PAGE);
  if (c == 'p') mprotect(area, PAGE, PROT_READ), mprotect(guard, PAGE, PROT_READ | PROT_WRITE);
  if (c == 'r') puts(mremap(area, PAGE, 1 << 20, MREMAP_MAYMOVE));
  if (c == 'f') *guard = 1;
  return 0;
}
