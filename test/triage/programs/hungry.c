// Uses memory as its input says: a letter for the way, and a number of megabytes.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static char *volatile block;
static char table[256 << 20];

__attribute__((noinline)) static void reserve(size_t size) { block = malloc(size); }

static char *touch(size_t size) {
  char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memset(pages, 1, size);
}

int main(void) {
  char way = 0;
  size_t megabytes = 0, start = 0;
  if (scanf("%c %zu %zu", &way, &megabytes, &start) < 2) return 0;
  size_t size = megabytes << 20;
  if (way == 'm') reserve(size);
  if (way == 'c') block = calloc(megabytes, 1 << 20);
  if (way == 'p' || way == 'x') munmap(touch(size), size); // only the peak shows it
  if (way == 'x') _exit(0);
  if (way == 'g') memset(block = table + (start << 20), 1, size);
  if (way == 'h') // never ends
    for (block = touch(size);;) block[0]++;
  return 0;
}
