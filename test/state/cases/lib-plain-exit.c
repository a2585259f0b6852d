// exit(), open() and sigaction() called by a library built without the wrapper are handled as any
// others.
//
// inputs: exit return
// outcomes: 'exit 3' 'exit 0'
// expect: in-place
// library: plain
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef LIBRARY
static void handler(int number) {}

void act(int c) {
  struct sigaction old, new = {.sa_handler = handler};
  sigaction(SIGUSR1, &new, &old);
  dprintf(1, "default %d, descriptor %d\n", old.sa_handler == SIG_DFL, open("/dev/null", O_RDONLY));
  if (c == 'e') exit(3);
}
#else
void act(int c);

int main(void) {
  act(getchar());
  return 0;
}
#endif
