// What start-up makes and a fork would share is fresh in every run.
//
// inputs: a crash
// outcomes: 'exit 0' 'signal SIGABRT'
// expect: in-place crash
// variants: pipe socket event memory temporary offset flags
#include "case.h"
#include <sys/eventfd.h>
#include <sys/socket.h>

int main(void) {
  int ends[2];
  long value = 0;
  word = getenv("VARIANT");
  if (is("pipe")) pipe2(ends, O_NONBLOCK);
  if (is("socket")) socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends);
  if (is("event")) ends[0] = ends[1] = eventfd(0, EFD_NONBLOCK);
  if (is("memory")) ends[0] = ends[1] = memfd_create("case", 0);
  if (is("temporary")) ends[0] = ends[1] = fileno(tmpfile());
  if (is("offset") || is("flags")) ends[1] = dup(ends[0] = open("/bin/sh", O_RDONLY));
  if (is("offset")) lseek(ends[0], 16, SEEK_SET);
  int c = getchar();
  SHOW(fcntl(ends[0], F_GETFL));
  SHOW(read(ends[0], &value, sizeof value));
  SHOW(value);
  SHOW(lseek(ends[1], 0, SEEK_CUR));
  SHOW(write(ends[1], &(long){1}, sizeof(long)));
  if (is("flags")) fcntl(ends[0], F_SETFL, O_NONBLOCK);
  if (c == 'c') abort();
  return 0;
}
