// Prints how many bytes that are not zero lie in the 100 after an input in shared memory.
#include <stdio.h>
#include <unistd.h>

__AFL_FUZZ_INIT();

int main(void) {
  __AFL_INIT();
  unsigned char *data = __AFL_FUZZ_TESTCASE_BUF;
  while (__AFL_LOOP(1000)) {
    int size = __AFL_FUZZ_TESTCASE_LEN, stale = 0;
    for (int i = size; i < size + 100; i++) stale += data[i] != 0;
    dprintf(1, "%d\n", stale);
    data[size + 50] = 1;
  }
  return 0;
}
