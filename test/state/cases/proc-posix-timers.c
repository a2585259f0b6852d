// POSIX timers end with their run: none fires later, and their numbers start over.
//
// inputs: armed deleted thread fatal none
// outcomes: 'exit 0' 'exit 0' 'exit 0' 'signal SIGALRM' 'exit 0'
// expect: timer_create timer_create timer_create crash in-place
#include "case.h"

static void never(union sigval unused) { _exit(1); }

// By the kernel's numbers, since before glibc 2.34 a timer_t is a pointer.
static void show_timers(void) {
  for (int id = 0; id < 3; id++) SHOW(KERNEL(timer_gettime, id, &(struct itimerspec){0}));
}

int main(void) {
  timer_t timer;
  struct sigevent by_thread = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = never};
  struct itimerspec later = {.it_value = {1000}}, soon = {.it_value = {0, 1000}};
  read_word();
  show_timers();
  if (is("none")) return 0;
  MUST(timer_create(CLOCK_MONOTONIC, is("thread") ? &by_thread : NULL, &timer) == 0);
  show_timers();
  MUST(timer_settime(timer, 0, is("fatal") ? &soon : &later, NULL) == 0);
  if (is("deleted")) MUST(timer_delete(timer) == 0);
  if (is("fatal")) pause();
  return 0;
}
