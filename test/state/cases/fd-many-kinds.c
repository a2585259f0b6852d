// Pipes, socket pairs, epoll sets and directories left open are closed, and new ones start empty.
//
// inputs: all some
// expect: in-place
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

int main(void) {
  int ends[2], pair[2];
  struct epoll_event event = {EPOLLIN};
  pipe(ends);
  socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
  int poller = epoll_create1(0);
  DIR *folder = opendir(".");
  printf("%d %d %d %d\n", ends[0], pair[0], poller, dirfd(folder));
  printf("non-blocking %d\n", !!(fcntl(ends[0], F_GETFL) & O_NONBLOCK));
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  epoll_ctl(poller, EPOLL_CTL_ADD, pair[0], &event);
  printf("ready %d, entry %d\n", epoll_wait(poller, &event, 1, 0), readdir(folder) != NULL);
  write(ends[1], "x", 1);
  write(pair[1], "x", 1);
  if (getchar() == 's') close(ends[0]), close(pair[1]);
  printf("lowest free %d\n", dup(1));
  return 0;
}
