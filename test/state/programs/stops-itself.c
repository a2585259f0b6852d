// A harness that ends each iteration with SIGSTOP, and has __AFL_LOOP only to count as persistent.
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  for (int i = 0; i < 1000; i++) {
    char letter = 0;
    read(0, &letter, 1);
    write(1, &letter, 1);
    if (letter == 'a') abort();
    raise(SIGSTOP);
  }
  return __AFL_LOOP(0);
}
