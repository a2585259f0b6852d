// An id that a pthread_atfork child handler stores is the run's own.
//
// inputs: a crash
// outcomes: 'exit 0' 'signal SIGABRT'
// expect: in-place crash
// needs: hooks
// settings: main
// variants: pid thread assembly text
#include "case.h"

static char text[16];
static volatile pid_t stored;

static void store(void) {
  route = *getenv("VARIANT");
  word = getenv("VARIANT");
  if (is("text"))
    sprintf(text, "%d", getpid());
  else
    stored = is("pid") ? getpid() : KERNEL(gettid);
  word = input;
}

BEFORE_MAIN { pthread_atfork(NULL, NULL, store); }

int main(void) {
  read_word();
  SHOW(stored + atoi(text) == getpid());
  if (is("crash")) abort();
  return 0;
}
