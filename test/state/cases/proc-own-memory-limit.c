// Only the program's memory counts against a limit that it sets, and all of that does.
//
// inputs: space data child thread none
// expect: in-place|memory-limit
// routes: yes
// rounds: 2
// needs: hooks
// settings: main
#include "case.h"

#define MIB (1L << 20)

static int fits(long size) {
  char *start = mmap(NULL, size, READ_WRITE, PRIVATE, -1, 0);
  return start != MAP_FAILED && munmap(start, size) == 0;
}

int main(void) {
  struct rlimit limit;
  pthread_t thread;
  read_word();
  if (is("thread"))
    MUST(!pthread_create(&thread, NULL, (void *)labs, NULL) && !pthread_join(thread, NULL));
  int resource = is("data") ? RLIMIT_DATA : RLIMIT_AS;
  MUST(getrlimit(resource, &limit) == 0);
  SHOW(limit.rlim_cur);
  limit.rlim_cur = 64 * MIB;
  if (!is("none")) MUST(CALL(setrlimit, resource, &limit) == 0);
  pid_t child = is("child") ? fork() : 0;
  if (child) return status_of(child);
  MUST(CALL(getrlimit, resource, &limit) == 0);
  SHOW(limit.rlim_cur);
  SHOW(fits(40 * MIB));
  SHOW(fits(66 * MIB));
  return 0;
}
