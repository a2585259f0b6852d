// exit() inside __AFL_LOOP ends that run with its status, and the next iteration starts clean.
//
// inputs: ok zero three
// outcomes: 'exit 0' 'exit 0' 'exit 3'
// expect: in-place
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int parsed;

__attribute__((noinline)) static void parse(char c) {
  printf("%c %d\n", c, parsed++);
  fflush(stdout);
  if (c == 'z') exit(0);
  if (c == 't') exit(3);
}

int main(void) {
  while (__AFL_LOOP(1000)) {
    char c = 0;
    read(0, &c, 1);
    parse(c);
  }
  return 0;
}
