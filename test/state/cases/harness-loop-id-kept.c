// A thread id stored before __AFL_LOOP is the run's own, however it was learnt.
//
// inputs: a crash
// outcomes: 'exit 0' 'signal SIGABRT'
// expect: in-place crash
// forked-first: 2
// variants: libc syscall assembly proc
#define _GNU_SOURCE
#include "case.h"

static volatile pid_t *main_thread;

int main(void) {
  char link[16] = "";
  route = *getenv("VARIANT");
  if (route == 'p') readlink("/proc/self", link, sizeof link - 1);
  main_thread = calloc(16, sizeof *main_thread);
  *main_thread = route == 'p' ? atoi(link) : route == 'l' ? gettid() : KERNEL(gettid);
  while (__AFL_LOOP(1000)) {
    read_word();
    SHOW(*main_thread == gettid());
    if (is("crash")) abort();
  }
  return 0;
}
