// Handlers, masks, signal stacks and pending signals from start-up are there in every run.
//
// inputs: a crash
// outcomes: 'exit 0' 'signal SIGABRT'
// expect: in-place crash
// variants: handler blocked pending delivered stack all-blocked own-sigsys
#include "case.h"

static volatile int handled;

static void handle(int number) { handled += getuid() == geteuid(); }

int main(void) {
  sigset_t set = {0};
  stack_t stack = {.ss_sp = filled_pages(16, 0), .ss_size = 16 * PAGE};
  word = getenv("VARIANT");
  int number = is("own-sigsys") ? SIGSYS : SIGUSR1;
  struct sigaction action = {.sa_handler = handle, .sa_flags = SA_ONSTACK};
  sigfillset(&action.sa_mask);
  sigaction(number, &action, NULL);
  if (is("blocked") || is("pending")) sigaddset(&set, number);
  if (is("all-blocked")) sigfillset(&set);
  sigprocmask(SIG_BLOCK, &set, NULL);
  if (is("stack")) sigaltstack(&stack, NULL);
  if (is("pending") || is("delivered")) raise(number);
  if (getchar() == 'c') abort();
  sigprocmask(SIG_SETMASK, &(sigset_t){0}, &set);
  sigaltstack(NULL, &stack);
  raise(number);
  printf("%d %d %d %zu\n", handled, sigismember(&set, number), sigismember(&set, SIGSYS),
         stack.ss_size);
  signal(number, SIG_IGN);
  return 0;
}
