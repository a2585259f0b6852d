// A generator that a pthread_atfork child handler seeds anew has another seed in every run.
//
// expect: forked
// settings: main
// rounds: 6
// needs: hooks
// variants: call device
#include "case.h"
#include <sys/random.h>

static long seed;

static void reseed(void) {
  if (!strcmp(getenv("VARIANT"), "call")) {
    getrandom(&seed, sizeof seed, 0);
    return;
  }
  int fd = open("/dev/urandom", O_RDONLY);
  read(fd, &seed, sizeof seed);
  close(fd);
}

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
