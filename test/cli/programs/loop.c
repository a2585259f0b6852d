// A persistent harness that prints before its loop, and whose iterations leak a counter.
#include <closurex.h>
#include <stdio.h>
#include <unistd.h>

CLOSUREX_KEEP static volatile int kept;
static volatile int iterations;

int main(void) {
  __AFL_INIT();
  dprintf(STDOUT_FILENO, "starting\n");
  while (__AFL_LOOP(1000)) {
    char input[16] = "";
    if (read(STDIN_FILENO, input, sizeof input - 1) < 0) return 1;
    dprintf(STDOUT_FILENO, "%d %s %d\n", ++iterations, input, input[0] == 'k' ? kept++ : 0);
  }
}
