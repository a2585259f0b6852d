// A generator that a pthread_atfork child handler seeds anew has another seed in every run.
//
// expect: forked
// settings: main
// rounds: 6
// needs: hooks
#include "case.h"
#include <sys/random.h>

static long seed;

static void reseed(void) { getrandom(&seed, sizeof seed, 0); }

BEFORE_MAIN { pthread_atfork(NULL, NULL, reseed); }

int main(void) {
  long last = 0;
  read_word();
  int fd = open("last-seed", O_RDWR | O_CREAT, 0600);
  read(fd, &last, sizeof last);
  SHOW(seed != last);
  MUST(pwrite(fd, &seed, sizeof seed, 0) == sizeof seed);
  return 0;
}
