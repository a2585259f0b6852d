// MemorySanitizer sees memory as uninitialised although an earlier run initialised it.
//
// inputs: write early late
// outcomes: 'exit 0' 'signal SIGABRT' 'signal SIGABRT'
// expect: in-place crash crash
// flags: -fsanitize=memory
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

volatile int *early;

__attribute__((constructor)) static void set_up(void) { early = malloc(sizeof *early); }

int main(void) {
  char c = 0;
  volatile int *late = malloc(sizeof *late);
  read(0, &c, 1);
  if (c != 'e') *early = 1;
  if (c != 'l') *late = 1;
  if (*early == 1) puts("early is set");
  if (*late == 1) puts("late is set");
  return 0;
}
