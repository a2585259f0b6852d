// Exit handlers and destructors run once per run in the usual order, also those set up before main.
//
// inputs: '' a ab bax
// expect: in-place
#include <stdio.h>
#include <stdlib.h>

int step;

static void early(void) { printf("early %d\n", step++); }
static void first(void) { printf("first %d\n", step++); }
static void second(void) {
  printf("second %d\n", step++);
  atexit(first);
}

__attribute__((constructor)) static void set_up(void) { atexit(early); }
__attribute__((destructor(200))) static void last(void) { printf("destructor 200: %d\n", step++); }
__attribute__((destructor)) static void plain(void) { printf("destructor %d\n", step++); }

int main(void) {
  printf("main %d\n", step++);
  for (int c; (c = getchar()) != EOF;) {
    if (c == 'x') exit(0);
    atexit(c == 'a' ? first : second);
  }
  return 0;
}
