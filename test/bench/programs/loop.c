/* Plain persistent mode for an unchanged program: __AFL_LOOP around main, and exit turned into a
 * jump. Linked with --wrap for main, exit and _exit. It does what any author of such a loop must
 * do to get a second input read at all, and restores none of the program's state. */
#include <setjmp.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <string.h>
#include <unistd.h>

/* The count that AFL++'s manual advises. It bounds leaks, and costs one fork in 1,000 runs. */
#define RUNS_PER_PROCESS 1000

int __real_main(int argc, char **argv, char **envp);

static jmp_buf run_ended;

void __wrap_exit(int status) {
  (void)status;
  _longjmp(run_ended, 1);
}

void __wrap__exit(int status) { __wrap_exit(status); }

static void run_once(int argc, char **argv, char **envp) {
  char *arguments[argc + 1]; /* getopt reorders them. */
  memcpy(arguments, argv, sizeof arguments);
  optind = 0;
  __fpurge(stdin);
  clearerr(stdin);
  if (!_setjmp(run_ended)) __real_main(argc, arguments, envp);
  fflush(stdout);
}

int __wrap_main(int argc, char **argv, char **envp) {
  while (__AFL_LOOP(RUNS_PER_PROCESS)) run_once(argc, argv, envp);
  return 0;
}
