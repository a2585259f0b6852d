// Only the program's memory counts against a limit in a run's child.
//
// inputs: inherited own break
// expect: in-place
// launcher: prlimit --as=52428800
// needs: hooks
// rounds: 2
// settings: main
#include "case.h"

#define MIB (1L << 20)

int main(void) {
  read_word();
  pid_t child = fork();
  if (child) return status_of(child) != 0;
  long size = is("own") ? 6 * MIB : 36 * MIB;
  if (is("own")) MUST(setrlimit(RLIMIT_AS, &(struct rlimit){20 * MIB, 20 * MIB}) == 0);
  MUST((is("break") ? sbrk(size) : mmap(NULL, size, READ_WRITE, PRIVATE, -1, 0)) != MAP_FAILED);
  SHOW(mmap(NULL, 20 * MIB, READ_WRITE, PRIVATE, -1, 0) == MAP_FAILED);
  SHOW(umask(0));
  return 0;
}
