// The standard streams are open again after a run that closed them at exit, as GNU tools do.
//
// inputs: a bb
// expect: in-place
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void close_streams(void) {
  if (fclose(stdin) || fclose(stdout) || fclose(stderr)) _exit(1);
}

int main(void) {
  atexit(close_streams);
  int c = getchar();
  printf("%d %d\n", c, fputs("note\n", stderr) >= 0);
  return 0;
}
