// A process's end does not wait for a lingering socket's unsent data, and nor does a run's.
//
// inputs: new high over-old
// expect: setsockopt
// rounds: 2
#include "case.h"
#include <netinet/in.h>

static int old;

BEFORE_MAIN { old = open("/dev/null", O_RDONLY); }

UNCOUNTED static void uncounted_fill(int fd) {
  static char data[1 << 16];
  while (send(fd, data, sizeof data, MSG_DONTWAIT) > 0) continue;
}

int main(void) {
  struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  read_word();
  int listener = socket(AF_INET, SOCK_STREAM, 0), reader = socket(AF_INET, SOCK_STREAM, 0);
  NEEDS(bind(listener, (void *)&address, size) == 0 && listen(listener, 1) == 0);
  MUST(getsockname(listener, (void *)&address, &size) == 0);
  MUST(connect(reader, (void *)&address, size) == 0);
  int writer = accept(listener, NULL, NULL);
  MUST(setsockopt(writer, SOL_SOCKET, SO_LINGER, &(struct linger){1, 1000},
                  sizeof(struct linger)) == 0);
  uncounted_fill(writer);
  if (!is("new")) MUST(dup2(writer, is("high") ? 500 : old) >= 0 && close(writer) == 0);
  return 0;
}
