// A timer's handler interrupts a memory call, starts a child and ends the run.
//
// inputs: a
// expect: interrupted|in-place
// rounds: 40
#include "case.h"

static void on_alarm(int number) {
  pid_t child = fork();
  _exit(child ? status_of(child) : 0);
}

UNCOUNTED static int uncounted_run(void) {
  read_word();
  SHOW(process_status("VmData:") > 256 << 10);
  signal(SIGALRM, on_alarm);
  ualarm(200, 0);
  for (;;) munmap(mmap(NULL, 256L << 20, READ_WRITE, PRIVATE, -1, 0), 256L << 20);
}

int main(void) { return uncounted_run(); }
