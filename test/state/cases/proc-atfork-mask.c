// A run has the signal mask that the fork handlers leave, also if they save and restore it.
//
// expect: in-place
// variants: add restore
// settings: main
#include "case.h"

static sigset_t saved;

static void add(void) { sigprocmask(SIG_BLOCK, &(sigset_t){{1 << (SIGHUP - 1)}}, NULL); }
static void restore(void) { sigprocmask(SIG_SETMASK, &saved, NULL); }

static void block_all(void) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &saved);
}

BEFORE_MAIN {
  if (*getenv("VARIANT") == 'a')
    pthread_atfork(NULL, NULL, add);
  else
    pthread_atfork(block_all, restore, restore);
}

int main(void) {
  sigset_t blocked = {0};
  read_word();
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  SHOW(*(long *)&blocked);
  return 0;
}
