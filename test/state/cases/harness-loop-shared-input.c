// Inputs passed in shared memory arrive whole on each iteration while other state starts over.
//
// inputs: abc 'a\x00b\xff' z crash
// outcomes: 'exit 0' 'exit 0' 'exit 0' 'signal SIGABRT'
// expect: in-place in-place in-place crash
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__AFL_FUZZ_INIT();

unsigned checksum;

int main(void) {
  __AFL_INIT();
  unsigned char *data = __AFL_FUZZ_TESTCASE_BUF;
  while (__AFL_LOOP(1000)) {
    int size = __AFL_FUZZ_TESTCASE_LEN;
    for (int i = 0; i < size; i++) checksum = checksum * 31 + data[i];
    printf("%d %u\n", size, checksum);
    fflush(stdout);
    if (data[0] == 'c') abort();
  }
  return 0;
}
