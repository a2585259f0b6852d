// Pages written before or after a fork are undone, though the child shares them for a time.
//
// inputs: 1 2 3 4 5 6
// expect: in-place
#include "case.h"

static volatile char pages[32][PAGE];

int main(void) {
  int sum = 0, ends[2];
  read_word();
  for (int i = 0; i < 32; i++) sum += pages[i][0];
  SHOW(sum);
  MUST(pipe(ends) == 0);
  pages[atoi(word)][0] = 1;
  pid_t child = fork();
  if (child == 0) _exit(read(ends[0], input, 1));
  pages[16 + atoi(word)][0] = 1;
  write(ends[1], "x", 1);
  SHOW(status_of(child));
  return 0;
}
