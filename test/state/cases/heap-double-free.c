// Freeing a block twice in one run aborts, while freeing it once in each of two runs does not.
//
// inputs: once twice late
// outcomes: 'exit 0' 'signal SIGABRT' 'signal SIGABRT'
// expect: in-place crash crash
#include <stdio.h>
#include <stdlib.h>

void *volatile early, *volatile late;

__attribute__((constructor)) static void set_up(void) { early = malloc(40); }

int main(void) {
  int c = getchar();
  late = malloc(100);
  free(early);
  free(late);
  if (c == 't') free(early);
  if (c == 'l') free(late);
  puts("survived");
  return 0;
}
