// A run may recover from SIGSEGV on its own signal stack, and the next has neither stack nor
// handler.
//
// inputs: recover crash none
// outcomes: 'exit 0' 'signal SIGSEGV' 'exit 0'
// expect: in-place crash in-place
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static sigjmp_buf back;

static void recover(int number) { siglongjmp(back, 1); }

int main(void) {
  int c = getchar();
  stack_t old, own = {.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
  sigaltstack(NULL, &old);
  printf("signal stack disabled %d\n", old.ss_flags == SS_DISABLE);
  if (c == 'r') {
    struct sigaction action = {.sa_handler = recover, .sa_flags = SA_ONSTACK};
    sigaltstack(&own, NULL);
    sigaction(SIGSEGV, &action, NULL);
  }
  if (sigsetjmp(back, 1)) return puts("recovered") < 0;
  if (c != 'n') *(volatile int *)0 = 1;
  return 0;
}
