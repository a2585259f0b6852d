// Timers left armed never fire in a later run, and one that expires in its own run ends it.
//
// inputs: alarm cpu sleep expire
// outcomes: 'exit 0' 'exit 0' 'exit 0' 'signal SIGALRM'
// expect: in-place in-place in-place crash
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>

static int armed(int which) {
  struct itimerval timer;
  getitimer(which, &timer);
  return (timer.it_value.tv_sec | timer.it_value.tv_usec) != 0;
}

int main(void) {
  int c = getchar();
  struct itimerval later = {{5, 0}, {5, 0}}, soon = {{0, 0}, {0, 1000}};
  printf("%d %d %d\n", armed(ITIMER_REAL), armed(ITIMER_VIRTUAL), armed(ITIMER_PROF));
  if (c == 'a') alarm(2);
  if (c == 'c') setitimer(ITIMER_VIRTUAL, &later, NULL), setitimer(ITIMER_PROF, &later, NULL);
  if (c == 's') printf("slept %d\n", usleep(20000) == 0);
  if (c == 'e') setitimer(ITIMER_REAL, &soon, NULL), sleep(3);
  return 0;
}
