// A socket that listens since before __AFL_INIT outlives runs that close it or crash.
//
// inputs: serve drop crash
// outcomes: 'exit 0' 'exit 0' 'signal SIGABRT'
// expect: in-place in-place crash
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int main(void) {
  struct sockaddr_un address = {AF_UNIX, "socket"};
  int listener = socket(AF_UNIX, SOCK_STREAM, 0);
  bind(listener, (struct sockaddr *)&address, sizeof address);
  listen(listener, 4);
  __AFL_INIT();
  int c = getchar(), client = socket(AF_UNIX, SOCK_STREAM, 0);
  int connected = connect(client, (struct sockaddr *)&address, sizeof address);
  dprintf(1, "connected %d, served on %d\n", connected, accept(listener, NULL, NULL));
  if (c == 'd') close(listener);
  if (c == 'c') abort();
  return 0;
}
