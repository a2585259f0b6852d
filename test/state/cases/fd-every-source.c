// Descriptors are closed however the run came by them, a message from itself included.
//
// inputs: passed event timer signal memory notify process none
// expect: in-place
// routes: yes
#include "case.h"
#include <sys/socket.h>

static int pass_to_self(int fd) {
  int pair[2];
  struct {
    struct cmsghdr header;
    int fd;
  } rights = {{CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS}, fd};
  struct msghdr message = {.msg_control = &rights, .msg_controllen = sizeof rights};
  MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) == 0 && sendmsg(pair[0], &message, 0) == 0);
  MUST(CALL(recvmsg, pair[1], &message, 0) == 0 && close(pair[0]) == 0 && close(pair[1]) == 0);
  return rights.fd;
}

int main(void) {
  read_word();
  for (int fd = 3; fd < 8; fd++) SHOW(is_open(fd));
  if (is("passed")) SHOW(pass_to_self(1));
  if (is("event")) SHOW(KERNEL(eventfd2, 0, 0));
  if (is("timer")) SHOW(KERNEL(timerfd_create, CLOCK_MONOTONIC, 0));
  if (is("signal")) SHOW(KERNEL(signalfd4, -1, &(long){1}, 8L, 0));
  if (is("memory")) SHOW(CALL(memfd_create, "case", 0));
  if (is("notify")) SHOW(KERNEL(inotify_init1, 0));
  if (is("process")) SHOW(KERNEL(pidfd_open, getpid(), 0));
  return 0;
}
