// A helper that the first run starts can make any call later, even once the snapshot has moved.
//
// inputs: ask change crash
// outcomes: 'exit 0' 'exit 0' 'signal SIGABRT'
// expect: in-place|child-alive in-place|child-alive crash
// history: yes
#include "case.h"
#include <sys/socket.h>
#include <sys/un.h>

static struct sockaddr_un address = {AF_UNIX, "helper"};

UNCOUNTED static void uncounted_start_helper(void) {
  int listener = socket(AF_UNIX, SOCK_STREAM, 0);
  if (bind(listener, (void *)&address, sizeof address) || listen(listener, 1) || fork()) return;
  alarm(600);
  for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client)) {
    struct rusage usage;
    char failures = mmap(NULL, PAGE, READ_WRITE, PRIVATE, -1, 0) == MAP_FAILED;
    failures += chdir(".") != 0;
    failures += signal(SIGUSR1, SIG_IGN) == SIG_ERR;
    failures += getrusage(RUSAGE_SELF, &usage) != 0;
    send(client, &failures, 1, MSG_NOSIGNAL);
  }
  _exit(1);
}

int main(void) {
  char setting[64], failures = -1;
  int file = open("setting", O_RDONLY);
  SHOW(read(file, setting, sizeof setting));
  close(file);
  read_word();
  uncounted_start_helper();
  int helper = socket(AF_UNIX, SOCK_STREAM, 0);
  MUST(connect(helper, (void *)&address, sizeof address) == 0);
  SHOW(read(helper, &failures, 1));
  SHOW(failures);
  if (is("change")) MUST(write(open("setting", O_WRONLY | O_CREAT | O_APPEND, 0600), "x", 1) == 1);
  if (is("crash")) abort();
  return 0;
}
