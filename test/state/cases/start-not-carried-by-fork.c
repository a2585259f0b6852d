// What start-up makes and a fork would drop is there in every run.
//
// expect: in-place
// expect if timer: timer_create
// variants: alarm timer lock memory-lock no-fork wipe child thread
#include "case.h"

UNCOUNTED static void *uncounted_wait_for_ever(void *unused) { return pause(), NULL; }

int main(void) {
  timer_t timer;
  struct flock lock = {F_WRLCK};
  char *page = filled_pages(1, 'p');
  int file = open("/proc/self/exe", O_RDONLY);
  word = getenv("VARIANT");
  if (is("alarm")) alarm(1000);
  int has_timer = is("timer") && timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0;
  if (is("lock")) MUST(fcntl(file, F_SETLK, &(struct flock){F_RDLCK}) == 0);
  if (is("memory-lock")) mlock(page, PAGE);
  if (is("no-fork")) madvise(page, PAGE, MADV_DONTFORK);
  if (is("wipe")) madvise(page, PAGE, MADV_WIPEONFORK);
  if (is("child") && fork() == 0) _exit(3);
  if (is("thread")) pthread_create(&(pthread_t){0}, NULL, uncounted_wait_for_ever, NULL);
  getchar();
  SHOW(alarm(0) > 0);
  SHOW(has_timer && timer_gettime(timer, &(struct itimerspec){0}) == 0);
  SHOW(fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_pid == getpid());
  SHOW(process_status("VmLck:"));
  SHOW(page[0]);
  SHOW(wait(NULL) > 0);
  SHOW(process_status("Threads:"));
  return 0;
}
