// AddressSanitizer guards large blocks and poisoned memory, and forgets both between runs.
//
// inputs: small large poison overflow freed
// outcomes: 'exit 0' 'exit 0' 'exit 0' 'signal SIGABRT' 'signal SIGABRT'
// expect: in-place in-place in-place crash crash
// flags: -fsanitize=address
#include "case.h"
#include <sanitizer/asan_interface.h>

static volatile char table[256];

int main(void) {
  read_word();
  size_t size = is("large") ? 3000000 : 400000;
  volatile char *block = calloc(1, size);
  SHOW(block[size - 1]++ + block[400000 - 1]++ + table[128]++);
  if (is("poison")) ASAN_POISON_MEMORY_REGION(table, 256), ASAN_POISON_MEMORY_REGION(block, size);
  if (is("overflow")) block[size] = 1;
  if (is("freed") || is("small")) free((void *)block);
  if (is("freed")) block[0] = 1;
  return 0;
}
