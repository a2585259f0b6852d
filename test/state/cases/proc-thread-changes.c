// What a second thread does to the whole process is undone, and so are its heap and its stack.
//
// inputs: change allocate none
// expect: in-place
// sanitizers: none address
#include "case.h"

static char *volatile blocks[64];

static void *work(void *unused) {
  if (is("change")) MUST(chdir("/") == 0 && signal(SIGUSR1, SIG_IGN) != SIG_ERR && close(2) == 0);
  for (int i = 0; i < 64 && is("allocate"); i++) blocks[i] = memset(malloc(5000), 1, 5000);
  return NULL;
}

int main(void) {
  pthread_t thread;
  read_word();
  SHOW(access(".stdout", F_OK));
  SHOW(signal(SIGUSR1, SIG_DFL));
  SHOW(is_open(2));
  SHOW(blocks[9]);
  MUST(pthread_create(&thread, NULL, work, NULL) == 0);
  return pthread_join(thread, NULL);
}
