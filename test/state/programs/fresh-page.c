// If its input begins with 'm', maps a page, and reads it before it writes it.
#include <stdio.h>
#include <sys/mman.h>

int main(void) {
  if (getchar() != 'm') return 0;
  volatile char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return (*page)++;
}
