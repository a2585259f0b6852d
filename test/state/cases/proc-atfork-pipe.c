// What a pthread_atfork child handler makes anew holds nothing that an earlier run put there.
//
// inputs: a crash
// outcomes: 'exit 0' 'signal SIGABRT'
// expect: in-place crash
// expect if file: forked
// expect if shared: forked
// settings: auto
// variants: pipe socket event file shared
#include "case.h"
#include <sys/eventfd.h>
#include <sys/socket.h>

static int ends[2] = {-1, -1};
static volatile long unshared, *counter = &unshared;

static void make(void) {
  word = getenv("VARIANT");
  if (is("pipe")) pipe2(ends, O_NONBLOCK);
  if (is("socket")) socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends);
  if (is("event")) ends[0] = ends[1] = eventfd(0, EFD_NONBLOCK);
  if (is("file")) ends[0] = ends[1] = memfd_create("scratch", 0);
  if (is("shared")) counter = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  word = input;
}

BEFORE_MAIN { pthread_atfork(NULL, NULL, make); }

int main(void) {
  long value = 1;
  read_word();
  lseek(ends[0], 0, SEEK_SET);
  SHOW(read(ends[0], &value, sizeof value));
  SHOW(write(ends[1], &value, sizeof value));
  SHOW((*counter)++);
  if (is("crash")) abort();
  return 0;
}
