// err(), errx() and error() end the run from inside libc, with handlers run and output flushed.
//
// inputs: err x gnu warn
// outcomes: 'exit 2' 'exit 3' 'exit 4' 'exit 0'
// expect: in-place
#include <err.h>
#include <error.h>
#include <stdio.h>
#include <stdlib.h>

static void goodbye(void) { printf("messages at exit %u\n", error_message_count); }

int main(void) {
  int c = getchar();
  printf("messages %u\n", error_message_count);
  atexit(goodbye);
  if (c == 'e') err(2, "bad input");
  if (c == 'x') errx(3, "bad input");
  error(c == 'g' ? 4 : 0, 0, "bad input");
  return 0;
}
