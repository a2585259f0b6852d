// A program with a slow start-up, which __AFL_INIT() moves out of the runs.
//
//   closurex-cc -o lookup lookup.c
//   afl-fuzz -i seeds -o out -- ./lookup
//
// Every run starts at __AFL_INIT(), from the state that the program had there. Place it after the
// set-up, and before the program opens or reads its input, starts a thread or sets a timer.

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { LIMIT = 1 << 20 };

static bool composite[LIMIT] = {true, true};

static void build_table(void) {
  for (size_t n = 2; n * n < LIMIT; n++)
    for (size_t multiple = n * n; multiple < LIMIT; multiple += n) composite[multiple] = true;
}

static const char *describe(unsigned long number) {
  if (number >= LIMIT) return "too large";
  return composite[number] ? "not prime" : "prime";
}

int main(void) {
  build_table();

#ifdef __AFL_HAVE_MANUAL_CONTROL // Other compilers build the file without it.
  __AFL_INIT();
#endif

  char line[64];
  while (fgets(line, sizeof line, stdin)) puts(describe(strtoul(line, NULL, 10)));
  return 0;
}
