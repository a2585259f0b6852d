// Shared memory that start-up maps for its future workers is fresh in every run.
//
// inputs: a b crash
// outcomes: 'exit 0' 'exit 0' 'signal SIGABRT'
// expect: in-place in-place crash
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

int main(void) {
  volatile int *board = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  for (volatile int work = 0; work < 2000000; work++) {
  }
  int c = getchar();
  printf("%d\n", board[0]++);
  if (c == 'c') abort();
  return 0;
}
