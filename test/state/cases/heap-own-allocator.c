// A program that brings its own malloc keeps it, and its arena starts afresh.
//
// inputs: a bbbb
// expect: in-place
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

static char *arena;
static size_t used;

void *malloc(size_t size) {
  if (!arena)
    arena = mmap(NULL, 64 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  size_t *block = (size_t *)(arena + used);
  used += (size + 31) & ~15UL;
  *block = size;
  return block + 2;
}
void free(void *block) {}
void *calloc(size_t count, size_t size) { return malloc(count * size); }
void *realloc(void *old, size_t size) {
  size_t had = old ? ((size_t *)old)[-2] : 0;
  return memcpy(malloc(size), old ? old : "", had < size ? had : size);
}

int main(void) {
  char *first = calloc(1, 100), *line = NULL;
  size_t size = 0;
  getline(&line, &size, stdin);
  printf("fresh %d, ours %d, %s at %td\n", first[0]++, line > arena && line < arena + used, line,
         line - first);
  return 0;
}
