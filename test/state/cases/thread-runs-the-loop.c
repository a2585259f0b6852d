// A daemon's harness: the first thread serves a listener, and a second one feeds it from the loop.
//
// inputs: a bb quit crash
// outcomes: 'exit 0' 'exit 0' 'exit 4' 'signal SIGABRT'
// expect: in-place in-place in-place crash
// compare: outcome stdout
// settings: auto auto-checked
// flags: -pthread
#include <sys/socket.h>
#include <sys/un.h>

#include "case.h"

static struct sockaddr_un address = {AF_UNIX};
static socklen_t address_size = sizeof address;

static void *feed(void *unused) {
  while (__AFL_LOOP(1000)) {
    char reply[64] = "";
    int client = socket(AF_UNIX, SOCK_STREAM, 0);
    read_word();
    MUST(connect(client, (void *)&address, address_size) == 0);
    write(client, word, strlen(word));
    MUST(read(client, reply, sizeof reply - 1) > 0);
    dprintf(1, "%s\n", reply);
  }
  _exit(0);
}

int main(void) {
  pthread_t feeder;
  int listener = socket(AF_UNIX, SOCK_STREAM, 0);
  MUST(bind(listener, (void *)&address, sizeof(sa_family_t)) == 0 && listen(listener, 1) == 0);
  MUST(getsockname(listener, (void *)&address, &address_size) == 0);
  MUST(pthread_create(&feeder, NULL, feed, NULL) == 0);
  for (int served = 1;; served++) {
    char request[64] = "";
    int connection = accept(listener, NULL, NULL);
    MUST(read(connection, request, sizeof request - 1) > 0);
    if (!strcmp(request, "quit")) exit(4);
    if (!strcmp(request, "crash")) abort();
    dprintf(connection, "%s is number %d", request, served);
  }
}
