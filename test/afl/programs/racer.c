// A target for racing the fuzzer's timeout. An input is an action and a delay in microseconds.

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile int runs;

int main(void) {
  while (__AFL_LOOP(1000000)) {
    char input[32] = "";
    if (read(STDIN_FILENO, input, sizeof input - 1) < 1 || runs++) raise(SIGILL);
    dprintf(STDOUT_FILENO, "%s", input);
    if (atoi(input + 1)) usleep(atoi(input + 1));
    if (input[0] == 'c') abort();
    if (input[0] == 'e') exit(42);
    if (input[0] == 'u') setsid(); // Cannot be undone, so the runner must be replaced.
    while (input[0] == 'h') pause();
#ifdef TIDY
    runs = 0;
#endif
  }
  return 0;
}
