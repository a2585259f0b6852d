// Handlers, timers, folder, mask and signal stack are put back, whichever code made the call.
//
// inputs: handler timer alarm folder folder-by-fd mask stack none
// expect: in-place
// routes: yes
#include "case.h"

int main(void) {
  struct sigaction action;
  stack_t stack;
  read_word();
  sigaction(SIGUSR1, NULL, &action);
  sigaltstack(NULL, &stack);
  SHOW(action.sa_handler);
  SHOW(stack.ss_flags);
  struct itimerval timer;
  getitimer(ITIMER_REAL, &timer);
  SHOW(timerisset(&timer.it_value));
  SHOW(access(".stdout", F_OK));
  SHOW(process_status("Umask:"));
  stack = (stack_t){.ss_sp = filled_pages(16, 0), .ss_size = 16 * PAGE};
  timer.it_value.tv_sec = 1000;
  if (is("handler")) MUST(KERNEL(rt_sigaction, SIGUSR1, (long[4]){(long)SIG_IGN}, NULL, 8L) == 0);
  if (is("timer")) MUST(CALL(setitimer, ITIMER_REAL, &timer, NULL) == 0);
  if (is("alarm")) CALL(alarm, 1000);
  if (is("folder")) MUST(CALL(chdir, "/") == 0);
  if (is("folder-by-fd")) MUST(CALL(fchdir, open("/", O_RDONLY)) == 0);
  if (is("mask")) CALL(umask, 0123);
  if (is("stack")) MUST(CALL(sigaltstack, &stack, NULL) == 0);
  return 0;
}
