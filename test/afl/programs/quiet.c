// A harness that makes no system call unless its input asks for one, and aborts if it finds what an
// earlier run has left.

#include <fcntl.h>
#include <fenv.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

static volatile char memory[256][4096];

static void leave(int signal) { _exit(7); }

int LLVMFuzzerInitialize(int *argc, char ***argv) {
  if (getenv("HANDLER")) signal(SIGUSR1, leave);
  return fesetround(FE_UPWARD);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < 2 || data[0] == '#') return 0;
  volatile double one = 1, tiny = 1e-30;
  if ((data[0] != 'k' && memory[data[1]][0]++) || fegetround() != FE_UPWARD || one + tiny == one)
    abort();
  fesetround(FE_DOWNWARD);
  sigset_t all, old;
  switch (data[0]) {
  case 'f':
    if (open("/", O_RDONLY) != dup(0) - 1 || fcntl(50, F_GETFD) >= 0 || dup2(0, 50) < 0) abort();
    break;
  case 'h':
    for (;;) continue;
  case 'k': // only the kernel writes to the page
    for (int page = 0; page < 256; page++)
      if (memory[page][0]) abort();
    if (uname((struct utsname *)memory[data[1]]) != 0) abort();
    break;
  case 'm':
    sigfillset(&all);
    if (sigprocmask(SIG_BLOCK, &all, &old) != 0 || sigismember(&old, SIGTERM)) abort();
    break;
  case 's': raise(SIGUSR1); break;
  case 'u': signal(SIGUSR1, leave); break;
  case 'v': *(volatile int *)8 = 0; break;
  }
  return 0;
}
