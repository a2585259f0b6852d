// A run starts as a forked child does: fork handlers have run once, and wipe-on-fork memory is
// empty.
//
// expect: in-place
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>

char *volatile wiped;
volatile int forks;

static void in_child(void) { forks++; }

__attribute__((constructor)) static void prepare(void) {
  wiped = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  wiped[0] = 7;
  madvise(wiped, 4096, MADV_WIPEONFORK);
  pthread_atfork(NULL, NULL, in_child);
}

int main(void) {
  printf("wiped %d, forks %d\n", wiped[0]++, forks++);
  return 0;
}
