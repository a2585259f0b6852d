// A library built without the wrapper starts over too, and its destructor runs on every run.
//
// inputs: a bbb
// expect: in-place
// library: plain
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef LIBRARY
static char *name;
static int calls;
static __thread int thread_calls;

__attribute__((constructor)) static void load(void) { name = strdup("library"); }
__attribute__((destructor)) static void unload(void) { printf("unloading after %d\n", calls); }

void touch(int c) {
  printf("%s %d %d\n", name, calls++, thread_calls++);
  name[0] = c;
}
#else
void touch(int c);

int main(void) {
  for (int c; (c = getchar()) != EOF;) touch(c);
  return 0;
}
#endif
