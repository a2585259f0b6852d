// Faults in memory that a run maps and gives back do not cover for a first write somewhere else.
//
// inputs: 0 1 2 3 4 5 6 7 8 9 10 11
// expect: in-place
// routes: yes
// rounds: 2
#include "case.h"

static volatile char pages[3][12][PAGE];

int main(void) {
  int sum = 0;
  read_word();
  int n = atoi(word), flags = PRIVATE | (n % 2 ? MAP_POPULATE : 0);
  for (int i = 0; i < 36; i++) sum += pages[i / 12][i % 12][0];
  SHOW(sum);
  char *block = (char *)CALL(mmap, NULL, 1024L * PAGE, READ_WRITE, flags, -1, 0L);
  if (n % 3 == 0) madvise(block, 1024 * PAGE, MADV_HUGEPAGE);
  for (int i = 0; i < 1024; i += 50) sum += n % 4 ? block[i * PAGE]++ : block[i * PAGE];
  pages[(route == 'l') + (route != 'a')][n][0] = 1;
  SHOW(sum);
  return n < 8 ? CALL(munmap, block, 1024L * PAGE) : 0;
}
