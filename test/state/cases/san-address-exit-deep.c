// Stack frames abandoned by exit() cause no false AddressSanitizer report in later runs.
//
// inputs: exit quick wide
// outcomes: 'exit 0' 'exit 0' 'exit 0'
// expect: in-place
// flags: -fsanitize=address
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Called through a pointer, so that the compiler does not clear the stack's red zones first.
void (*volatile leave)(int);
void *(*volatile fill)(void *, int, size_t) = memset;

__attribute__((noinline)) static void descend(int left) {
  char small[24];
  fill(small, 0, sizeof small);
  if (left) descend(left - 1);
  leave(small[0]);
}

__attribute__((noinline, no_sanitize("address"))) static void use_stack(void) {
  char wide[16384];
  fill(wide, 1, sizeof wide);
}

int main(void) {
  int c = getchar();
  dprintf(1, "first run %d\n", leave == NULL);
  use_stack();
  leave = c == 'q' ? _exit : exit;
  if (c != 'w') descend(60);
  return 0;
}
