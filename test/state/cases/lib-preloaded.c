// A preloaded library that replaces libc calls, keeps state and ends the process starts afresh too.
//
// inputs: once twice
// outcomes: 'exit 0' 'exit 5'
// expect: in-place
// library: dlopen
// env: LD_PRELOAD=./libcase.so
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#ifdef LIBRARY
static int accepted;

int accept(int listener, struct sockaddr *address, socklen_t *length) {
  if (accepted++) exit(5);
  return dup(0);
}
#else
int main(void) {
  char text[16] = "";
  int client = accept(-1, NULL, NULL);
  read(client, text, sizeof text - 1);
  printf("client %d sent %s\n", client, text);
  if (text[0] == 't') accept(-1, NULL, NULL);
  return 0;
}
#endif
